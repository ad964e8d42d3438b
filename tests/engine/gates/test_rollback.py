"""Each way in which `git reset --hard` and `git clean -fd` lose work, or leave some behind."""

import os
import shutil

import pytest

from lidar_engine.gates import GuardError, with_self_mod_guard
from support.guarding import assert_round_trip, files_of, picture, rolled_back, shell, undone
from support.projects import HARNESS

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

DIRTY = "echo staged > a; git add a; echo edited > a; echo notes > notes; rm b; mkdir empty"
WRECK = "echo x > a; rm -f notes; echo back > b; rm -rf empty; touch junk; git add -A; git commit -qm wip"
DIVERGED = """
git checkout -qb other; echo theirs > a; git commit -qam theirs
git checkout -q main; echo ours > a; git commit -qam ours
"""
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"

CASES = {
    "edits, staged and untracked files": (DIRTY, WRECK),
    "untracked files that status hides": (f"git config status.showUntrackedFiles no; {DIRTY}", WRECK),
    "assume-unchanged": ("git update-index --assume-unchanged a; echo mine > a", "echo x > a"),
    "skip-worktree": (
        "git update-index --skip-worktree a; echo mine > a",
        "git update-index --no-skip-worktree a; git checkout a",
    ),
    "intent to add": ("echo new > n; git add -N n", "git commit -qam n"),
    "a split index": (f"git update-index --split-index; {DIRTY}", f"{WRECK}; git update-index --split-index"),
    "a sparse checkout": ("git sparse-checkout set --sparse-index none", "git sparse-checkout disable"),
    "a staged ignored file": ("echo S=1 > .env", "git add -f .env; git commit -qm env"),
    "an emptied .gitignore": ("echo S=1 > .env; mkdir data; echo d > data/d", ": > .gitignore; git add -A"),
    "a .gitignore that hides new files": ("", "echo junk >> .gitignore; touch junk"),
    "a new .gitignore further down": ("", "echo '*' > src/.gitignore; touch src/junk"),
    "an emptied info/exclude": (
        "echo mine >> .git/info/exclude; echo m > mine",
        ": > .git/info/exclude; touch j",
    ),
    "a global ignore file": (
        "mkdir -p ~/.config/git; echo mine > ~/.config/git/ignore; echo m > mine",
        "rm ~/.config/git/ignore; git add -A",
    ),
    "a tracked file in an ignored folder": (
        "mkdir data; echo t > data/t; echo u > data/u; git add -f data/t; git commit -qm t",
        "echo x > data/t",
    ),
    "a new file beside only ignored ones": ("mkdir logs; echo e > logs/.env", "touch logs/new"),
    "another branch": (DIVERGED, "git checkout -q other"),
    "a commit on another branch": (DIVERGED, "git checkout -q other; echo x > a; git commit -qam x"),
    "a new branch and a tag": ("", "git checkout -qb new; git commit -qm x --allow-empty; git tag -am v v1"),
    "a deleted branch": (DIVERGED, f"git checkout -q other; git branch -qD main; git branch main/x; {PRUNE}"),
    "a detached start": ("git checkout -q --detach", "git checkout -q main; git commit -qm x --allow-empty"),
    "an orphan branch": ("", "git checkout -q --orphan empty; git rm -qrf src"),
    "half a merge": (DIVERGED, "! git merge other"),
    "half a rebase": (DIVERGED, "! git rebase other"),
    "half a cherry-pick": (DIVERGED, "! git cherry-pick other"),
    "a bisection": (DIVERGED, "git bisect start; git bisect bad"),
    "the user's own half merge": (f"{DIVERGED}\n! git merge other", "git merge --abort"),
    "the user's own half rebase": (f"{DIVERGED}\n! git rebase other", f"git rebase --abort; {PRUNE}"),
    "a stash of the user's edits": (DIRTY, "git stash -qu"),
    "a dropped stash": (
        "for n in 1 2 3; do echo $n > a; git stash -q; done",
        "git stash drop -q 1; git stash pop -q",
    ),
    "an expired stash": ("for n in 1 2; do echo $n > a; git stash -q; done", PRUNE),
    "rewritten history and pruned objects": (
        f"git commit -qm second --allow-empty; {DIRTY}",
        f"git reset -q --hard HEAD~; git commit -q --amend -m other; {PRUNE}",
    ),
    "a history that a remote has": (
        f"git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q; {DIRTY}",
        f"git reset -q --hard; {PRUNE}",
    ),
    "line-end conversion": (
        r"git config core.autocrlf true; printf 'x\r\ny\nz\r' > a; printf 'lf\n' > lf; git add lf",
        "rm a lf; git checkout a lf",
    ),
    "a lossy filter": (
        "git config filter.f.clean 'tr a-z A-Z'; echo '* filter=f' > .git/info/attributes; echo lower > a",
        "git commit -qam x; rm a; git checkout a",
    ),
    "modes that git does not keep": ("chmod 600 a; chmod 750 src", "chmod 4755 a; chmod 555 src"),
    "a file that became a folder": ("", "rm a; mkdir a; echo S=2 > a/.env"),
    "a folder that became a file": ("", "rm -r src; echo x > src"),
    "odd names": (
        r"""printf 1 > "$(printf 'line\nbreak')"; printf 2 > "$(printf 'caf\351')"; echo 3 > ':(top)*'""",
        "git clean -qf; echo 4 > ./--help; echo 5 > '日本語 [1]'",
    ),
    "a repository that the command made": (
        "",
        "git init -q lib; cd lib; touch l; git add l; git commit -qm l",
    ),
    "a nested repository": (
        "git init -q lib; cd lib; echo l > l; git add l; git commit -qm only-copy; echo dirty > l",
        "cd lib; git commit -qam x; touch junk",
    ),
    "a deleted nested repository": (
        "git init -q lib; cd lib; echo l > l; git add l; git commit -qm only-copy",
        "rm -rf lib",
    ),
    "a changed setting and a new hook": ("", "git config status.short true; touch j .git/hooks/pre-commit"),
}


