"""What is saved of a tree, and how the state to go to is worked out. No I/O."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from lidar_engine.core.paths import is_within
from lidar_engine.git.ignored import IgnoreRules
from lidar_engine.git.repository import RefState, Repository, is_own_ref

V = TypeVar("V")
Kind = Literal["file", "link", "folder", "unsaved"]


@dataclass(frozen=True, slots=True)
class PathState:
    """Equal entries mean the same; only git's index can do so with other bytes."""

    kind: Kind
    mode: int
    # A file's key in the store, a link's target, or why it is unsaved.
    content: str = field(compare=False)
    meaning: str
    # Inode, size and mtime: enough to know the very same file again, also under another name.
    identity: tuple[int, int, int] = field(compare=False)
    # User and group.
    owner: tuple[int, int] = field(compare=False)


@dataclass
class Scope:
    """Which paths count. Fixed at the start, so that no later edit can expose an ignored file."""

    # By each repository's folder: "" for the top one, "a/b/" for one inside it.
    rules: dict[str, IgnoreRules] = field(default_factory=dict)
    # Those whose git folder is not simply saved as files.
    repositories: dict[str, Repository] = field(default_factory=dict)
    # Tracked paths that were not on disk.
    absent: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class State:
    # Paths are relative to the top of the tree, but git's own files have absolute ones.
    files: dict[str, PathState]
    # A repository that git could not read is left out.
    ref_states: dict[str, RefState]
    # Store keys of the packs that hold the objects behind each RefState.
    packs: dict[str, list[str]]

    def keys_in_store(self) -> Iterator[str]:
        yield from (entry.content for entry in self.files.values() if entry.kind == "file")
        yield from (key for keys in self.packs.values() for key in keys)


@dataclass(frozen=True)
class Move:
    """One change that we made, or mean to make. Taking it back is a move too."""

    # "start" is no move yet: `before` is the tree as a running guard found it, `after` its ignored files.
    kind: Literal["start", "rollback", "undo", "killed"]
    scope: Scope
    before: State
    after: State

    @property
    def paths(self) -> set[str]:
        return differing(self.before.files, self.after.files)

    @property
    def is_empty(self) -> bool:
        return not self.paths and not differing_refs(self.before, self.after)

    def trimmed(self) -> "Move":
        """With only the paths that differ, and their folders."""
        kept = with_folders(self.paths)
        before, after = (
            replace(state, files={path: entry for path, entry in state.files.items() if path in kept})
            for state in (self.before, self.after)
        )
        return replace(self, before=before, after=after)


def relocated(move: Move, places: Sequence[tuple[str, str]]) -> Move:
    """The same move in a project that has itself been moved. The first (old, new) folder that fits counts."""

    def place(path: str) -> str:
        return next((new + path[len(old) :] for old, new in places if is_within(path, old)), path)

    repositories = {
        prefix: replace(each, git_folder=place(each.git_folder), common_folder=place(each.common_folder))
        for prefix, each in move.scope.repositories.items()
    }
    before, after = (
        replace(state, files={place(path): entry for path, entry in state.files.items()})
        for state in (move.before, move.after)
    )
    return Move(move.kind, replace(move.scope, repositories=repositories), before, after)


def folders_of(path: str) -> Iterator[str]:
    """Innermost first."""
    while (path := posixpath.dirname(path)) not in ("", "/"):
        yield path


def with_folders(paths: Iterable[str]) -> set[str]:
    found = set(paths)
    parents = {posixpath.dirname(path) for path in found} - {""}
    return found | parents | {folder for parent in parents for folder in folders_of(parent)}


def differing(one: Mapping[str, V], other: Mapping[str, V]) -> set[str]:
    return {key for key in one.keys() | other.keys() if one.get(key) != other.get(key)}


