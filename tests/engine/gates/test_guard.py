"""`capture_baseline` and `with_self_mod_guard`: verdicts, refusals, caps and crashes."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from lidar_engine.gates import Gate, GateError, GuardError, capture_baseline, run_gate, with_self_mod_guard
from lidar_engine.gates.rollback import store
from lidar_engine.gates.rollback.locked_tree import guard_folder, lock_tree
from support.guarding import files_of, picture, rolled_back, shell, undone

pytestmark = pytest.mark.anyio


@pytest.fixture
def root(projects):
    return projects.plain({".gitignore": ".env\n", "a": "one\n", "b": "one\n", "src/c": "one\n"}).root


def doing(script, verdict):
    def work(repo, baseline):
        shell(repo, script)
        return {"verdict": verdict}

    return work


def saved_states(root):
    with lock_tree(str(root)) as tree:
        return tree.saved_states()


async def test_the_baseline_is_head(root):
    assert await capture_baseline(root / "src") == shell(root, "git rev-parse HEAD").strip()


@pytest.mark.parametrize(
    "dirt",
    [
        "echo x > a",
        "git config status.showUntrackedFiles no; git rm -q a; git commit -qm x; touch a",
        "git update-index --assume-unchanged a; echo x > a",
        "git update-index --skip-worktree a; echo x > a",
    ],
)
async def test_a_dirty_tree_is_listed_also_from_a_subfolder(root, dirt):
    shell(root, dirt)
    with pytest.raises(GuardError, match=r"uncommitted changes.*\n  a$"):
        await capture_baseline(root / "src")
    assert await capture_baseline(root, require_clean=False)


@pytest.mark.parametrize(
    ("script", "said"), [("true", "needs a git work tree"), ("git init -q", "no commit")]
)
async def test_there_must_be_a_commit(projects, script, said):
    root = projects.plain({}, git=False).root
    shell(root, script)
    with pytest.raises(GuardError, match=said):
        await capture_baseline(root)


@pytest.mark.parametrize("verdict", ["committed", "skip-commit", "panic-preserved"])
async def test_these_verdicts_keep_the_tree(root, verdict):
    async def work(repo, baseline):
        (repo / "a").write_text("new\n")
        return {"verdict": verdict, "saw": baseline}

    head = await capture_baseline(root)
    assert await with_self_mod_guard(work, root) == {"verdict": verdict, "saw": head, "baseline": head}
    assert (root / "a").read_text() == "new\n" and saved_states(root) == []


@pytest.mark.parametrize("verdict", ["rolledback", None])
async def test_another_verdict_is_an_error_and_changes_nothing(root, verdict):
    with pytest.raises(GuardError, match="verdict"):
        await with_self_mod_guard(doing("echo new > a", verdict), root)
    assert (root / "a").read_text() == "new\n"


async def test_an_exception_rolls_back_and_goes_on(root):
    async def work(repo, baseline):
        await run_gate(Gate("test", "echo x > a; touch junk; false", cwd=repo))

    start = picture(root)
    with pytest.raises(GateError):
        await with_self_mod_guard(work, root)
    assert picture(root) == start


async def test_cancelling_again_and_again_still_rolls_back(root):
    working = asyncio.Event()

    async def work(repo, baseline):
        shell(repo, "echo x > a; git commit -qam x")
        working.set()
        await asyncio.sleep(60)

    start = picture(root)
    task = asyncio.create_task(with_self_mod_guard(work, root))
    await working.wait()
    while task.cancel():
        await asyncio.sleep(0.005)
    assert task.cancelled() and picture(root) == start


async def test_without_clean_new_files_stay(root):
    await rolled_back(root, "echo x > a; mkdir new; touch new/n; rm b; mkdir b; touch b/in", clean=False)
    assert shell(root, "git status --porcelain") == "?? new/\n"


async def test_an_explicit_baseline_is_resolved_at_the_start(root):
    start = picture(root)
    result = await with_self_mod_guard(
        doing("echo x > a; git commit -qam x", "rolled-back"), root, baseline="main"
    )
    assert picture(root) == start and result["baseline"] == await capture_baseline(root)


async def test_an_explicit_baseline_is_checked_and_does_not_skip_the_clean_check(root):
    work = doing("touch ran", "committed")
    with pytest.raises(GuardError, match="'--hard' is no commit"):
        await with_self_mod_guard(work, root, baseline="--hard")
    shell(root, "echo mine > a")
    with pytest.raises(GuardError, match="uncommitted"):
        await with_self_mod_guard(work, root, baseline="HEAD")
    assert not (root / "ran").exists()


async def test_an_older_baseline_is_where_the_rollback_goes(root):
    shell(root, "echo mine > b")
    at_baseline = picture(root)
    shell(root, "echo two > a; touch second; git add a second; git commit -qm second")
    left = await rolled_back(root, "echo x > b; touch junk", baseline="HEAD~")
    assert picture(root) == at_baseline
    await undone(root)
    assert picture(root) == left


async def test_an_older_baseline_does_not_overwrite_an_ignored_file(root):
    shell(root, "echo old > .env; git add -f .env; git commit -qm x; git rm -q .env; git commit -qm y")
    shell(root, "echo mine > .env")
    with pytest.raises(GuardError, match=r"\.env is in the way"):
        await rolled_back(root, "touch junk", baseline="HEAD~")
    assert (root / ".env").read_text() == "mine\n" and not (root / "junk").exists()


async def test_a_dry_run_resets_nothing(root, monkeypatch):
    monkeypatch.setenv("FLOWCAST_DRY_RUN", "1")
    left = await rolled_back(root, "echo x > a; touch new")
    assert picture(root) == left


async def test_a_second_guard_is_refused_whatever_its_state_folder(root, monkeypatch, tmp_path):
    async def work(repo, baseline):
        monkeypatch.setenv("LIDAR_HARNESS_HOME", str(tmp_path / "other"))
        await with_self_mod_guard(doing("touch ran", "committed"), repo / "src")

    with pytest.raises(GuardError, match="another guard"):
        await with_self_mod_guard(work, root)
    assert not (root / "src/ran").exists()


async def test_saved_states_may_not_live_in_the_tree(root, monkeypatch):
    monkeypatch.setenv("LIDAR_HARNESS_HOME", str(root / "state"))
    with pytest.raises(GuardError, match="LIDAR_HARNESS_HOME"):
        await rolled_back(root, "true")


@pytest.mark.parametrize("cap", ["MAX_FILE_BYTES", "MAX_STATE_BYTES"])
async def test_what_cannot_be_saved_is_not_deleted(root, monkeypatch, cap):
    monkeypatch.setattr(store, cap, 100_000)
    big = "head -c 200000 /dev/urandom"
    shell(root, f"{big} > untouched; {big} > edited")
    with pytest.raises(GuardError, match="big: it is too large") as caught:
        await rolled_back(root, f"{big} > big; mkfifo pipe; echo x >> edited; echo x > a; touch junk")
    assert caught.value.remaining == ["big", "edited", "pipe"]
    assert shell(root, "git status --porcelain") == "?? big\n?? edited\n?? untouched\n"


async def test_a_repository_that_cannot_be_saved_whole_stays_whole(root, monkeypatch):
    monkeypatch.setattr(store, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(GuardError, match=r"lib/\.git: not all"):
        await rolled_back(
            root,
            "git init -q lib; cd lib; head -c 200000 /dev/urandom > f; git add f; git commit -qm f; rm f",
        )
    assert shell(root / "lib", "git fsck 2>&1; git log --format=%s") == "f\n"


async def test_a_file_that_was_in_the_way_is_restored_by_the_next_run(root, monkeypatch):
    monkeypatch.setattr(store, "MAX_FILE_BYTES", 100_000)
    shell(root, "echo mine > a")
    with pytest.raises(GuardError, match="not complete"):
        await rolled_back(root, "head -c 200000 /dev/urandom > a")
    with pytest.raises(GuardError, match="still not complete"):
        await rolled_back(root, "true")
    (root / "a").unlink()
    await rolled_back(root, "true")
    assert (root / "a").read_text() == "mine\n"


@pytest.mark.parametrize(("cap", "limit"), [("MAX_SAVED_STATES", 2), ("MAX_STORE_BYTES", 1_500_000)])
async def test_at_the_cap_only_a_state_whose_work_is_saved_again_goes(root, monkeypatch, caplog, cap, limit):
    monkeypatch.setattr(store, cap, limit)
    left = [
        await rolled_back(root, f"yes {word} | head -c 1000000 > try") for word in ("a", "b", "b", "c", "b")
    ]
    assert "guard --clear" in caplog.text
    oldest, *others = saved_states(root)
    assert len(others) == 2
    await undone(root, oldest.id)
    assert picture(root) == left[0]


async def test_a_newer_or_damaged_store_is_left_alone(root):
    await rolled_back(root, "echo agent > a")
    path = f"{guard_folder(str(root))}/saved.sqlite3"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("UPDATE chunks SET data = ? WHERE data = ?", (b"rotten", b"agent\n"))
        with pytest.raises(GuardError, match="a: its saved copy is damaged"):
            await undone(root)
        assert (root / "a").read_text() == "one\n"
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(GuardError, match="newer"):
        await rolled_back(root, "touch ran")
    assert not (root / "ran").exists()


async def test_nothing_is_removed_when_the_disk_is_full(root, monkeypatch):
    def work(repo, baseline):
        shell(repo, "head -c 3000000 /dev/urandom > new; echo x > a")
        return {"verdict": "rolled-back"}

    def small(*args, **options):
        db = connect(*args, **options)
        db.execute("PRAGMA max_page_count = 200")
        return db

    start, connect = picture(root), sqlite3.connect
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", small)
        with pytest.raises(GuardError, match="full"):
            await with_self_mod_guard(work, root)
    assert (root / "new").exists() and (root / "a").read_text() == "x\n"
    await undone(root)
    assert picture(root) == start


WORK = "echo x > a; echo x > b; rm -r src; touch j1 j2; git checkout -qb new; git add -A; git commit -qm x"
KILLED_IN_ROLLBACK = f"""
import asyncio, os, signal, subprocess, sys
from lidar_engine.gates import with_self_mod_guard

