"""Saved states on a full disk, after a move of the project, and once it has gone."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lidar_engine.core import places
from lidar_engine.gates import GuardError
from support.guarding import assert_round_trip, guard, picture, rolled_back, shell, undone
from support.projects import HARNESS

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

WORK = "echo work > work; echo x > a; git add a; git commit -qm work; echo staged > a; git add a"


@pytest.fixture
def project(projects):
    return projects.plain({"a": "sound\n"})


@pytest.mark.parametrize("filler", ["dump", '"$LIDAR_HARNESS_HOME/../filler"'])
def test_on_a_full_disk_what_fits_is_restored(project, tmp_path, filler):
    if subprocess.run(["sh", "-c", "unshare -Urm true"], capture_output=True).returncode:
        pytest.skip("no user namespaces, so no small disk")
    (tmp_path / "small").mkdir()
    work = f"echo broken > a; head -c 20000000 /dev/urandom | tee dump > {filler}; exit 1"
    script = """mount -t tmpfs -o size=8m none "$0"; export LIDAR_HARNESS_HOME="$0/home"
        "$1" guard -- sh -c "$2"; echo $?; du -sk "$0/home" """
    argv = ["unshare", "-Urm", "sh", "-c", script, tmp_path / "small", HARNESS, work]
    done = subprocess.run(argv, cwd=project.root, capture_output=True, text=True)
    status, kilobytes, _ = done.stdout.split()
    assert (status, project.read("a")) == ("2", "sound\n"), done.stderr
    assert "dump: the state folder's disk has no room" in done.stderr and int(kilobytes) < 1024


async def test_notes_are_restored(project):
    shell(project.root, "git notes add -m mine")
    await assert_round_trip(project.root, "git notes add -fm theirs; git notes --ref=more add -m more")


async def test_they_follow_a_project_that_was_moved(project):
    left = await rolled_back(project.root, WORK)
    moved = project.root.rename(project.root.with_name("moved"))
    await undone(moved)
    assert picture(moved) == left and not project.root.exists()


async def test_they_follow_a_worktree_that_git_moved(project):
    shell(project.root, "git worktree add -qb task ../task")
    left = await rolled_back(project.root.with_name("task"), WORK)
    shell(project.root, "git worktree move ../task ../moved")
    await undone(project.root.with_name("moved"))
    assert picture(project.root.with_name("moved")) == left


async def test_neither_a_copy_nor_a_later_project_takes_them(project):
    await rolled_back(project.root, WORK)
    copy = shutil.copytree(project.root, project.root.with_name("copy"))
    with pytest.raises(GuardError, match="nothing to undo"):
        await undone(copy)
    # The same inode, as a new folder often gets.
    later = project.root.rename(project.root.with_name("later"))
    shell(later, "rm -rf .git; git init -q; git commit -q --allow-empty -m other")
    with pytest.raises(GuardError, match="nothing to undo"):
        await undone(later)


async def test_they_go_with_a_removed_worktree_when_old_and_stay_for_a_moved_one(project):
    states = {}
    for name in ("gone", "just-gone", "unused", "moved"):
        shell(project.root, f"git worktree add -q --detach ../{name}")
        await rolled_back(project.root.with_name(name), "touch work")
        states[name] = Path(places.state_path(project.root.with_name(name)))
    shell(project.root, "git worktree remove ../gone; git worktree remove ../just-gone")
    shell(project.root, "git worktree move ../moved ../elsewhere")
    for path in (path for name in ("gone", "unused", "moved") for path in states[name].rglob("*")):
        os.utime(path, (1, 1))
    await rolled_back(project.root, "true")
    assert [name for name, folder in states.items() if folder.exists()] == ["just-gone", "unused", "moved"]


def test_they_are_listed_with_sizes_and_can_be_cleared(project):
    for size in (3_000_000, 5_000_000):
        assert guard(project, f"head -c {size} /dev/urandom > dump; exit 1").returncode == 1
    newer, older = project.cli("guard", "--list").stdout.splitlines()
    assert "5.0 MB" in newer and "3.0 MB" in older
    assert project.cli("guard", "--clear", "--state", older.split()[0]).returncode == 0
    assert project.cli("guard", "--list").stdout.splitlines() == [newer]
    assert project.cli("guard", "--clear", "--state", "99").returncode == 2
    assert project.cli("guard", "--clear").stdout == "Deleted 1 saved state.\n"
    assert Path(places.state_path(project.root), "guard/saved.sqlite3").stat().st_size < 100_000


async def test_they_outlast_a_project_that_was_moved_and_left_idle(projects, project):
    await rolled_back(project.root, "echo work > work")
    state, moved = Path(places.state_path(project.root)), project.root.rename(projects.base / "moved")
    for path in state.rglob("*"):
        os.utime(path, (1, 1))
    await rolled_back(projects.plain({"a": ""}).root, "true")
    await undone(moved)
    assert (moved / "work").read_text() == "work\n"
