"""Formatting that the project enforces, against the real formatters."""

import os
import re
import subprocess

import pytest
from lidar_engine.compare.unformatted import Change, find_unformatted

from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.core.model import SavedTree
from lidar_engine.source.tree import list_files
from support.checking import notes_of, plan_of
from support.hook_calls import PATIENT, Hooks, context_of
from support.linters import python_linters
from support.planning import BARE, manifest
from support.toolchains import MYPY_AND_RUFF, node_modules, require, venv

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
JS = ('export const a = "é ✔ →";\n', "export const a   = 1\n")
PY = ("ONE = 1\n", "ONE   = 1\n")
RUFF = {"Makefile": "lint:\n\truff check .\n\truff format --check .\n", "ruff.toml": ""}


def lint(line):
    return {"Makefile": f"lint:\n\t{line}\n"}


def prettier():
    files = {".prettierignore": "src/made.js\n", "node_modules": node_modules("prettier@3.6.2")}
    return files | {"package.json": manifest({"lint": "prettier --cache -c src '!src/old/**'"})}, "js", JS


def biome():
    files = {"biome.json": '{"files": {"includes": ["src/**", "!src/made.js", "!src/old"]}}'}
    tools = {"node_modules": node_modules("@biomejs/biome@2.6.11")}
    return files | tools | {"package.json": manifest({"lint": "biome check ."})}, "js", JS


def ruff():
    settings = "extend-exclude = ['old']\n[format]\nexclude = ['made.py']\n"
    return lint("ruff format --diff src") | {"ruff.toml": settings, ".venv": venv(*MYPY_AND_RUFF)}, "py", PY


def black():
    hooks = "repos:\n- repo: x\n  hooks:\n  - {id: black, files: ^src/, args: [-l, '99']}\n"
    settings = "[tool.black]\nextend-exclude = '''\n/old/  # why\n'''\nforce-exclude = 'made'\n"
    return {".pre-commit-config.yaml": hooks, "pyproject.toml": settings, ".venv": python_linters()}, "py", PY


def gofmt():
    require("gofmt")
    return (
        lint("gofmt -s -l src/[a-l]*.go src/new.go"),
        "go",
        ("package a\n", "package a\n\nvar a = [][]int{[]int{}}\n"),
    )


def rustfmt():
    require("rustfmt")
    top = "[workspace]\nmembers = ['src']\n[workspace.package]\nedition = '2021'\n"
    files = {"Cargo.toml": top, "src/Cargo.toml": "[package]\nname = 'a'\nedition.workspace = true\n"}
    files |= {"src/rustfmt.toml": "tab_spaces = 2\n", "src/old/Cargo.toml": "[package]\nname = 'b'\n"}
    texts = ("async fn a() {\n  a();\n}\n", "async fn a() {\n    a();\n}\n")
    return files | lint("cargo +nightly fmt -p a -- --check"), "rs", texts


async def told(project, files, seconds=120, environ=os.environ):
    start = SavedTree(project.git("rev-parse", "HEAD"))
    project.write(files)
    view = Project(project.root, set(list_files(str(project.root))), Config(), environ)
    change = Change(start, project.root, files, [path for path in files if files[path] is None])
    return (
        await find_unformatted(view, plan_of(project, None, environ).formatting, change, environ, seconds)
    ).describe()


@pytest.mark.parametrize(
    "setup",
    [
        prettier,
        biome,
        ruff,
        black,
        pytest.param(gofmt, marks=pytest.mark.go),
        pytest.param(rustfmt, marks=pytest.mark.rust),
    ],
)
async def test_only_files_that_were_formatted_are_told_and_the_command_mends_them(projects, setup):
    settings, suffix, (tidy, untidy) = setup()
    before = {"src/a b": tidy, "src/kept": "", "src/bad": untidy, "src/old/c": tidy, "outside": tidy}
    after = dict.fromkeys(["src/a b", "src/new", "src/old/c", "outside"], untidy)
    after |= {"src/kept": tidy, "src/bad": f"{untidy}\n", **({} if suffix == "rs" else {"src/made": untidy})}
    before, after = ({f"{name}.{suffix}": text for name, text in each.items()} for each in (before, after))
    project = projects.plain(settings | before)
    [line] = await told(project, after | {"src/notes.unknown": "a   b"})
    command = re.search("`(.+)`", line)[1]
    assert command.endswith(f" 'src/a b.{suffix}' src/new.{suffix}")
    assert {path: project.read(path) for path in after} == after
    assert project.git("status", "--short", "--ignored", "--", "*cache*") == ""
    subprocess.run(command, shell=True, cwd=project.root, check=True, capture_output=True)
    assert (
        await told(project, {path: project.read(path) for path in after if "a b" in path or "new" in path})
        == []
    )


async def test_a_file_that_was_moved_keeps_its_past(projects):
    project = projects.plain(RUFF | {"a.py": PY[1], "b.py": f"{PY[1]}\n\n", ".venv": venv(*MYPY_AND_RUFF)})
    assert await told(project, {"a.py": None, "c.py": PY[1], "b.py": None, "sub/b.py": "TWO  = 2\n"}) == []


async def test_what_could_not_be_judged_is_named(projects):
    project = projects.plain(lint("black --check .") | {"a.py": PY[0]})
    start = "The formatting of a.py is not checked: "
    assert await told(project, {"a.py": PY[1]}, environ={"PATH": "/nowhere"}) == [
        f"{start}black is not installed."
    ]
    project.write({".venv": python_linters()})
    assert await told(project, {"a.py": PY[1]}, seconds=0) == [f"{start}there was no time."]
    [line] = await told(project, {"a.py": "def f(:\n"})
    assert line.startswith(f"{start}black failed (")


def test_it_is_told_once_at_the_stop_and_refuses_nothing(projects):
    files = {"a.py": PY[0], "b.py": PY[0], "lidar-harness.toml": PATIENT, ".venv": venv(*MYPY_AND_RUFF)}
    agent = Hooks(projects.plain(RUFF | files).write({"b.py": PY[1]})).ready()
    agent.prompt()
    assert agent.write("a.py", PY[1]) == agent.write("b.py", "TWO   = 2\n") == ""
    output = agent.stop()
    assert ("decision" in output, "`.venv/bin/ruff format a.py`" in context_of(output)) == (False, True)
    assert (agent.stop(), agent.folder.read("a.py")) == ({}, PY[1])
    agent.prompt()
    agent.write("a.py", "print( nowhere )\n")
    assert re.search(r"(?s)F821.*ruff format a\.py", agent.refusal())


def test_a_missing_formatter_is_named_once_a_session(projects):
    project = projects.plain(lint("black --check .") | {"a.py": PY[0], "lidar-harness.toml": PATIENT})
    assert "Formatting by black is checked only by the stop hook." in notes_of(plan_of(project))
    agent = Hooks(project, env=BARE)
    agent.start()
    for text, is_told in ((PY[1], True), ("TWO   = 2\n", False)):
        project.write({"a.py": text})
        assert ("black is not installed" in context_of(agent.stop())) == is_told


async def test_the_built_in_ruff_stands_in_for_pre_commits(projects):
    hooks = "repos:\n- repo: x\n  hooks:\n  - id: ruff-format\n"
    project = projects.plain({".pre-commit-config.yaml": hooks, "a.py": PY[0]})
    (warning,) = await told(project, {"a.py": PY[1]}, environ=BARE)
    subprocess.run(re.findall("`(.+)`", warning)[0], shell=True, cwd=project.root, env=BARE, check=True)
    assert (project.root / "a.py").read_text() == PY[0]