@pytest.fixture
def root(projects):
    return projects.plain(
        {".gitignore": ".env\ndata/\n", "a": "one\n", "b": "two\n", "src/c": "three\n"}
    ).root


@pytest.mark.parametrize(("start", "command"), CASES.values(), ids=list(CASES))
async def test_rollback_restores_the_start_and_undo_what_was_left(root, start, command):
    shell(root, start)
    await assert_round_trip(root, command)


async def test_a_link_in_a_folders_place_is_not_written_through(root, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "c").write_text("not ours\n")
    before = files_of(outside)
    await assert_round_trip(root, f"rm -r src; ln -s {outside} src")
    assert files_of(outside) == before


async def test_new_ignored_files_stay_and_edited_ones_are_put_back(root):
    shell(root, "echo S=1 > .env")
    await rolled_back(root, "echo S=2 > .env; mkdir -p new/data; touch new/data/d new/junk")
    assert (root / ".env").read_text() == "S=1\n"
    assert sorted(files_of(root / "new")) == ["data", "data/d"]


async def test_a_subfolder_guards_its_whole_repository(root):
    shell(root, DIRTY)
    start = picture(root)
    await rolled_back(root / "src", "echo x > c; echo x > ../a; touch ../junk")
    assert picture(root) == start


@pytest.mark.parametrize(
    "command",
    [
        "cd sub; echo x > l; touch junk; git checkout -qb work; git commit -qam x; cd ..; git commit -qam x",
        "git submodule -q deinit -f sub",
        "git rm -qf sub",
    ],
)
async def test_a_submodule_is_restored_with_its_uncommitted_work(root, projects, command):
    library = projects.plain({"l": "one\n"}).root
    shell(root, f"git -c protocol.file.allow=always submodule -q add {library} sub; git commit -qm sub")
    shell(root / "sub", "echo staged > l; git add l; echo edited > l; echo notes > notes")
    inner = picture(root / "sub")
    await assert_round_trip(root, command)
    await undone(root)
    assert picture(root / "sub") == inner


async def test_a_linked_worktree_is_restored_and_its_siblings_are_left_alone(root):
    linked = root.with_name("linked")
    shell(root, f"git worktree add -q {linked} -b feature")
    shell(linked, DIRTY)
    start, feature = files_of(linked), shell(root, "git rev-parse feature")
    meanwhile = f"cd {root}; echo m > a; git commit -qam meanwhile; git branch idea; echo s > a; git stash -q"
    await rolled_back(linked, f"{WRECK}; {meanwhile}")
    assert files_of(linked) == start and shell(root, "git rev-parse feature") == feature
    assert shell(linked, "git show :a") == "staged\n"
    assert shell(root, "git log -1 --format=%s main; git log -1 --format=%s idea") == "meanwhile\n" * 2
    assert shell(root, "git show stash:a") == "s\n"


async def test_a_worktree_inside_the_tree_is_restored(root):
    shell(root, "git worktree add -q inner -b feature; echo mine > inner/a")
    await assert_round_trip(root, "cd inner; git commit -qam x; rm b")


