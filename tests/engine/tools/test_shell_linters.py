"""ShellCheck and actionlint, against the real programs."""

import pytest

from support.checking import plan_of, warm
from support.linters import codes, silenced_by
from support.planning import manifest
from support.toolchains import require

pytestmark = [pytest.mark.anyio, pytest.mark.shell]
UNQUOTED = "#!/bin/sh\ntrue\necho $1\n"
WORKFLOW = "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - {}\n"
CI, CONFIG = ".github/workflows/ci.yml", ".github/actionlint.yaml"


@pytest.mark.parametrize(("name", "config"), [("shellcheck", ".shellcheckrc"), ("actionlint", CONFIG)])
def test_one_that_is_configured_and_not_installed_is_not_run(projects, name, config):
    plan = plan_of(projects.plain({config: ""}), environ={"PATH": "/nowhere"})
    assert (plan.specs, [each.name for each in plan.not_run]) == ((), [name])


async def test_shellcheck_finds_scripts_by_suffix_and_by_first_line(projects):
    require("shellcheck")
    files = dict.fromkeys(["a b.sh", "bin/run", "scratch/c.sh", "d.zsh"], UNQUOTED)
    files |= {".shellcheckrc": "", ".gitignore": "scratch\n", "bin/other": "#!/usr/bin/python3\nprint($1)\n"}
    project = projects.plain(files)
    async with warm(project, "shellcheck") as checker:
        run = await checker.check()
        assert (codes(run), run.checked) == (["a b.sh:3 SC2086", "bin/run:3 SC2086"], {"a b.sh"})
        assert {found.severity for found in run.diagnostics} == {"error"}
        project.write({"a b.sh": "#!/bin/sh\nif x; then\n"})
        assert (await checker.check()).unreached == {"a b.sh"}
        project.write({"a b.sh": None, "bin/run": None})
        assert codes(await checker.check()) == []


async def test_what_silences_shellcheck(projects):
    require("shellcheck")
    project = projects.plain({".shellcheckrc": "", "a.sh": UNQUOTED})
    async with warm(project, "shellcheck") as checker:
        for before, comment in (("echo", "disable=SC2086"), ("true", "shell=sh disable=2000-2100")):
            text = UNQUOTED.replace(before, f"# shellcheck {comment}\n{before}")
            assert await silenced_by(project, checker, "a.sh", text) == ["# shellcheck disable"]
        loose = "disable=SC1090,2086\n"
        assert await silenced_by(project, checker, ".shellcheckrc", loose) == ["2086 added to disable"]


async def test_actionlint_on_a_broken_workflow_on_none_and_on_a_broken_config(projects):
    require("actionlint")
    project = projects.plain({CONFIG: "", CI: WORKFLOW.format("run: echo")})
    async with warm(project, "actionlint") as checker:
        assert codes(await checker.check()) == []
        project.write({CI: "on: [\n"})
        assert (await checker.check()).unreached == {CI}
        project.write({CI: None})
        assert codes(await checker.check()) == []
        project.write({CI: WORKFLOW.format("run: echo"), CONFIG: "paths: ["})
        assert (await checker.check()).outcome == "failed"


async def test_what_silences_actionlint(projects):
    require("actionlint")
    project = projects.plain({CONFIG: "", CI: WORKFLOW.format("run: echo ${{ nope.x }}")})
    loose = "paths:\n  .github/workflows/*.yml:\n    ignore: ['undefined var.*']\n"
    async with warm(project, "actionlint") as checker:
        [how] = await silenced_by(project, checker, CONFIG, loose)
        assert how.startswith("undefined var.* added to ignore")


def test_actionlint_starts_no_program_that_a_command_names(projects):
    [spec] = plan_of(projects.plain({}), ["actionlint -shellcheck=rm -pyflakes="]).specs
    assert spec.argv[3:] == ("-pyflakes=",)


async def test_a_scripts_step_that_needs_a_shell_runs_as_it_is(projects):
    require("shellcheck")
    script = manifest({"lint": "shellcheck -f gcc $(git ls-files '*.sh')"})
    async with warm(projects.plain({"package.json": script, "a.sh": UNQUOTED}), "shellcheck") as checker:
        assert codes(await checker.check()) == ["a.sh:3 SC2086"]
