"""What is made of a CI check's exit status, its output and the files that it rewrites."""

import pytest

from support.checking import plan_of, warm
from support.ci import CI, HOOKS, KITCHEN, hooks, running

pytestmark = pytest.mark.anyio
FILES = {"src/a.tsx": "one\n" * 30, "src/b.rs": "one\n" * 30}


async def run_of(projects, files, name=None):
    folder = projects.plain(files)
    name = name or next(spec.name for spec in plan_of(folder).specs if spec.origin.is_opaque)
    async with warm(folder, name) as checker:
        run = await checker.check()
    assert folder.git("status", "--porcelain") == ""
    return run


def shown(run):
    assert run.outcome == "complete", run.message
    return [f"{d.file}:{d.line} {d.code} {d.severity}" for d in run.diagnostics if not d.is_suppressed]


def printing(text, status=1):
    return FILES | running("sh lint.sh") | {"lint.sh": f"cat said; exit {status}", "said": text}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("src/a.tsx:3:1: error: wrong [rule]", ["src/a.tsx:3 rule error"]),
        ("src/a.tsx(4,2): error TS1005: wrong", ["src/a.tsx:4 TS1005 error"]),
        ("src/a.tsx\n  5:1  error  Wrong  eqeqeq\n\n1 problem", ["src/a.tsx:5 eqeqeq error"]),
        ("error[E0308]: wrong\n --> src/b.rs:6:5\n  |\n6 | one", ["src/b.rs:6 E0308 error"]),
        ("[ERROR] src/b.rs:[7,8] (imports) Unused", ["src/b.rs:7 lint error"]),
        ("src/a.tsx:8:1: warning: it fails for this alone", ["src/a.tsx:8 lint error"]),
    ],
)
async def test_findings_in_a_usual_form_are_read(projects, text, expected):
    assert shown(await run_of(projects, printing(text))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "  x Unexpected any\n    ,-[src/a.tsx:20:1]\n 20 | one",
        ",-[src/a.tsx:20:1 ultracite 3]",
        "at lint (src/a.tsx:3:1)\nat 12:30:01: no luck",
        "elsewhere/gone.ts:3:1: error: of another package",
        "src/a.tsx:1:1: warning: harmless\nError: the config is broken",
        "",
    ],
)
async def test_any_other_output_is_one_error_where_the_check_is_declared(projects, text):
    run = await run_of(projects, printing(text))
    assert shown(run) == [f"{CI}:6 lint error"]
    assert (" ".join(text.split("\n")[-1].split()) or "exit status 1") in run.diagnostics[0].message


async def test_exit_status_0_is_a_pass_whatever_it_prints(projects):
    assert shown(await run_of(projects, printing("src/a.tsx:3:1: error: wrong", 0))) == []


async def test_a_command_of_the_configs_that_passes_gives_warnings(projects):
    config = '[checkers.own]\ncommand = "echo src/a.tsx:3:1: error: wrong"\n'
    assert shown(await run_of(projects, FILES | {"lidar-harness.toml": config})) == [
        "src/a.tsx:3 own warning"
    ]


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("spell-o-matic src", "`spell-o-matic` is not installed"),
        ("python3 -m spell_o_matic", "`spell_o_matic` is not installed"),
        (
            "python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", 9))'",
            "the sandbox does not allow",
        ),
    ],
)
async def test_a_check_that_cannot_work_here_is_not_run(projects, script, why):
    run = await run_of(projects, running("sh lint.sh") | {"lint.sh": script})
    assert run.is_not_run and why in run.message


@pytest.mark.parametrize("script", ["./scripts/deleted.sh", "echo \"Could not resolve './gone'\"; exit 1"])
async def test_what_an_edit_can_break_is_a_failure(projects, script):
    assert shown(await run_of(projects, running("sh lint.sh") | {"lint.sh": script})) == [
        f"{CI}:6 lint error"
    ]


