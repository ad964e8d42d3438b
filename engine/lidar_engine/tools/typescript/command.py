"""One config's `tsc --noEmit --incremental`, run on all files, on some, or only to see which there are."""

import codecs
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.process import Finished, ProcessError
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.findings import Stage
from lidar_engine.tools.typescript.output import Printed, Trace, read_errors, split_trace
from lidar_engine.tools.typescript.program import Program
from lidar_engine.tools.typescript.structure import Structure

# A file as the program names it, and the code of an error in it.
_Place = tuple[str, int]

_NO_CHECK = ("--noCheck", "--declaration", "false", "--composite", "false")


@dataclass(frozen=True)
class Compiled:
    """What one run of the command gave."""

    # Each with its stage, and the program's name for its file; "" if it is none of those.
    errors: list[tuple[Stage, str, Printed]]
    stopped_at: Stage | None
    info: BuildInfo | None
    trace: Trace | None

    @cached_property
    def structure(self) -> Structure | None:
        return Structure.of(self.info, self.trace or Trace()) if self.info else None

    @property
    def is_unchecked(self) -> bool:
        """Whether tsc has left files unchecked without an error, as it does under `noCheck`."""
        return self.info is None or (self.info.tells_progress and self.info.has_unchecked_files)

    def saw(self, program: Program) -> bool:
        """Whether the run had this program's files, texts and imports."""
        return (
            self.info is not None
            and self.info.versions() == program.versions
            and program.structure.is_like(self.info)
            and (self.trace is None or self.trace.resolutions == program.structure.trace.resolutions)
        )


@dataclass(frozen=True, slots=True)
class TscCommand:
    run: Callable[[Sequence[str]], Awaitable[Finished]]
    cwd: Path
    state: Path
    arguments: Sequence[str]

    async def check_all(self, *, traced: bool) -> Compiled:
        self.state.unlink(missing_ok=True)
        return await self._compile(traced)

    async def check_some(
        self, program: Program, paths: Collection[str], undeclared: Collection[str], *, traced: bool
    ) -> Compiled:
        """tsc gets a state in which it knows every edit, so its own guess at their reach plays no part."""
        await run_sync(program.structure.info.write_variant, program.versions, paths, undeclared)
        return await self._compile(traced)

    async def check_declarations(self) -> Compiled:
        """Checks the declarations alone, which an incremental run leaves out after a type error."""
        self.state.unlink(missing_ok=True)
        return await self._compile(False, "--noCheck")

    async def survey(self, earlier: BuildInfo) -> Structure | None:
        """Lists the files and their imports, and checks none. `earlier` is the state of a real check."""
        self.state.unlink(missing_ok=True)
        done = await self._compile(True, *_NO_CHECK)
        if done.info is None or done.trace is None or not done.info.files:
            return None
        done.info.take_options(earlier, [word[2:] for word in _NO_CHECK if word.startswith("--")])
        return await run_sync(Structure.of, done.info, done.trace)

    async def _compile(self, traced: bool, *overrides: str) -> Compiled:
        ours = ["--noEmit", "--incremental", "--tsBuildInfoFile", str(self.state)]
        ours += ["--assumeChangesOnlyAffectDirectDependencies", "false"]
        if traced:
            ours.append("--traceResolution")
        # Ours go first, where a flag that lacks its value can't swallow --noEmit.
        done = await self.run([*ours, *self.arguments, *overrides])
        return await run_sync(self._read, done, traced)

    def _read(self, done: Finished, traced: bool) -> Compiled:
        trace = None
        if traced:
            trace, done = split_trace(done)
        errors, info = read_errors(done), BuildInfo.read(self.state)
        if info is None and not errors:
            raise ProcessError("ended without checking anything")
        name_in_program = cache(partial(self._name_in, info))
        places = [(name_in_program(error.file), error.code) for error in errors]
        has_stopped = _has_stopped_early(places, info)
        in_declarations = set()
        if info and errors:
            in_declarations = info.declaration_errors()
            errors = _with_pointers(errors, places, info)

        staged: list[tuple[Stage, str, Printed]] = []
        for (path, code), error in zip(places, errors, strict=True):
            stage: Stage = "types"
            if not path:
                stage = "config"
            elif has_stopped:
                stage = "syntax"
            elif (path, code) in in_declarations:
                stage = "declarations"
            staged.append((stage, path, error))
        stopped_at: Stage | None = None
        if has_stopped:
            stopped_at = "syntax" if any(path for path, _ in places) else "setup"
        return Compiled(staged, stopped_at, info, trace)

    def _name_in(self, info: BuildInfo | None, file: str | None) -> str:
        """Returns the program's name for a file that an error names; "" if it is none of its files."""
        if info is None or not file:
            return ""
        path = os.path.normpath(f"{self.cwd}/{file}")
        for name in (path, os.path.basename(path)):
            if name in info.files:
                return name
        return ""


def _has_stopped_early(places: list[_Place], info: BuildInfo | None) -> bool:
    """tsc stores the errors of the type check, and no others. So errors that it has not stored came first."""
    if not places or info is None:
        return bool(places)
    if not (info.type_errors() | info.declaration_errors()).isdisjoint(places):
        return False
    return info.has_unchecked_files or not info.tells_progress


def _with_pointers(errors: list[Printed], places: list[_Place], info: BuildInfo) -> list[Printed]:
    """Plain output leaves out where an error points to, and the state has it."""
    counts = Counter(places)
    pointers = {}
    for place, stored in info.pointers().items():
        if len(stored) == counts[place]:
            pointers[place] = iter(stored)
    content_of = cache(_content_of)
    pointed = []
    for error, place in zip(errors, places, strict=True):
        other = next(pointers[place]) if place in pointers else None
        if other is None or "/node_modules/" in other[0] or not other[0].startswith("/"):
            pointed.append(error)
            continue
        path, offset = other
        pointed.append(replace(error, related=(path, content_of(path).count(b"\n", 0, offset) + 1)))
    return pointed


def _content_of(path: str) -> bytes:
    with suppress(OSError):
        return Path(path).read_bytes().removeprefix(codecs.BOM_UTF8)
    return b""
