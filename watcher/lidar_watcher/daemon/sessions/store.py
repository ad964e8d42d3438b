"""Sessions in SQLite. A save is one transaction, so a kill at any moment leaves the state before or after."""

import json
import logging
import os
import sqlite3
import time
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from lidar_engine.core.stamps import digest_of
from lidar_engine.core.whereabouts import KEPT_DAYS
from lidar_engine.delta.session import Session
from lidar_watcher.daemon.sessions import codec

FORMAT = 1

_log = logging.getLogger(__name__)
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, used REAL NOT NULL, head TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS parts (
    session TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, texts TEXT NOT NULL,
    PRIMARY KEY (session, key)
);
CREATE TABLE IF NOT EXISTS texts (digest TEXT PRIMARY KEY, packed BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_DAMAGE = (sqlite3.DatabaseError, ValueError, TypeError, LookupError, zlib.error)


class SessionStore:
    """The stored sessions. No method raises: without a usable file, `problem` says so."""

    def __init__(self, path: Path) -> None:
        self.problem = ""
        self.was_lost = False
        self._path = path
        self._database: sqlite3.Connection | None = None
        self._is_newer = False
        # What the file holds of each session in use, so that a save writes only the difference.
        self._saved: dict[str, Session] = {}
        self._open()

    def load(self, session_id: str) -> Session | None:
        if self._database is None:
            return None
        try:
            session = _read(self._database, ascii(session_id))
        except _DAMAGE as error:
            self._recover(error)
            return None
        if session is not None:
            self._saved[session_id] = session
        return session

    def save(self, session_id: str, session: Session) -> None:
        if self._database is None and not self._is_newer:
            self._open()
        if self._database is None:
            return
        try:
            with self._database:
                _write(self._database, ascii(session_id), session, self._saved.get(session_id))
        except sqlite3.DatabaseError as error:
            self._recover(error)
        else:
            self._saved[session_id] = session
            self.problem = ""

    def unload(self, session_id: str) -> None:
        """Notes that the session was in use until now."""
        if (session := self._saved.get(session_id)) is not None:
            self.save(session_id, session)
        self._saved.pop(session_id, None)

    def prune(self) -> None:
        if self._database is None:
            return
        try:
            with self._database as database:
                in_use = json.dumps(list(map(ascii, self._saved)))
                database.execute(
                    "DELETE FROM sessions WHERE used < ? AND id NOT IN (SELECT value FROM json_each(?))",
                    (time.time() - KEPT_DAYS * 86400, in_use),
                )
                database.execute("DELETE FROM parts WHERE session NOT IN (SELECT id FROM sessions)")
                database.execute(
                    "DELETE FROM texts WHERE digest NOT IN (SELECT t.value FROM parts, json_each(texts) t)"
                )
        except sqlite3.DatabaseError as error:
            self._recover(error)

    def close(self) -> None:
        database, self._database = self._database, None
        if database is not None:
            with suppress(sqlite3.Error):
                database.close()

    def _open(self, *, again: bool = False) -> None:
        try:
            database = self._database = sqlite3.connect(self._path, timeout=2)
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                self.close()
                self._is_newer = True
                self.problem = (
                    "A newer lidar-harness wrote the stored sessions; until you upgrade, none is kept."
                )
                return
            if database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("it fails SQLite's own check")
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            self.close()
            self._recover(error, may_replace=not again)

    def _recover(self, error: Exception, *, may_replace: bool = True) -> None:
        _log.warning("session store: %s", error)
        if not may_replace or _is_passing(error):
            self.problem = f"Sessions can't be saved ({error}); they last only as long as the daemon."
            return
        self.close()
        for ending in ("", "-wal", "-shm"):
            with suppress(OSError):
                os.replace(f"{self._path}{ending}", f"{self._path}.corrupt{ending}")
        self.was_lost = True
        self._saved.clear()
        self._open(again=True)


def _is_passing(error: Exception) -> bool:
    """A full, locked or read-only disk is no damage: the file is good, and the next save tries again."""
    # SQLite has only its general code for a missing table or column.
    is_wrong_schema = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    return isinstance(error, sqlite3.OperationalError) and not is_wrong_schema


def _read(database: sqlite3.Connection, session_id: str) -> Session | None:
    head = database.execute("SELECT head FROM sessions WHERE id = ?", (session_id,)).fetchone()
    if head is None:
        return None

    @cache
    def text_of(digest: str) -> str:
        (packed,) = database.execute("SELECT packed FROM texts WHERE digest = ?", (digest,)).fetchone()
        return zlib.decompress(packed).decode()

    rows = database.execute("SELECT key, value FROM parts WHERE session = ?", (session_id,)).fetchall()
    parts = {}
    for key, value in rows:
        parts[tuple(json.loads(key))] = json.loads(value)
    return codec.decode(json.loads(head[0]), parts, text_of)


def _write(database: sqlite3.Connection, session_id: str, session: Session, saved: Session | None) -> None:
    head = json.dumps(codec.encode_head(session))
    database.execute("REPLACE INTO sessions VALUES (?, ?, ?)", (session_id, time.time(), head))
    if saved is None:
        database.execute("DELETE FROM parts WHERE session = ?", (session_id,))
        before = {}
    else:
        before = codec.parts_of(saved, unless_in=session)
    after = codec.parts_of(session, unless_in=saved)
    for key in before.keys() - after.keys():
        database.execute("DELETE FROM parts WHERE session = ? AND key = ?", (session_id, json.dumps(key)))
    for key, value in after.items():
        if key not in before or before[key] is not value:
            _write_part(database, session_id, key, value)


def _write_part(database: sqlite3.Connection, session_id: str, key: codec.PartKey, value: object) -> None:
    digests: dict[str, str] = {}

    def name_text(text: str) -> str:
        if text not in digests:
            data = text.encode(errors="replace")
            digest = digests[text] = digest_of(data)
            if not database.execute("SELECT 1 FROM texts WHERE digest = ?", (digest,)).fetchone():
                database.execute("INSERT INTO texts VALUES (?, ?)", (digest, zlib.compress(data, 1)))
        return digests[text]

    encoded = json.dumps(codec.encode_part(key[1], value, name_text))
    row = (session_id, json.dumps(key), encoded, json.dumps(list(digests.values())))
    database.execute("REPLACE INTO parts VALUES (?, ?, ?, ?)", row)
