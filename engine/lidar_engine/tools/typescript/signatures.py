"""Makes a file's first edit as quick as its second, on TypeScript 7.

With `--noEmit`, tsc knows no signatures after a cold run and forgets many after a wide one. Emitting in
the checking run would mend that, but would also change its errors. So a second process, which checks
nothing and costs about a fifth of a cold run, emits declarations, and its signatures are copied over.
"""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from lidar_engine.process import Child
from lidar_engine.tools.typescript.buildinfo import BuildInfo

# With the top of the disk as rootDir, no file can lie outside it and be emitted beside its source.
_EMIT = (
    "--noCheck --quiet --noEmit false --noEmitOnError false --declaration --emitDeclarationOnly --rootDir /"
)


class SignatureBuild:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._state = folder / "signatures.json"
        self._child: Child | None = None
        self._settled: set[tuple[str, str]] = set()  # as signed as they will get
        # Files with a type that a .d.ts can't spell, whose signature therefore proves nothing.
        self.unspellable: set[str] = set()

    def start(self, spawn: Callable[[Sequence[str]], Child]) -> None:
        self.stop()
        self._state.unlink(missing_ok=True)
        places = [
            "--declarationDir",
            str(self._folder / "declarations"),
            "--tsBuildInfoFile",
            str(self._state),
        ]
        self._child = spawn([*_EMIT.split(), "--declarationMap", "false", "--incremental", *places])

    def is_wanted(self, info: BuildInfo) -> bool:
        return not info.has_unchecked_files and not info.unsigned() <= self._settled

    async def hand_over(self, info: BuildInfo, changed: Collection[str] | None) -> None:
        """Waits for the signatures if one of the changed files lacks its own, or if `changed` is None."""
        if self._child is None:
            return
        unsigned = info.unsigned()
        if changed is None or any(path in changed for path, _ in unsigned - self._settled):
            await self._child.wait()
        finished = not self._child.running
        self.stop()
        if not finished:
            return
        emitted = BuildInfo.read(self._state)
        if emitted is None or info.take_signatures(emitted):
            self._settled = info.unsigned()
        if emitted is not None:
            self.unspellable = {path for path, _ in emitted.declaration_errors()}

    def stop(self) -> None:
        if self._child is not None:
            self._child.end()
            self._child = None
