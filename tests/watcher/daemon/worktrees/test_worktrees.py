"""Each worktree is a project of its own, and they come and go."""

import json
import shutil

import pytest

from support.checking import plan_of, warm
from support.marks import Marks
from support.mcp_client import McpClient, daemon_pid
from support.node_projects import ESLINT
from support.projects import Folder, is_alive, wait_until
from support.toolchains import node_modules

pytestmark = pytest.mark.slow

GROUPS = "[dependency-groups]\n"
EXTRAS = "[project.optional-dependencies]\n"
NEW_ENVIRONMENT = "python3 -m venv .venv && .venv/bin/python -m pip install"


def test_a_daemon_ends_with_its_folder_even_while_a_client_is_connected(projects):
    folder = Marks(projects, {}).folder
    with McpClient(folder) as agent:
        agent.init()
        pid = daemon_pid(folder)
        shutil.rmtree(folder.root)
        wait_until(lambda: not is_alive(pid))
    folder.root.mkdir()
    assert json.loads(folder.cli("status", "--all", "--format=json").stdout) == []


def test_all_daemons_are_listed_with_their_memory_and_stopped(projects):
    folders = [Marks(projects, {}).folder for _ in range(2)]
    for folder in folders:
        with McpClient(folder) as agent:
            agent.init()
    anywhere = projects.plain({}, git=False)
    listed = json.loads(anywhere.cli("status", "--all", "--format=json").stdout)
    assert {each["root"] for each in listed} == {str(folder.root) for folder in folders}
    assert all(each["memoryMb"] > 10 for each in listed)
    assert "2 daemons" in anywhere.cli("status", "--all").stdout
    assert anywhere.cli("stop", "--all").returncode == 0
    wait_until(lambda: not any(is_alive(each["pid"]) for each in listed))
    assert anywhere.cli("status", "--all").stdout == "No daemon is running.\n"


@pytest.mark.anyio
@pytest.mark.parametrize("tool", ["mypy", "ruff", "eslint"])
async def test_no_checker_reports_a_nested_worktree(projects, tool):
    if tool == "eslint":
        name, config = "a.js", 'export default [{ rules: { "no-debugger": 2 } }];'
        tools = {"package.json": '{"type": "module"}', "node_modules": node_modules(ESLINT[10])}
        project = projects.plain({name: "debugger;\n", "eslint.config.js": config} | tools)
    else:
        project = projects.python({(name := "a.py"): "print(unknown)\n"})
    async with warm(project, tool) as checker:
        await checker.check()
        for place in (".claude/worktrees/one", "two"):
            project.git("worktree", "add", "--quiet", place)
        project.write({name: "\n" + project.read(name)})
        run = await checker.check()
    assert (run.outcome, [found.file for found in run.diagnostics]) == ("complete", [name])


@pytest.mark.parametrize(
    ("lock", "listing", "command"),
    [
        ("uv.lock", GROUPS + 'dev = ["mypy>=1"]', "uv sync"),
        ("uv.lock", GROUPS + 'dev = ["mypy-extensions"]\ntyping = ["mypy"]', "uv sync --group typing"),
        ("uv.lock", EXTRAS + 'dev = ["mypy[faster]"]', "uv sync --extra dev"),
        ("uv.lock", "", "uv sync"),
        ("poetry.lock", '[tool.poetry.group.lint.dependencies]\nmypy = "*"', "poetry install --with lint"),
        ("pdm.lock", GROUPS + 'dev = ["mypy"]', "pdm sync"),
        ("requirements-dev.txt", "", f"{NEW_ENVIRONMENT} -r requirements-dev.txt"),
        ("README", EXTRAS + 'dev = ["mypy"]', f"{NEW_ENVIRONMENT} -e '.[dev]'"),
    ],
)
def test_a_fresh_worktree_is_told_the_projects_own_sync_command(projects, lock, listing, command):
    text = "mypy==2.5.0\n" if lock.endswith(".txt") else ""
    project = projects.plain({"pyproject.toml": f"[tool.mypy]\n{listing}\n", lock: text})
    project.git("worktree", "add", "--quiet", tree := projects.base / "tree")
    [spec] = plan_of(Folder(tree), environ={"PATH": "/nowhere"}).specs
    assert spec.problem == f"mypy is not installed; run `{command}`"


def test_an_environment_without_pip_is_not_sent_to_pip(projects):
    files = {"mypy.ini": "[mypy]\n", ".venv/bin/python": "", ".venv/pyvenv.cfg": "uv = 0.9\n"}
    [spec] = plan_of(projects.plain(files), environ={"PATH": "/nowhere"}).specs
    assert spec.problem.endswith("`uv pip install --python .venv/bin/python mypy`")