def differing_refs(one: State, other: State) -> set[tuple[str, str]]:
    """(repository, ref) pairs. The ref is "" where only one state has the repository."""
    found = {(prefix, "") for prefix in one.ref_states.keys() ^ other.ref_states.keys()}
    for prefix in one.ref_states.keys() & other.ref_states.keys():
        first, second = one.ref_states[prefix], other.ref_states[prefix]
        found |= {(prefix, name) for name in differing(first.refs, second.refs)}
        if first.stash != second.stash:
            found.add((prefix, "refs/stash"))
    return found


def rolled_back(
    scope: Scope, start: State, left: State, spared: Iterable[str] = (), *, keep_new_refs: bool = False
) -> State:
    """`start`, plus the `spared` paths of `left` and what other work trees did meanwhile."""
    files = start.files | {path: left.files[path] for path in spared}
    ref_states = dict(start.ref_states)
    for prefix in start.ref_states.keys() & left.ref_states.keys():
        was, now = start.ref_states[prefix], left.ref_states[prefix]
        theirs = set(now.elsewhere)
        stash = was.stash
        if scope.repositories[prefix].shared:
            # There is no telling who made or moved a shared ref that this tree does not stand on.
            theirs |= {name for name in now.refs if not is_own_ref(name) and name != now.branch}
            stash = was.stash | now.stash
        if keep_new_refs:
            theirs |= now.refs.keys() - was.refs.keys()
            stash = was.stash | now.stash
        kept = {name: now.refs[name] for name in theirs if name in now.refs and name != was.branch}
        ref_states[prefix] = RefState(was.refs | kept, stash, now.elsewhere)
    return State(_coherent(files, start.files, left.files), ref_states, start.packs)


def replayed(present: State, old: State, new: State, *, overwrite: bool) -> State:
    """`present`, with the changes that lead from `old` to `new`.

    Without `overwrite`, whatever someone has changed since `old` stays as it is.
    """
    files = _overlay(present.files, old.files, new.files, overwrite)
    ref_states = dict(present.ref_states)
    for prefix in present.ref_states.keys() & new.ref_states.keys():
        now, then = present.ref_states[prefix], new.ref_states[prefix]
        was = old.ref_states.get(prefix, now)
        refs = _overlay(now.refs, was.refs, then.refs, overwrite)
        stash = (
            now.stash if was.stash == then.stash else _overlay(now.stash, was.stash, then.stash, overwrite)
        )
        ref_states[prefix] = RefState(refs, stash, now.elsewhere)
    brought = {path: files[path] for path in files if files[path] != present.files.get(path)}
    for folder in with_folders(brought) - brought.keys():
        fits = folder in files and files[folder].kind == "folder"
        if not fits and folder in new.files and (overwrite or folder not in files):
            files[folder] = new.files[folder]
    return State(_coherent(files, files if overwrite else {}, present.files), ref_states, new.packs)


def _overlay(
    present: Mapping[str, V], old: Mapping[str, V], new: Mapping[str, V], overwrite: bool
) -> dict[str, V]:
    result = {}
    for key in {**new, **present}:
        changes = old.get(key) != new.get(key) and (overwrite or present.get(key) in (old.get(key), None))
        if (value := (new if changes else present).get(key)) is not None:
            result[key] = value
    return result


def _coherent(
    files: Mapping[str, PathState], winning: Mapping[str, PathState], present: Mapping[str, PathState]
) -> dict[str, PathState]:
    """A tree that can exist. A file in `winning` displaces a folder's content; others give way to it."""
    result = dict(files)
    # A split index, ours or a later one, may lean on any of these.
    result |= {path: entry for path, entry in present.items() if "/sharedindex." in path and path[0] == "/"}
    for folder in sorted({folder for path in result for folder in folders_of(path)}):
        missing = folder not in result or (result[folder].kind != "folder" and folder not in winning)
        if missing and folder in present:
            result[folder] = present[folder]
    blocked = {path for path, entry in result.items() if entry.kind != "folder"}
    return {path: entry for path, entry in result.items() if blocked.isdisjoint(folders_of(path))}
