"""Sessions on disk."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lidar_engine.core.model import Diagnostic, Mark, SavedTree, Silenced
from lidar_engine.core.notices import BaselineLost, MoreNotRun, Worded
from lidar_engine.delta.evidence import FileReport
from lidar_engine.delta.mentions import Mention, Topic
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.session import News, Session
from lidar_engine.delta.tracks import EarlyError, FileErrors, Track, Tracked
from lidar_watcher.daemon.sessions.store import FORMAT, SessionStore

DETAILED = Diagnostic("a.ts", 1, 2, "X", "Odd.", "error", True, True, True, True, "b.ts:3", 4, True)


def full_session():
    """Every field differs from its default."""
    found = Diagnostic("caf\udce9/错.ts", 2, 3, "TS1", "wrong", "warning", is_first_stage=True)
    error = Tracked(7, "tsc", found, "one\ntwo\n", "open", "edit", frozenset({"", "sub"}), (("lib.ts", 5),))
    hidden = replace(error, id=8, diagnostic=replace(found, file="b.ts"), standing="baseline", hidden=True)
    records = {
        found.file: FileErrors((error,), FileReport(error.text, (found,))),
        "b.ts": FileErrors((hidden,), None),
    }
    mark = Mark("a" * 40, 3, "b" * 40)
    return Session(
        *(1, mark, replace(mark, reflog_length=4), True, False, True, ("tsc",), (None, ("eslint .",))),
        tracks={
            "tsc": Track(
                "tsc", records, True, 6, mark, 11, 12, {"tsconfig.json": "{}"}, {"c.ts": "", "d.ts": None}
            )
        },
        suspended=(replace(error, id=9),),
        silenced=(Silenced(found, "a.ts", 1, "@ts-ignore", 4),),
        news=News(1, 2, 3, True, (Worded("noticed"),)),
        rounds=5,
        next_id=10,
        turn=Turn(
            *(2, True, 3, {"a.ts": 4}, {"": 5}, ((6, 7),), 0),
            *(
                frozenset({Mention(Topic.PROBLEM, "said")}),
                ((7, 8),),
                frozenset({Mention(Topic.REVIEW_FINDING, "key")}),
            ),
        ),
    )


def reopened(path, session_id="id"):
    with closing(SessionStore(path)) as store:
        return store.load(session_id)


def test_each_save_opens_whole(tmp_path):
    whole = full_session()
    fewer = replace(whole, tracks={"tsc": replace(whole.tracks["tsc"], files={})})
    with closing(SessionStore(tmp_path / "s")) as store:
        begun = replace(whole, start=SavedTree("a" * 40, {"caf\udce9.ts": "gone"}))
        for session in (
            whole,
            begun,
            replace(whole, turn=Turn(background=8, subagents={"helper": Turn(3, has_stopped=True)})),
            replace(whole, suspended=(replace(whole.suspended[0], diagnostic=DETAILED, tolerated=15),)),
            replace(
                whole, news=News(notices=(BaselineLost(), MoreNotRun(("a", "b")))), first_commit="b" * 40
            ),
            replace(whole, early=(EarlyError(whole.suspended[0], 11),), withdrawn=whole.suspended),
            replace(
                whole, turn=Turn(is_review_overdue=True).with_said_in_session(Mention(Topic.NOTICE, "a", "b"))
            ),
            fewer,
            whole,
            replace(whole, rounds=9),
            replace(whole, tracks={}),
            whole,
        ):
            store.save("id", session)
            assert reopened(tmp_path / "s") == session


def test_a_store_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "s")) as database:
        database.executescript(Path(__file__).with_name("store-format-1.sql").read_text())
    assert reopened(tmp_path / "s") == replace(full_session(), first_commit=full_session().began_mark.head)


def test_a_newer_store_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "s")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = (tmp_path / "s").read_bytes()
    with closing(SessionStore(tmp_path / "s")) as store:
        store.save("id", full_session())
        store.prune()
        assert "newer" in store.problem
    assert (tmp_path / "s").read_bytes() == before


def test_a_full_disk_keeps_the_last_state_and_the_next_save_catches_up(tmp_path):
    first = full_session()
    large = replace(
        first.suspended[0], diagnostic=replace(first.suspended[0].diagnostic, message="x" * 100_000)
    )
    second = replace(first, suspended=(large,), rounds=6)
    with closing(SessionStore(tmp_path / "s")) as store:
        store.save("id", first)
        store._database.execute("PRAGMA max_page_count = 1")
        store.save("id", second)
        assert "full" in store.problem and not store.was_lost
        assert reopened(tmp_path / "s") == first
        store._database.execute("PRAGMA max_page_count = 100000")
        store.save("id", replace(second, rounds=7))
        assert not store.problem
    assert reopened(tmp_path / "s") == replace(second, rounds=7)


def test_a_damaged_row_sets_the_store_aside(tmp_path):
    with closing(SessionStore(tmp_path / "s")) as store:
        store.save("id", full_session())
    with closing(sqlite3.connect(tmp_path / "s")) as database, database:
        database.execute("UPDATE texts SET packed = x'00'")
    with closing(SessionStore(tmp_path / "s")) as store:
        assert store.load("id") is None and store.was_lost
    assert (tmp_path / "s.corrupt").exists()


def test_sessions_last_thirty_days(tmp_path, monkeypatch):
    now = time.time()
    with closing(SessionStore(tmp_path / "s")) as store:
        for name, days in (("old", 31), ("recent", 29)):
            monkeypatch.setattr(time, "time", lambda days=days: now - days * 86400)
            store.save(name, full_session())
            store.unload(name)
        monkeypatch.undo()
        store.prune()
        assert (store.load("old"), store.load("recent")) == (None, full_session())
