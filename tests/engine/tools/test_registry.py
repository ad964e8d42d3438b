"""What holds for every record, and that a new one needs nothing but itself."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lidar_engine.checking.arguments import Flags
from lidar_engine.checking.command import Command
from lidar_engine.checking.formats.gnu import read_gnu
from lidar_engine.checking.leniency import Directive
from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.ecosystems.python.tool import PythonTool
from lidar_engine.tools import registry
from support.checking import places, plan_of, warm
from support.linters import codes, python_linters
from support.planning import BARE, add_programs, manifest

EVERY_TOOL = {
    "package.json": manifest(
        {
            "lint": "eslint --max-warnings 0 . && stylelint src && knip",
            "typecheck": "svelte-check && astro check && ngc",
        }
    ),
    "pyproject.toml": "[tool.mypy]\n[tool.ruff]\n[tool.pyright]\n[tool.ty]\n[tool.pyrefly]\n",
    "go.mod": "module example.com/a\n",
    "go.work": "use (\n.\n./b\n./c\n)\n",
    "b/go.mod": "module example.com/b\n",
    "c/go.mod": "module example.com/c\n",
    "a.c": "",
    "compile_commands.json": '[{"directory": ".", "file": "a.c", "command": "sh a.c"}]',
    "pom.xml": "<project/>",
    **dict.fromkeys(["Cargo.toml", "c/build.gradle", "b/Cargo.toml", "b/ruff.toml", "c/ruff.toml"], ""),
    **dict.fromkeys(["tsconfig.json", "biome.json", ".oxlintrc.json"], "{}"),
}
LINTERS = {
    "flake8": ".flake8",
    "pylint": ".pylintrc",
    "clang-tidy": ".clang-tidy",
    "golangci-lint": ".golangci.yml",
    "staticcheck": "staticcheck.conf",
    "shellcheck": ".shellcheckrc",
    "actionlint": ".github/actionlint.yaml",
}
PRINT_PLAN = """
import sys, types, pathlib
from support.checking import plan_of
project = types.SimpleNamespace(root=pathlib.Path(sys.argv[1]))
for spec in plan_of(project, environ={"PATH": sys.argv[2]}).specs:
    print(spec.identity)
"""


@pytest.mark.anyio
async def test_the_record_in_the_docs_checks_real_code(projects, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/contributing/developing.md").read_text()
    names = {each.__name__: each for each in (PythonTool, Flags, Command, Directive, read_gnu)}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    monkeypatch.setattr(registry, "TOOLS", (*registry.TOOLS, names["TOOL"]))
    settings = "[pycodestyle]\nexclude = .venv\n"
    project = projects.plain({"setup.cfg": settings, "a.py": "import os;\n", ".venv": python_linters()})
    async with warm(project, "pycodestyle") as checker:
        assert codes(await checker.check()) == ["a.py:1 E703"]
        project.write({"setup.cfg": settings + "ignore = E703\n", "b.py": "\nx=1\n"})
        assert places(await checker.check()) == ["b.py:2"]
        project.write({"setup.cfg": settings + "max-line-length = many\n"})
        assert (await checker.check()).outcome == "failed"


def test_a_spec_has_one_identity_in_every_process(projects):
    project = projects.plain(EVERY_TOOL | dict.fromkeys([*LINTERS.values(), "src/a.css"], "[flake8]\n"))
    add_programs(project, {f".venv/bin/{name}": "" for name in ("python", "go", "knip", *LINTERS)})
    environ = {"PATH": f"{project.root}/.venv/bin:{BARE['PATH']}"}
    specs = plan_of(project, environ=environ).specs
    assert {registry.family(spec.tool) for spec in specs} == {"ci", *(t.name for t in registry.TOOLS)}
    for seed in ("1", "2"):
        env = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": str(Path(__file__).parents[2])}
        printed = subprocess.check_output(
            [sys.executable, "-c", PRINT_PLAN, project.root, environ["PATH"]], env=env, text=True
        )
        assert printed.splitlines() == [spec.identity for spec in specs]


def test_plans_made_at_once_equal_those_made_in_turn(projects):
    folders = [projects.plain(EVERY_TOOL), projects.plain(EVERY_TOOL | {"b/tsconfig.json": "{}"})] * 4
    in_turn = [set(plan_of(folder, environ=BARE).specs) for folder in folders]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda folder: set(plan_of(folder, environ=BARE).specs), folders)) == in_turn


@pytest.mark.parametrize(
    "tool", [tool for tool in registry.TOOLS if tool.name != "typescript"], ids=lambda tool: tool.name
)
@pytest.mark.parametrize("flag", ["--fix", "--write", "--apply", "--fix-plugin"])
def test_no_record_passes_on_a_flag_that_writes(tmp_path, tool, flag):
    goal = {"maven": ["compile"], "gradle": ["classes"], "stylelint": ["a.css"]}.get(tool.name, [])
    argv = [tool.programs[0], *tool.flags.usual().verb, *goal]
    project = Project(tmp_path, [], Config(), {})
    [plain] = tool.from_command(project, "", argv)
    assert tool.from_command(project, "", [*argv, flag]) in (None, [plain])


def test_a_glob_of_switches_lets_none_through_that_writes():
    assert Flags(switches="--*").sift(["--strict"]).flags == ("--strict",)
    assert Flags(switches="--*").sift(["--strict", "--fix"]) is None
