"""Saved states, in one SQLite file outside the tree. Nothing counts as saved before `commit`."""

import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, BinaryIO

from lidar_engine.gates.model import GuardError
from lidar_engine.gates.rollback.state import Move, PathState, Scope, State, relocated
from lidar_engine.git.ignored import IgnoreRules
from lidar_engine.git.repository import RefState, Repository

FORMAT_VERSION = 1
MAX_SAVED_STATES = 10
MAX_FILE_BYTES = 512 * 2**20
# Of content that the store does not have yet.
MAX_STATE_BYTES = 2 * 2**30
MAX_STORE_BYTES = 4 * 2**30
_CHUNK_BYTES = 4 * 2**20
_BYTES_FOR_A_ROW = 512
# Held while the command runs, so that a rollback can work on a disk that the command has filled.
_RESERVE_BYTES = 8 * 2**20
# Of the disk's free space. The rest is for the record, SQLite's journal and the files to restore.
_SHARE_OF_DISK = 0.6

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE chunks (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE moves (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, finished INTEGER NOT NULL, body BLOB NOT NULL
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class StoredMove:
    id: int
    time: float
    finished: bool
    move: Move


class Store:
    """A file's key is the digests of its chunks, so equal content is kept once."""

    def __init__(self, path: str) -> None:
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._path = path
        self._room = MAX_STATE_BYTES
        # Whether it is the disk that limits this state.
        self.is_cramped = False
        try:
            version = self._run("PRAGMA user_version")[0][0]
            if version > FORMAT_VERSION:
                raise GuardError(f"{path} was written by a newer lidar-harness; upgrade this one")
            if not version:
                with self._transaction():
                    self._db.executescript(_SCHEMA)
            # Or else deleting a chunk would first copy it to the journal, and overwrite it.
            self._run("PRAGMA secure_delete = OFF")
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self.release_room()
        self._db.close()

    def reserve_room(self) -> None:
        with contextlib.suppress(OSError), open(f"{self._path}-reserve", "wb") as file:
            # Random, so that a file system can't compress it away.
            file.write(os.urandom(min(_RESERVE_BYTES, shutil.disk_usage(self._path).free // 4)))

    def release_room(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(f"{self._path}-reserve")

    def begin_state(self, most: int | None = None, share: float = _SHARE_OF_DISK) -> None:
        """Content that the disk has no room for is refused beforehand: a failed write would undo all."""
        most = MAX_STATE_BYTES if most is None else most
        try:
            self._room = min(most, int(shutil.disk_usage(self._path).free * share))
        except OSError:
            self._room = most
        self.is_cramped = self._room < most

    def move_to(self, places: Sequence[str]) -> None:
        """Notes the project's git folders and top. If they have moved, the saved states follow."""
        with self._transaction():
            self._run("CREATE TABLE IF NOT EXISTS places (list TEXT NOT NULL)")
            known = [json.loads(row[0]) for row in self._run("SELECT list FROM places")]
            if known != [list(places)]:
                for record in self.records() if known else ():
                    moved = relocated(record.move, list(zip(known[0], places, strict=True)))
                    self._run("UPDATE moves SET body = ? WHERE id = ?", (_encode(moved), record.id))
                self._run("DELETE FROM places")
                self._run("INSERT INTO places VALUES (?)", (json.dumps(places),))

    def put(self, source: BinaryIO, size: int) -> str | None:
        """The content's key; None if it is over a cap."""
        digests: list[str] = []
        added: list[str] = []
        taken, room = 0, self._room
        while max(size, taken) <= MAX_FILE_BYTES:
            # Asking for a whole chunk would allocate one for every small file.
            data = source.read(min(_CHUNK_BYTES, max(size - taken, 0) + 4096))
            if not data:
                self._room = room
                return " ".join(digests)
            taken += len(data)
            digests.append(hashlib.sha256(data).hexdigest())
            if not self._run("SELECT 1 FROM chunks WHERE digest = ?", digests[-1:]):
                if (room := room - len(data) - _BYTES_FOR_A_ROW * self.is_cramped) < 0:
                    break
                added.append(digests[-1])
                self._run("INSERT INTO chunks VALUES (?, ?)", (digests[-1], data))
        for digest in added:
            self._run("DELETE FROM chunks WHERE digest = ?", (digest,))
        return None

    def sizes(self) -> dict[int, int]:
        """Each record's bytes. Content that several share counts for each."""
        sizes = self._chunk_sizes()
        return {each.id: sum(sizes.get(chunk, 0) for chunk in _chunks(each.move)) for each in self.records()}

    def get(self, key: str) -> Iterator[bytes]:
        for digest in key.split():
            rows = self._run("SELECT data FROM chunks WHERE digest = ?", (digest,))
            if not rows or hashlib.sha256(rows[0][0]).hexdigest() != digest:
                raise OSError("its saved copy is damaged")
            yield rows[0][0]

    def records(self) -> list[StoredMove]:
        """Oldest first."""
        rows = self._run("SELECT id, time, finished, body FROM moves ORDER BY id")
        return [StoredMove(number, at, bool(finished), _decode(body)) for number, at, finished, body in rows]

    def commit(self, move: Move, *, number: int | None = None, finished: bool = False) -> int:
        """Makes `move`, and all content put so far, durable. `number` replaces that record."""
        row = (number, time.time(), finished, _encode(move))
        with self._transaction():
            self._run("INSERT OR REPLACE INTO moves VALUES (?, ?, ?, ?)", row)
            return int(self._run("SELECT last_insert_rowid()")[0][0])

    def finish(self, number: int) -> None:
        with self._transaction():
            self._run("UPDATE moves SET finished = 1 WHERE id = ?", (number,))

    def drop(self, number: int) -> None:
        with self._transaction():
            self._run("DELETE FROM moves WHERE id = ?", (number,))

    def prune(self) -> None:
        """Drops the oldest states beyond the caps, but only those whose work a newer one holds too."""
        sizes = self._chunk_sizes()
        needed: set[str] = set()
        kept = 0
        with self._transaction():
            for record in reversed(self.records()):
                with_it = needed | _chunks(record.move)
                size = sum(sizes.get(digest, 0) for digest in with_it)
                is_beyond_caps = kept >= MAX_SAVED_STATES or size > MAX_STORE_BYTES
                if kept and record.finished and is_beyond_caps and _work_in(record.move) <= needed:
                    self._run("DELETE FROM moves WHERE id = ?", (record.id,))
                else:
                    needed, kept = with_it, kept + (record.move.kind != "start")
            for digest in sizes.keys() - needed:
                self._run("DELETE FROM chunks WHERE digest = ?", (digest,))

    def is_over_caps(self) -> bool:
        count = self._run("SELECT count(*) FROM moves WHERE finished")[0][0]
        return bool(count > MAX_SAVED_STATES or os.path.getsize(self._path) > MAX_STORE_BYTES)

    def _chunk_sizes(self) -> dict[str, int]:
        return dict(self._run("SELECT digest, length(data) FROM chunks"))

    def _run(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        try:
            return self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._db:
                yield
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    def _unusable(self, error: sqlite3.Error) -> GuardError:
        return GuardError(f"{self._path} can't be used ({error}); what is not saved is not removed")


def _chunks(move: Move) -> set[str]:
    keys = (*move.before.keys_in_store(), *move.after.keys_in_store())
    return {digest for key in keys for digest in key.split()}


def _work_in(move: Move) -> set[str]:
    """The chunks of what the move took out of the tree."""
    taken = set(move.before.keys_in_store()) - set(move.after.keys_in_store())
    return {digest for key in taken for digest in key.split()}


def _encode(move: Move) -> bytes:
    def plain(state: State) -> dict[str, Any]:
        files = {
            path: (e.kind, e.mode, e.content, e.meaning, e.identity, e.owner)
            for path, e in state.files.items()
        }
        ref_states = {prefix: asdict(ref_state) for prefix, ref_state in state.ref_states.items()}
        return {"files": files, "standings": ref_states, "packs": state.packs}

    states = {"before": plain(move.before), "after": plain(move.after)}
    # As ASCII, JSON keeps the surrogates that stand for a name's non-UTF-8 bytes.
    return zlib.compress(json.dumps({"kind": move.kind, "scope": asdict(move.scope), **states}).encode(), 1)


def _decode(body: bytes) -> Move:
    def state(plain: dict[str, Any]) -> State:
        files = {
            path: PathState(kind, mode, content, meaning, tuple(identity), tuple(owner))
            for path, (kind, mode, content, meaning, identity, owner) in plain["files"].items()
        }
        ref_states = {prefix: RefState(**fields) for prefix, fields in plain["standings"].items()}
        return State(files, ref_states, plain["packs"])

    document = json.loads(zlib.decompress(body))
    scope = Scope(
        {prefix: IgnoreRules(**fields) for prefix, fields in document["scope"]["rules"].items()},
        {prefix: Repository(**fields) for prefix, fields in document["scope"]["repositories"].items()},
        document["scope"]["absent"],
    )
    return Move(document["kind"], scope, state(document["before"]), state(document["after"]))
