"""Input that is built to be endless, and an environment that would replace our own code."""

import json
import sys

from support.ci import CI, not_run, project_with, workflow
from support.marks import Marks
from support.mcp_client import McpClient


def test_nested_yaml_aliases_are_refused_by_name(projects):
    anchors = "a0: &a0 [x, x, x]\n"
    anchors += "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    folder = project_with(projects, {CI: anchors + workflow("{run: spell, env: {NAMES: *a11}}")})
    assert "over the limit of 10,000,000 characters" in not_run(folder)["ci.yml"].advice


def test_a_manifest_that_is_nested_too_deeply_is_named(projects):
    nested = '{"scripts": {"lint": "eslint"}, "a": ' + "[" * 50_000 + "]" * 50_000 + "}"
    done = projects.plain({"package.json": nested}).cli("check")
    assert done.returncode == 2 and "package.json is nested too deeply" in done.stderr


def test_an_endless_message_is_cut(projects):
    command = json.dumps([sys.executable, "-c", "print('a.txt:1: error:', 'word ' * 200_000); exit(1)"])
    config = f'[checkers.words]\ncommand = {command}\nformat = "gnu"\n'
    done = projects.plain({"a.txt": "", "lidar-harness.toml": config}).cli("check")
    assert done.returncode == 1 and "(cut at 20,000 characters)" in done.stdout and len(done.stdout) < 21_000


def test_the_projects_modules_on_pythonpath_do_not_replace_ours(projects):
    broken = {
        f"{name}/__init__.py": "raise SystemExit('not ours')\n" for name in ("mcp", "pydantic", "anyio")
    }
    folder = Marks(projects, broken | {"a.txt": "BAD\n"}).folder
    assert "a.txt:1" in folder.cli("check", env={"PYTHONPATH": "."}).stdout
    with McpClient(folder, env={"PYTHONPATH": "."}) as agent:
        assert "a.txt:1" in agent.text("init")


def test_a_file_that_leaves_gits_own_exclude_list_is_checked(projects):
    folder = projects.python({"a.py": "ONE = 1\n"})
    folder.write({".git/info/exclude": "draft.py\n", "draft.py": "import os\n"})
    with McpClient(folder) as agent:
        assert "F401" not in agent.text("init")
        folder.write({".git/info/exclude": ""})
        assert "F401" in agent.text("pgo", waitSeconds=170)
