"""When TypeScript 7's API may stand in for its command. Any fault leaves the work to the command."""

import logging
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import ClassVar

from lidar_engine.core.stamps import stamp
from lidar_engine.process import Child, ProcessError
from lidar_engine.tools.typescript.api import ApiServer, Snapshot
from lidar_engine.tools.typescript.edits import Edit, Inference
from lidar_engine.tools.typescript.inferred_types import ReturnType
from lidar_engine.tools.typescript.output import Printed
from lidar_engine.tools.typescript.program import Program, Source

_log = logging.getLogger(__name__)

_MOST_RUNNING = 3
_MOST_FAULTS = 3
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
        self._faults, self._is_busy = 0, False
        self._stamps: dict[str, int | None] = {}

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
            yield
        except Declined:
            pass
        except (ProcessError, LookupError, TypeError, ValueError, AttributeError) as error:
            _log.warning("TypeScript's API is left for its command: %r", error)
            self._faults += 1
            self.end()
        finally:
            self._is_busy = False

    async def follow(
        self, program: Program, edited: Collection[str] | None, launch: Callable[[], Child]
    ) -> None:
        """Brings it to this program. `edited` is None if more has happened than edits to the files."""
        if self._faults >= _MOST_FAULTS:
            raise Declined
        if edited is None or not self.pids():
            self.end()
            self._stamps = _stamps_if_on_disk(program, program.structure.own)
            if idle := [each for each in self._running if not each._is_busy] * (not self.is_wanted):
                idle[0].end()
            self._running.append(self)
            snapshot = await self._server.load(launch)
        else:
            self._stamps = _stamps_if_on_disk(program, edited)
            self._running.append(self._running.pop(self._running.index(self)))
            snapshot = await self._server.announce(edited)
        names = await snapshot.ask("getSourceFileNames")
        self._confirm_stamps()
        if [name if name in program.versions else os.path.basename(name) for name in names] != [
            *program.versions
        ]:
            if edited is None:
                raise ProcessError("has other files than its command")
            self.end()
            raise Declined

    async def settle(self) -> None:
        """The program that it follows has been checked."""
        await self._server.settle()

    async def prove(
        self, program: Program, path: str, expected: Collection[tuple[tuple[int, int], str]]
    ) -> None:
        """`expected` is the command's errors in that file, each as its place and its message."""
        if {(each.at, each.message) for each in await self.errors("Semantic", program, path)} != {*expected}:
            self._faults = _MOST_FAULTS
            raise ProcessError(f"has other errors in {path} than its command")

    async def retyped(self, path: str, edit: Edit) -> list[Inference]:
        """Those of the edit's inferences that may give another type now."""
        if (before := self._server.settled) is None:
            return edit.inferences
        return [
            each
            for each in edit.inferences
            if not await ReturnType(before, path, edit.old.text, each.old).equals(
                ReturnType(self._snapshot, path, edit.new.text, each.new)
            )
        ]

    async def has_setup_errors(self) -> bool:
        return bool(await self._snapshot.ask("getProgramDiagnostics"))

    async def errors(self, stage: str, program: Program, path: str) -> list[Printed]:
        if (source := program.sources.get(path)) is None:
            raise Declined
        found = await self._snapshot.errors(stage, path, lambda: source.text)
        if any(each.code in _ONLY_WITH_OUTPUT for each in found):
            raise Declined
        return found

    @property
    def _snapshot(self) -> Snapshot:
        assert self._server.latest is not None
        return self._server.latest

    def _confirm_stamps(self) -> None:
        if any(stamp(path) != stamped for path, stamped in self._stamps.items()):
            self.end()  # it may have read any version
            raise Declined


def may_lack_a_library(program: Program, paths: Collection[str]) -> bool:
    needs = [code for library, code in _NEEDS_A_LIBRARY.items() if library not in program.versions]
    return any(code.search(program.sources[path].text) for code in needs for path in paths)


def _stamps_if_on_disk(program: Program, paths: Collection[str]) -> dict[str, int | None]:
    stamps = {path: stamp(path) for path in paths}
    for path in filter(program.sources.__contains__, paths):
        if stamps[path] != program.sources[path].stamp:
            source = Source.read(path, program.hash_of)
            if source is None or source.version != program.versions[path]:
                raise Declined
    return stamps
