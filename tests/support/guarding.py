"""Looking at a repository from outside, and running shell scripts under the guard."""

import os
import stat
import subprocess
import sys

import pytest

from lidar_engine.gates import with_self_mod_guard
from lidar_engine.gates.guard import undo
from support.projects import HARNESS

IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Tests"), ("EMAIL", "tests@example.invalid"))
}
# Leaves its session, as a daemon does, and prints its pid.
DETACHED_SLEEPER = (
    f"{sys.executable} -S -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(60)'"
)
GIT_QUESTIONS = """
git symbolic-ref -q HEAD; git rev-parse HEAD; git for-each-ref refs/heads refs/tags refs/notes
git stash list --format='%H %gs'; git ls-files --stage -v; git diff --cached --name-status
git config --local --list; ls "$(git rev-parse --git-path hooks)"
git status --long | grep -i -e 'you are' -e 'you have' -e 'in progress' -e 'still merging'
git fsck --connectivity-only --no-dangling --no-reflogs 2>&1 | grep -v -i -e reflog -e notice
"""


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No gate, git setting or dry-run switch of whoever runs the tests."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / ".gitconfig"))
    monkeypatch.setenv("HOME", str(home))
    for name, value in IDENTITY.items():
        monkeypatch.setenv(name, value)
    for name in ("LIDAR_HARNESS_DRY_RUN", "FLOWCAST_DRY_RUN", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home


def shell(folder, script, check=True):
    done = subprocess.run(
        ["sh", "-ec" if check else "-c", script],
        cwd=folder,
        env=os.environ | {"GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true", "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert not (check and done.returncode), done.stderr
    return os.fsdecode(done.stdout)


def files_of(root):
    """Every path's type, mode and bytes, ignored ones too, but not what is in the top `.git` folder."""
    found = {}
    for folder, folders, names in os.walk(root):
        if folder == str(root) and ".git" in folders:
            folders.remove(".git")
        for name in folders + names:
            path = os.path.join(folder, name)
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (stat.filemode(mode), content)
    return found


def picture(root):
    return files_of(root) | {"<git>": shell(root, GIT_QUESTIONS, check=False)}


async def rolled_back(root, script, check=True, **options):
    """Runs `script` in `root` under the guard and rolls it back. Returns the picture that it left."""
    left = {}

    def work(repo, baseline):
        shell(repo, script, check)
        left.update(picture(root))
        return {"verdict": "rolled-back"}

    await with_self_mod_guard(work, root, **{"require_clean": False} | options)
    return left


async def undone(root, number=None):
    return await undo(root, number, print)


async def assert_round_trip(root, script, check=True):
    start = picture(root)
    left = await rolled_back(root, script, check)
    assert left != start, "the script changed nothing"
    assert picture(root) == start
    await undone(root)
    assert picture(root) == left


def guard(project, script, *flags, **options):
    return project.cli("guard", *flags, "--", "sh", "-c", script, **options)


def start_guard(project, script, *flags):
    argv = [HARNESS, "guard", *flags, "--", "sh", "-c", script]
    pipes = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(argv, cwd=project.root, start_new_session=True, **pipes)
