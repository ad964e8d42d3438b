"""One config's `tsc --noEmit --incremental`, run on all files, on some, or only to see which there are."""

import codecs
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.process import Finished, ProcessError
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.findings import Stage
from lidar_engine.tools.typescript.output import Printed, Trace, read_errors, split_trace
from lidar_engine.tools.typescript.program import Program
from lidar_engine.tools.typescript.structure import Structure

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
        """As under `noCheck`."""
        return self.info is None or (self.info.tells_progress and self.info.has_unchecked_files)

    def saw(self, program: Program) -> bool:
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
        info = program.structure.info
        if info.tells_progress:
            await run_sync(info.write_variant, program.versions, paths, undeclared)
        else:
            await run_sync(info.write_as_edited, paths)
        return await self._compile(traced)

    async def survey(self, earlier: BuildInfo) -> Structure | None:
        """`earlier` is the state of a real check with the same options."""
        self.state.unlink(missing_ok=True)
        done = await self._compile(True, *_NO_CHECK)
        if done.info is None or done.trace is None or not done.info.files:
            return None
        done.info.take_options(earlier, [word[2:] for word in _NO_CHECK if word.startswith("--")])
        return await run_sync(Structure.of, done.info, done.trace)

    async def _compile(self, traced: bool, *overrides: str) -> Compiled:
        ours = ["--noEmit", "--incremental", "--tsBuildInfoFile", str(self.state)]
        ours += ["--assumeChangesOnlyAffectDirectDependencies", "false", *["--traceResolution"] * traced]
        # Ours go first, where a flag that lacks its value can't swallow --noEmit.
        return await run_sync(self._read, await self.run([*ours, *self.arguments, *overrides]), traced)

    def _read(self, done: Finished, traced: bool) -> Compiled:
        trace, done = split_trace(done) if traced else (None, done)
        errors, info = read_errors(done), BuildInfo.read(self.state)
        if info is None and not errors:
            raise ProcessError("ended without checking anything")
        files = info.files if info else {}
        paths = {
            file: os.path.normpath(f"{self.cwd}/{file}") for file in {each.file for each in errors} if file
        }
        listed = {
            file: next((name for name in (path, os.path.basename(path)) if name in files), "")
            for file, path in paths.items()
        }
        places = [(listed.get(error.file or "", ""), error.code) for error in errors]
        typed, declared = (info.type_errors(), info.declaration_errors()) if info else (set(), set())
        stopped = bool(errors) and not (typed | declared).intersection(places)
        if info and info.tells_progress:
            stopped = stopped and info.has_unchecked_files
        staged: list[tuple[Stage, str, Printed]] = []
        stopped_at: Stage | None = "setup" if stopped else None
        errors = _with_pointers(errors, places, info) if info and errors else errors
        for (path, code), error in zip(places, errors, strict=True):
            stage: Stage = "declarations" if (path, code) in declared else "types"
            if not path:
                stage = "config"
            elif stopped:
                stage = stopped_at = "syntax"
            staged.append((stage, path, error))
        return Compiled(staged, stopped_at, info, trace)


def _with_pointers(errors: list[Printed], places: list[tuple[str, int]], info: BuildInfo) -> list[Printed]:
    """Plain output leaves out where an error points to, and the state has it."""
    counts = Counter(places)
    pointers = {place: iter(each) for place, each in info.pointers().items() if len(each) == counts[place]}

    @cache
    def content(path: str) -> bytes:
        with suppress(OSError):
            return Path(path).read_bytes().removeprefix(codecs.BOM_UTF8)
        return b""

    def pointed(error: Printed, other: tuple[str, int] | None) -> Printed:
        if other is None or "/node_modules/" in other[0] or not other[0].startswith("/"):
            return error
        return replace(error, related=(other[0], content(other[0]).count(b"\n", 0, other[1]) + 1))

    others = (next(pointers[place]) if place in pointers else None for place in places)
    return [pointed(error, other) for error, other in zip(errors, others, strict=True)]
