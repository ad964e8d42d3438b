"""The user's own git: its variables, its worktrees with relative paths, and the oldest version."""

import json
import os

import pytest

from lidar_engine.git.command import git
from lidar_engine.git.history import linked_worktrees
from lidar_engine.git.worktree import PLAIN
from lidar_watcher.agents.hooks.projects import checked_as
from support.guarding import IDENTITY, guard, picture
from support.marks import Marks
from support.projects import Folder
from support.toolchains import oldest_git

pytestmark = pytest.mark.slow

SETTINGS = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "/srv/shop"}


@pytest.mark.anyio
async def test_the_users_settings_reach_git_beside_ours(projects, monkeypatch):
    root = projects.plain({"a": ""}).root
    for name, value in (SETTINGS | {"GIT_CONFIG_PARAMETERS": "'a.b=c'", "GIT_DIR": "/nowhere"}).items():
        monkeypatch.setenv(name, value)
    listed = set((await git(root, "config", "--list", env=PLAIN)).decode().split("\n"))
    assert {"safe.directory=/srv/shop", "a.b=c", "core.hookspath=/dev/null"} <= listed


def test_they_reach_a_checker_but_for_those_that_aim_git(projects):
    command = ["sh", "-c", 'echo "a:1: $GIT_SSH_COMMAND $GIT_SSL_CAINFO $GIT_CONFIG_COUNT ${GIT_DIR-none}"']
    config = f'[checkers.env]\ncommand = {json.dumps(command)}\nformat = "gnu"\n'
    project = projects.plain({"a": "", "lidar-harness.toml": config})
    env = SETTINGS | {"GIT_SSH_COMMAND": "ssh", "GIT_SSL_CAINFO": "ca.pem", "GIT_DIR": "/nowhere"}
    assert "ssh ca.pem 1 none" in project.cli("check", env=env).stdout


def assert_served(project):
    project.write({"new.txt": "BAD new"})
    done = project.cli("check", "--since", "HEAD", "--format", "json")
    assert [row["file"] for row in json.loads(done.stdout)["errors"]] == ["new.txt"], done.stderr
    assert project.cli("review", "--since", "HEAD").stdout.startswith("new.txt:1 style")
    start = picture(project.root)
    work = "git add -A; git commit -qm work; echo x > old.txt; exit 1"
    done = guard(project, work, "--allow-dirty", env=IDENTITY)
    assert (done.returncode, picture(project.root)) == (1, start), done.stderr
    assert project.cli("guard", "--undo").returncode == 0 and project.read("old.txt") == "x\n"


def test_a_worktree_with_relative_paths(projects):
    main = Marks(projects, {"old.txt": "BAD old"}).folder
    main.git("worktree", "add", "-qb", "task", "../task")
    task, own = Folder(main.root.with_name("task")), main.root / ".git/worktrees/task"
    # As `git worktree add --relative-paths` writes them, from 2.48 on.
    task.write({".git": f"gitdir: {os.path.relpath(own, task.root)}\n"})
    (own / "gitdir").write_text(os.path.relpath(task.root / ".git", own) + "\n")
    assert_served(task)
    assert str(task.root) in linked_worktrees(str(main.root))
    assert checked_as(str(task.root), str(main.root)) == str(task.root)


@pytest.mark.conda
def test_the_oldest_git(projects, monkeypatch):
    project = Marks(projects, {"old.txt": "BAD old"}).folder
    monkeypatch.setenv("PATH", f"{oldest_git()}:{os.environ['PATH']}")
    assert project.git("--version").startswith("git version 2.25")
    assert_served(project)