def work(repo, baseline):
    subprocess.run({WORK!r}, shell=True, check=True)
    steps = iter(range(int(sys.argv[1]) if sys.argv[1].isdigit() else 1000))
    def watch(event, args):
        writes = event in ("os.rename", "os.remove") and os.getcwd() in str(args[0])
        if (writes and next(steps, None) is None) or (event == "subprocess.Popen" and sys.argv[1] in args[1]):
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(watch)
    return {{"verdict": "rolled-back"}}

asyncio.run(with_self_mod_guard(work, ".", require_clean=False))
"""


def kill_in_rollback(root, steps):
    done = subprocess.run([sys.executable, "-c", KILLED_IN_ROLLBACK, str(steps)], cwd=root)
    assert done.returncode == -9


@pytest.mark.parametrize("steps", [0, 4, 9, "update-ref"])
async def test_the_next_run_finishes_a_rollback_that_was_killed(root, steps, caplog):
    shell(root, "echo staged > a; git add a; echo mine > a")
    start = picture(root)
    kill_in_rollback(root, steps)
    assert picture(root) != start
    await with_self_mod_guard(doing("true", "skip-commit"), root, require_clean=False)
    assert "rollback here was interrupted" in caplog.text
    assert picture(root) == start
    await undone(root)
    assert shell(root, "git status --porcelain --branch; git log -1 --format=%s; cat a") == "## new\nx\nx\n"


async def test_finishing_a_killed_rollback_spares_what_the_user_did_since(root):
    kill_in_rollback(root, 0)
    shell(root, "echo later > b; echo later > notes")
    await with_self_mod_guard(doing("true", "skip-commit"), root, require_clean=False)
    assert shell(root, "git status --porcelain; cat b") == " M b\n?? notes\nlater\n"


async def test_a_killed_rollback_is_not_finished_over_a_later_commit(root):
    kill_in_rollback(root, 0)
    shell(root, "git commit -qm later --allow-empty")
    later = files_of(root)
    with pytest.raises(GuardError, match="interrupted"):
        await rolled_back(root, "true")
    assert files_of(root) == later
