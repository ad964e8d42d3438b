"""When TypeScript 7's API may stand in for its command. Any fault leaves the work to the command."""

import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import ClassVar

from lidar_engine.checking.fast_path import FastPath
from lidar_engine.core.stamps import stamp
from lidar_engine.process import Child, ProcessError
from lidar_engine.tools.typescript.analysis.doubts import Doubt, Verdict
from lidar_engine.tools.typescript.analysis.edits import Inference, ModuleEdit
from lidar_engine.tools.typescript.analysis.graph import UNNAMED_LINK
from lidar_engine.tools.typescript.api import RESOLUTION_MODES, ApiServer, Snapshot
from lidar_engine.tools.typescript.change import ProgramChange
from lidar_engine.tools.typescript.inferred_types import ReturnType
from lidar_engine.tools.typescript.known_errors import KnownErrors
from lidar_engine.tools.typescript.output import Printed
from lidar_engine.tools.typescript.program import Program, SourceText
from lidar_engine.tools.typescript.structure import Structure

_MOST_RUNNING = 3
# The version of a file that the server has read by itself.
_UNKNOWN = ""
# Errors that `--noEmit` takes back. The API has the config's options alone.
_ONLY_WITH_OUTPUT = frozenset({1216, 2396, 2399, 2400, 2401, 2402, 2441, 2529, 2725, 2818, 18027})
# The command says when code needs a global type that no library has (TS2318), and the API does not.
_NEEDS_A_LIBRARY = {
    "lib.es2015.d.ts": re.compile(""),
    "lib.es2018.d.ts": re.compile(r"\bfor\s+await\b|\basync\s*(?:function\s*)?\*"),
    "lib.esnext.disposable.d.ts": re.compile(r"\busing\s+(?:/[*/]|[\w$]+\s*(?:[=:/]|of\b))"),
}


class Declined(Exception):
    """The API is sound, but only the command can answer this."""


