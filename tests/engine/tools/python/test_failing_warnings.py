"""A warning counts as an error just where it fails the tool's own command."""

import json
import subprocess

import pytest

from support.checking import warm
from support.python_projects import GOOD, with_tool

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

WARNED = 'count: int = ""\n'
BROKEN = "print(nowhere)\n"
TY = '[rules]\ninvalid-assignment = "warn"\n'
LENIENT_TY = f"{TY}[terminal]\nerror-on-warning = false\n"
PYREFLY = '[errors]\nbad-assignment = "warn"\n'


def pyright(**settings):
    return {"pyrightconfig.json": json.dumps({"reportAssignmentType": "warning", **settings})}


def fails_natively(project, command):
    environ = with_tool(command.split()[0])
    done = subprocess.run(command.split(), cwd=project.root, env=environ, capture_output=True)
    assert done.returncode in (0, 1), done
    return done.returncode == 1


def checker_for(project, command):
    tool = command.split()[0]
    project.write({"lidar-harness.toml": f'[checkers.{tool}]\ncommand = "{command}"\n'})
    return warm(project, tool, environ=with_tool(tool))


def judgements(run, file="src/app.py"):
    assert run.outcome == "complete", run.message
    return [(found.severity, found.own_severity) for found in run.diagnostics if found.file == file]


@pytest.mark.parametrize(
    ("command", "config", "fails"),
    [
        ("ty check", {"ty.toml": TY}, True),
        ("ty check", {"ty.toml": LENIENT_TY}, False),
        ("ty check --error-on-warning", {"ty.toml": LENIENT_TY}, True),
        ("ty check --exit-zero-on-warning", {"ty.toml": TY}, False),
        ("ty check --exit-zero", {"ty.toml": TY}, False),
        ("ty check src", {"ty.toml": TY}, True),
        ("pyrefly check", {"pyrefly.toml": PYREFLY}, False),
        ("pyrefly check src", {"pyrefly.toml": f'min-severity = "warn"\n{PYREFLY}'}, True),
        ("pyrefly check -c other.toml --min-severity warn", {"other.toml": PYREFLY}, True),
        ("pyrefly check --min-severity info", {"pyrefly.toml": PYREFLY.replace("warn", "info")}, True),
        ("pyright", pyright(), False),
        ("pyright --warnings", pyright(), True),
        ("basedpyright", pyright(), True),
        ("basedpyright", pyright(failOnWarnings=False), False),
        ("basedpyright", pyright(executionEnvironments=[{"root": "src", "failOnWarnings": False}]), False),
    ],
)
async def test_a_warning_is_judged_as_the_command_judges_it(projects, command, config, fails):
    project = projects.plain(config | {"src/app.py": WARNED, "src/old.py": GOOD})
    assert fails_natively(project, command) == fails
    expected = [("error" if fails else "warning", "warning")]
    project.write({"src/app.py": GOOD, "src/old.py": BROKEN})
    async with checker_for(project, command) as checker:
        await checker.check()
        resident = checker.runner.resident_pids()
        assert resident or command.startswith(("pyrefly", "ty check src"))
        project.write({"src/app.py": WARNED})
        run = await checker.check()
        assert judgements(run) == expected
        assert ("error", "error") in judgements(run, "src/old.py")
        project.write({"src/old.py": GOOD})
        assert judgements(await checker.check()) == expected
        assert checker.runner.resident_pids() == resident


async def test_ty_is_asked_again_when_its_settings_change(projects):
    project = projects.plain({"ty.toml": TY, "src/app.py": WARNED})
    async with checker_for(project, "ty check") as checker:
        for config, severity in ((TY, "error"), (LENIENT_TY, "warning"), (TY, "error")):
            for files in ({"ty.toml": config, "src/app.py": WARNED}, {"src/app.py": f"\n{WARNED}"}):
                project.write(files)
                assert judgements(await checker.check()) == [(severity, "warning")]
            assert checker.runner.resident_pids()


async def test_a_remark_on_the_config_fails_nothing(projects):
    config = f'min-severity = "warn"\nodd-key = 1\n{PYREFLY}'
    project = projects.plain({"pyrefly.toml": config, "src/app.py": WARNED})
    async with checker_for(project, "pyrefly check") as checker:
        run = await checker.check()
    assert [(found.code, found.severity) for found in run.diagnostics] == [
        ("config", "warning"),
        ("bad-assignment", "error"),
    ]


async def test_the_built_in_ty_only_advises(projects):
    files = {"pyproject.toml": '[project]\nname = "shop"\n', "src/app.py": "reveal_type(1)\n"}
    project = projects.plain(files)
    async with warm(project, "ty") as checker:
        for text in ("reveal_type(1)\n", "reveal_type(2)\n"):
            project.write({"src/app.py": text})
            [found] = (await checker.check()).diagnostics
            assert found.is_advice and not found.is_promoted and not found.fails("warning")