async def test_a_branch_that_another_worktree_took_is_not_moved_under_it(root):
    script = "git checkout -q --detach; git worktree add -q ../o main; git -C ../o commit -qm o --allow-empty"
    with pytest.raises(GuardError, match="refs/heads/main: another work tree"):
        await rolled_back(root, script)
    assert shell(root, "git log -1 --format=%s main") == "o\n"


@pytest.mark.parametrize(
    "damage",
    [
        "rm -rf .git",
        "echo '[' > .git/config",
        "echo no > .git/index",
        "rm -rf .git; git init -q",
        'rm -r "$PWD"',
    ],
)
async def test_a_wrecked_repository_comes_back(root, damage):
    shell(root, f"{DIVERGED}\n{DIRTY}")
    start = picture(root)

    def wreck(repo, baseline):
        shell(root, f"{WRECK}; {damage}")
        return {"verdict": "rolled-back"}

    await with_self_mod_guard(wreck, root, require_clean=False)
    assert picture(root) == start


async def test_a_lock_that_a_killed_git_left_is_removed(root, monkeypatch):
    monkeypatch.setattr("lidar_engine.gates.rollback.locked_tree._LOCK_PATIENCE", 0.1)
    start = picture(root)
    await rolled_back(root, f"{WRECK}; touch .git/index.lock .git/refs/heads/main.lock")
    assert picture(root) == start
    shell(root, "git commit -qm works --allow-empty; touch .git/index.lock")
    with pytest.raises(GuardError, match=r"index\.lock"):
        await rolled_back(root, "touch ran")
    assert not (root / "ran").exists()


async def test_only_changed_files_are_written_and_they_look_new_to_build_tools(root):
    os.utime(root / "a", (1000, 1000))
    untouched = (root / "b").stat()
    await rolled_back(root, "echo two > a; touch -d @1000 a")
    assert (root / "a").read_text() == "one\n" and (root / "a").stat().st_mtime > 1000
    assert (root / "b").stat().st_ctime_ns == untouched.st_ctime_ns


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
async def test_files_keep_their_owner(root):
    shell(root, "chown -R 1234:5678 src")
    await rolled_back(root, "rm -r src")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in (root / "src", root / "src/c")} == {
        (1234, 5678)
    }


async def test_undo_survives_git_clean_and_gc(root):
    left = await rolled_back(root, f"{WRECK}; echo staged > s; git add s; echo edited > s; touch loose")
    shell(root, f"git clean -qffdx; {PRUNE}")
    await undone(root)
    assert picture(root) == left


async def test_undo_keeps_later_work_and_a_second_undo_returns_to_it(root):
    await rolled_back(root, "echo agent > a; echo agent > src/new")
    shell(root, "echo later > a; rm -r src; echo later > b; git commit -qm later b; echo later > notes")
    later = picture(root)
    await undone(root)
    texts = {name: (root / name).read_text() for name in ("a", "src/new", "b", "notes")}
    assert texts == {"a": "agent\n", "src/new": "agent\n", "b": "later\n", "notes": "later\n"}
    assert shell(root, "git log -1 --format=%s; git diff --cached --name-only") == "later\n"
    await undone(root)
    assert picture(root) == later


async def test_undo_says_when_it_takes_a_branch_off_later_commits(root, capsys):
    await rolled_back(root, "echo agent > a; git commit -qam agent")
    shell(root, "echo later > b; git commit -qam later")
    later = picture(root)
    await undone(root)
    assert "refs/heads/main" in capsys.readouterr().out and (root / "b").read_text() == "later\n"
    shell(root, PRUNE)
    await undone(root)
    assert picture(root) == later


async def test_a_rollback_that_changes_nothing_does_not_hide_the_one_before(root):
    left = await rolled_back(root, WRECK)
    await rolled_back(root, "git status")
    await undone(root)
    assert picture(root) == left


@pytest.mark.skipif(not shutil.which("setpriv") and os.geteuid() == 0, reason="root is never denied")
def test_permissions_stop_nothing_that_was_saved_and_lose_nothing_that_was_not(root):
    denied = "setpriv --bounding-set -dac_override,-dac_read_search" if os.geteuid() == 0 else ""
    script = (
        "echo x > src/c; mkdir -p ro/in; touch ro/in/f; chmod 555 src ro/in ro; echo s > s; chmod 0 s; false"
    )
    start = files_of(root)
    said = shell(root, f"{denied} {HARNESS} guard -- sh -c '{script}' 2>&1; echo $?", check=False)
    assert "s: it can't be read" in said and said.endswith("2\n")
    (root / "s").unlink()
    assert files_of(root) == start