class ResidentNative:
    _running: ClassVar[list["ResidentNative"]] = []  # the one that was last used comes last

    def __init__(self, config: str, version: str) -> None:
        self._server = ApiServer(config, version)
        self._fast_path = FastPath("TypeScript's API", self.end)
        self._is_busy = False
        # The files of the server's latest snapshot, in their order.
        self.versions: dict[str, str] = {}
        self._has_dropped_files = False
        # How long the last twin took to load.
        self.twin_seconds = 0.0

    def pids(self) -> list[int]:
        return self._server.rpc.pids()

    @property
    def is_wanted(self) -> bool:
        """Whether it runs, or could without taking another's place."""
        return self in self._running or len(self._running) < _MOST_RUNNING

    def end(self) -> None:
        self._server.end()
        if self in self._running:
            self._running.remove(self)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A fault ends the block and the server, and is no failure of the run."""
        self._is_busy = True
        try:
            with self._fast_path.attempt(), suppress(Declined):
                yield
        finally:
            self._is_busy = False

    @property
    def can_resolve(self) -> bool:
        return self._server.can_resolve

    @property
    def can_reload(self) -> bool:
        return self._server.can_reload

    @property
    def skips_libraries(self) -> bool:
        """Whether the config is known to have `skipLibCheck`."""
        return bool(self._server.options.get("skipLibCheck"))

    async def announce(self, change: ProgramChange) -> None:
        """Tells a running server of a change. `bring_to` must follow before its answers count."""
        self._running.append(self._running.pop(self._running.index(self)))
        sources = change.sources | change.created
        stamps = {path: source.stamp for path, source in sources.items()}
        if change.moves_files:
            stamps = self._stamps_of_unchanged(change) | stamps | dict.fromkeys(change.deleted)
            snapshot = await self._server.reload()
        else:
            snapshot = await self._server.announce(change.sources)
        names = await self._file_names(snapshot)
        self._confirm_stamps(stamps)
        earlier, self.versions = self.versions, {}
        for name in names:
            self.versions[name] = sources[name].version if name in sources else earlier.get(name, _UNKNOWN)
        # The server keeps what it has read of the disk, and we watch only the present program's files.
        has_dropped = self._has_dropped_files or not earlier.keys() <= self.versions.keys()
        self._has_dropped_files = has_dropped and not change.moves_files

    def _stamps_of_unchanged(self, change: ProgramChange) -> dict[str, int | None]:
        try:
            return _stamps_if_on_disk(change.before, skipped=change.sources.keys() | change.deleted)
        except Declined:
            self.end()  # it has not been told of the change
            raise

    def holds(self, program: Program) -> bool:
        """Whether the server has this program's files, in their order and with their texts."""
        is_sound = bool(self.pids()) and not self._has_dropped_files
        return is_sound and list(self.versions.items()) == list(program.versions.items())

    async def bring_to(self, program: Program, launch: Callable[[], Child]) -> None:
        """Starts a new server, unless the running one holds this program."""
        if self.holds(program):
            return
        self.end()
        if not self._fast_path.is_usable:
            raise Declined
        stamps = _stamps_if_on_disk(program)
        idle = [each for each in self._running if not each._is_busy]
        if idle and not self.is_wanted:
            idle[0].end()
        self._running.append(self)
        self.versions, self._has_dropped_files = dict(program.versions), False
        names = await self._file_names(await self._server.load(launch))
        self._confirm_stamps(stamps)
        if names != list(program.versions):
            raise ProcessError("has other files than its command")

    async def resolve(self, path: str, specifier: str) -> tuple[tuple[str, ...], list[bytes]]:
        """Returns the files that an import leads to, as a trace names them, and the traces."""
        in_program = await self._snapshot.resolutions(path, specifier)
        traces = []
        for mode in in_program or RESOLUTION_MODES:
            on_disk, trace = await self._server.trace(path, specifier, mode)
            if on_disk != in_program.get(mode, ""):
                self.end()  # it may remember a file as missing
                raise Declined
            traces.append(trace)
        return tuple(in_program.values()) or ("",), traces

    async def targets_of(self, path: str, specifier: str) -> set[str]:
        return set((await self._snapshot.resolutions(path, specifier)).values())

    async def module_format(self, path: str) -> object:
        return await self._snapshot.module_format(path)

    async def settle(self) -> None:
        """The program that it follows has been checked."""
        await self._server.settle()

    async def prove(self, program: Program, by_command: KnownErrors) -> None:
        """Compares one file's errors with the command's. That also warms the server up."""
        path = min(program.sources, key=lambda each: (each not in by_command.types, program.size_of([each])))
        diagnostics = [each.diagnostic for each in by_command.types.get(path, ())]
        expected = {((each.line, each.column), each.message) for each in diagnostics}
        if {(each.at, each.message) for each in await self.errors("Semantic", program, path)} != expected:
            self._fast_path.retire()
            raise ProcessError(f"has other errors in {path} than its command")

    async def confirm_redirections(self, before: Structure, after: Structure) -> None:
        """Ends the server unless it agrees with the command on each import that now leads elsewhere."""
        for path, links in after.links.items():
            for specifier, targets in before.links.get(path, {}).items():
                now = set(links.get(specifier, targets))
                if specifier == UNNAMED_LINK or now == set(targets):
                    continue
                if not self.can_resolve or await self.targets_of(path, specifier) != now - {""}:
                    self.end()
                    return

    async def retyped(self, path: str, edit: ModuleEdit) -> list[Inference]:
        """Returns those of the edit's inferences that may give another type now."""
        if (before := self._server.settled) is None:
            return edit.inferences
        retyped = []
        for inference in edit.inferences:
            old = ReturnType(before, path, edit.old.text, inference.old.place)
            if not await old.equals(ReturnType(self._snapshot, path, edit.new.text, inference.new.place)):
                retyped.append(inference)
        return retyped

    async def verdict_on(self, doubt: Doubt, before: Program, now: Program) -> Verdict:
        old_text, new_text = before.text_of(doubt.path), now.text_of(doubt.path)
        if self._server.settled is None or old_text is None or new_text is None:
            return None
        new = ReturnType(self._snapshot, doubt.path, new_text, doubt.new)
        if not await new.equals(ReturnType(self._server.settled, doubt.path, old_text, doubt.old)):
            return None
        paths = now.structure.by_lower_case
        return [(paths.get(path, path), name) for path, name in new.named]

    async def has_setup_errors(self) -> bool:
        return bool(await self._snapshot.ask("getProgramDiagnostics"))

    async def errors(
        self, stage: str, program: Program, path: str, snapshot: Snapshot | None = None
    ) -> list[Printed]:
        if (source := program.sources.get(path)) is None:
            raise Declined
        found = await (snapshot or self._snapshot).errors(stage, path, lambda: source.text)
        if any(each.code in _ONLY_WITH_OUTPUT for each in found):
            raise Declined
        return found

    async def twin(self, program: Program) -> Snapshot | None:
        """Returns another snapshot of the program that it holds, unless the disk has moved on."""
        started = time.monotonic()
        try:
            stamps = _stamps_if_on_disk(program)
        except Declined:
            return None
        snapshot = await self._server.twin()
        self.twin_seconds = time.monotonic() - started
        if await self._file_names(snapshot) == list(program.versions) and _are_stamped(stamps):
            return snapshot
        await self.release(snapshot)
        return None

    async def release(self, twin: Snapshot) -> None:
        await self._server.release(twin)

    @property
    def _snapshot(self) -> Snapshot:
        assert self._server.latest is not None
        return self._server.latest

    async def _file_names(self, snapshot: Snapshot) -> list[str]:
        """Returns the program's files as the command names them. It gives its own libraries a bare name."""
        names = []
        for name in await snapshot.ask("getSourceFileNames"):
            bare = name.rpartition("/")[2]
            is_library = name not in self.versions and bare in self.versions
            names.append(bare if is_library else name)
        return names

    def _confirm_stamps(self, stamps: Mapping[str, int | None]) -> None:
        if not _are_stamped(stamps):
            self.end()  # it may have read any version
            raise Declined


def may_lack_a_library(program: Program, paths: Collection[str]) -> bool:
    needs = [code for library, code in _NEEDS_A_LIBRARY.items() if library not in program.versions]
    return any(code.search(program.sources[path].text) for code in needs for path in paths)


def _are_stamped(stamps: Mapping[str, int | None]) -> bool:
    return all(stamp(path) == stamped for path, stamped in stamps.items())


def _stamps_if_on_disk(program: Program, skipped: Collection[str] = ()) -> dict[str, int | None]:
    """Returns the stamps of the project's own files, if those still have the program's texts."""
    stamps = {path: stamp(path) for path in program.structure.own}
    for path in program.sources:
        if path not in skipped and stamps[path] != program.sources[path].stamp:
            source = SourceText.read(path, program.hash_of)
            if source is None or source.version != program.versions[path]:
                raise Declined
    return stamps
