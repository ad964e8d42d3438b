import json
import sys

import pytest

from support.checking import places, warm
from support.planning import BARE, add_programs, spec_named

pytestmark = pytest.mark.anyio

WORDS = """\
import pathlib, sys
found = [f"{path}:{number}:1: bad word" for path in sorted(pathlib.Path().rglob("*.txt"))
         for number, line in enumerate(path.read_text().splitlines(), 1) if "BAD" in line]
print("\\n".join(found))
sys.exit(bool(found))
"""


def words(projects, files, settings='include = ["*.txt"]', script=WORDS):
    config = f"[checkers.words]\ncommand = {json.dumps([sys.executable, 'words.py'])}\n{settings}\n"
    return projects.plain({"lidar-harness.toml": config, "words.py": script} | files)


async def test_it_runs_when_an_included_file_or_its_script_changes(projects):
    folder = words(projects, {"a.txt": "fine\n"})
    async with warm(folder, "words") as checker:
        assert (await checker.check()).outcome == "complete"
        folder.write({"我的 文件/[id].txt": "fine\nBAD\n"})
        assert places(await checker.check()) == ["我的 文件/[id].txt:2"]
        folder.write({"notes.md": "BAD\n"})
        await checker.check()
        assert checker.runs == 2
        folder.edit("words.py", '"BAD"', '"fine"')
        assert places(await checker.check()) == ["a.txt:1", "我的 文件/[id].txt:1"]


def custom(projects, settings, files=None):
    return projects.plain({"lidar-harness.toml": f"[checkers.words]\n{settings}\n"} | (files or {}))


async def test_a_script_outside_the_project_is_an_input_and_its_report_file_is_not(projects, tmp_path):
    script = tmp_path / "words.py"
    script.write_text(f"open('report.yml', 'a').write('x')\n{WORDS}")
    command = json.dumps([sys.executable, str(script), "--output", "report.yml"])
    folder = custom(projects, f"command = {command}\ninclude = '*.txt'", {"a.txt": "BAD\n", "report.yml": ""})
    async with warm(folder, "words") as checker:
        assert places(await checker.check()) == places(await checker.check()) == ["a.txt:1"]
        assert checker.runs == 1
        script.write_text("")
        assert places(await checker.check()) == []


async def test_a_file_that_it_reports_on_is_an_input_whatever_include_says(projects):
    folder = words(projects, {"a.txt": "BAD\n"}, "include = '*.md'")
    async with warm(folder, "words") as checker:
        assert places(await checker.check()) == ["a.txt:1"]
        folder.write({"a.txt": "fine\n"})
        assert places(await checker.check()) == []


def test_with_no_include_all_that_git_does_not_ignore_is_an_input(projects):
    rules = {".gitignore": "*.log\n/tmp/\n*.gen\n.env*\n!.env.example\n", "web/.gitignore": "junk\n"}
    folder = words(projects, rules | {"kept.gen": ""}, settings="")
    folder.git("add", "--force", "kept.gen")
    inputs = spec_named(folder, "words").inputs
    counted = ["a.txt", "deep/er/b", "web/tmp/a", "junk", "kept.gen", ".env.example"]
    assert inputs.select([*counted, "a.log", "web/b.log", "tmp/a", "web/junk/a"]) == counted


def test_include_can_leave_files_out(projects):
    inputs = spec_named(words(projects, {}, "include = ['docs', '!docs/old']"), "words").inputs
    assert inputs.select(["docs/a", "docs/old/a", "b"]) == ["docs/a"]


async def test_cwd_env_and_one_string(projects):
    settings = """command = 'echo "a.txt:2: $WORD"'\ncwd = "web"\nenv = {WORD = "warning: hello"}"""
    async with warm(custom(projects, settings, {"web/a.txt": ""}), "words") as checker:
        [found] = (await checker.check()).diagnostics
    assert (found.file, found.line, found.severity, found.message) == ("web/a.txt", 2, "warning", "hello")


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("import time; time.sleep(60)", "timed out after 0.5 s"),
        ("import os; print('a.txt:1: bad', flush=True); os.kill(os.getpid(), 9)", "signal"),
        ("print('a.txt:1: bad'); {}['key']", "KeyError"),
        ("exit('out of memory')", "out of memory"),
    ],
)
async def test_a_run_that_did_not_finish_has_failed(projects, script, said):
    timeout = "timeout = 0.5" if "sleep" in script else ""
    folder = words(projects, {"a.txt": ""}, f'format = "gnu"\n{timeout}', script)
    async with warm(folder, "words") as checker:
        run = await checker.check()
    assert run.outcome == "failed" and said in run.message


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("command = 'no-such-tool'", "`no-such-tool` is not in the project, in VIRTUAL_ENV or on PATH"),
        ("command = './gone.sh'", "`./gone.sh` does not exist"),
        ("command = './plain.sh'", "chmod +x"),
        ("command = 'ls'\ncwd = 'gone'", "correct `cwd`"),
    ],
)
def test_what_cannot_start_says_why(projects, settings, problem):
    assert problem in spec_named(custom(projects, settings, {"plain.sh": ""}), "words").problem


def test_the_program_is_sought_in_the_config_the_project_the_venv_and_on_path(projects):
    folder = custom(projects, "command = 'lint'\nenv = {PATH = 'configured'}")
    homes = ["configured", "node_modules/.bin", ".venv/bin", "active/bin", "on-path"]
    add_programs(folder, {f"{home}/lint": "" for home in homes})
    environ = {"PATH": f"{folder.root}/on-path", "VIRTUAL_ENV": f"{folder.root}/active"}
    for home in homes:
        assert spec_named(folder, "words", environ=environ).argv == (f"{folder.root}/{home}/lint",)
        folder.write({f"{home}/lint": None})


def test_clients_that_find_the_same_program_share_a_checker(projects, tmp_path):
    folder = custom(projects, "command = ['sh check.sh']")
    spec = spec_named(folder, "words")
    (tmp_path / "link").symlink_to(spec.argv[0].removesuffix("/sh"))
    other = {"PATH": f"{tmp_path}:{tmp_path}/link:{BARE['PATH']}", "TERM": "dumb"}
    assert spec == spec_named(folder, "words", environ=other) and spec.argv[1:] == ("check.sh",)