async def test_a_check_that_outlasts_its_timeout_is_not_run(projects):
    files = running("sh lint.sh") | {
        "lint.sh": "sleep 60",
        "lidar-harness.toml": "[checkers.lint]\ntimeout = 0.5",
    }
    run = await run_of(projects, files)
    assert run.is_not_run and run.message == "timed out after 0.5 s"


async def test_a_check_that_is_killed_has_failed(projects):
    run = await run_of(projects, running("kill -9 $$"))
    assert run.outcome == "failed" and not run.is_not_run


async def test_a_missing_program_hides_no_later_line_of_a_recipe(projects):
    makefile = "SHELL = /bin/sh\nlint:\n\t@spell-o-matic\n\t@sh rules.sh\n"
    run = await run_of(projects, KITCHEN | {"Makefile": makefile, "menus/lunch.txt": "veal"})
    assert "lunch menu" in run.diagnostics[0].message and "spell-o-matic" in run.message


TIDY = {
    "tidy.sh": "for file; do sed -i 's/ *$//' $file; done",
    "a.txt": "one  \n",
    "b.txt": "two\n",
    "c.md": "  \n",
}


async def test_a_check_that_fails_after_a_build_that_cannot_work_is_not_run(projects):
    files = running("sh build.sh", "sh lint.sh") | {"build.sh": "absent-tool", "lint.sh": "cat dist/a"}
    run = await run_of(projects, files, "lint")
    assert run.is_not_run and "after `sh build.sh`" in run.message
    run = await run_of(projects, files | {"lint.sh": "echo too long; false"}, "lint")
    assert "too long" in run.diagnostics[0].message


async def test_a_hook_that_lacks_a_service_hides_no_other_hooks_failure(projects):
    said = "a...Failed\n- hook id: a\nNo Docker daemon\nb...Failed\n- hook id: b\nThe menu is too long\n"
    run = await run_of(projects, printing(said))
    assert "menu is too long" in run.diagnostics[0].message and "Docker" in run.message
    assert (await run_of(projects, printing(said.partition("b...")[0]))).is_not_run


async def test_a_rewritten_file_is_a_warning_and_for_a_hook_an_error(projects):
    assert shown(await run_of(projects, TIDY | running("sh tidy.sh *.txt"))) == ["a.txt:1 tidy warning"]
    hook = hooks("{id: tidy, entry: sh tidy.sh, language: system, types: [plain-text]}")
    [found] = (await run_of(projects, TIDY | {HOOKS: hook})).diagnostics
    assert (found.file, found.severity, found.remedy) == ("a.txt", "error", "sh tidy.sh {files}")


async def test_a_lefthook_command_gets_the_files_of_its_glob(projects):
    config = 'pre-commit:\n  commands:\n    tidy: {glob: "*.{md,rst}", run: "sh tidy.sh {staged_files}"}\n'
    assert shown(await run_of(projects, TIDY | {"lefthook.yml": config})) == ["c.md:1 tidy error"]


async def test_a_husky_hook_sees_the_uncommitted_work_as_staged(projects):
    script = "sh rules.sh $(git diff --cached --name-only) /dev/null\n"
    folder = projects.plain(KITCHEN | {".husky/pre-commit": script, "menus/dinner.txt": "veal"})
    async with warm(folder, "rules") as checker:
        assert shown(await checker.check()) == []
        folder.write({"menus/supper.txt": "veal"})
        [found] = (await checker.check()).diagnostics
    assert "supper" in found.message and "dinner" not in found.message


async def test_a_generator_that_is_behind_is_given_as_the_remedy(projects):
    files = {"a.csv": "tea,3\n", "a.md": "tea,2\n"} | running("cp a.csv a.md", "git diff --exit-code")
    [found] = (await run_of(projects, files, "git-diff")).diagnostics
    assert "+tea,3" in found.message and found.remedy == "cp a.csv a.md"
