"""Decides when Gradle may compile incrementally, and supplies the warnings that it then leaves out.

Gradle finds a file's users in class files, which keep no trace of an unused import or of `if (false)`. So it
is trusted only with local edits: those to the bodies of methods, and to members and new types that no
other source names.
"""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from lidar_engine.checking.checker import Job
from lidar_engine.core.model import Diagnostic, Snapshot
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.jvm.coverage import Compilation
from lidar_engine.ecosystems.jvm.outline import changed_members, declared_types, outline_of

_NANOSECONDS_IN_A_TICK = 1_000_000  # Gradle compares times to the millisecond


class LocalEdits:
    """Paths are as `Job` names them."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # Each Java source as it was at the last run, compressed; and the latest time that it has had.
        self._texts: dict[str, bytes] = {}
        self._times: dict[str, int] = {}

    def invalidate(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._texts.pop(path, None)

    def take(self, job: Job) -> bool:
        """Takes note of the job's changes, and says whether all are local. It reads files."""
        changed = job.snapshot if job.changed is None else job.changed
        names: set[str] = set()
        are_local = not (job.changed is None or job.environment_changed or job.follows_dirty_run)
        for path in changed:
            before, is_new = self._texts.pop(path, None), path not in self._times
            text = self._read(path) if path.endswith(".java") and path in job.snapshot else None
            if text is not None:
                self._texts[path] = zlib.compress(text.encode(errors="replace"), 1)
            if are_local:
                visible = _new_types(text) if is_new else _changed_members(before, text)
                are_local = visible is not None
                names.update(visible or ())
        return are_local and not self._are_named_elsewhere(names, changed, job.snapshot)

    def _read(self, path: str) -> str | None:
        """None unless it has a new time. Gradle may else take it, and its next version, for an old one."""
        try:
            written = os.stat(self._root / path).st_mtime_ns // _NANOSECONDS_IN_A_TICK
        except OSError:
            return None
        if path in self._times and written <= self._times[path]:
            return None
        self._times[path] = written
        return read_source(self._root / path)

    def _are_named_elsewhere(self, names: set[str], edited: Collection[str], snapshot: Snapshot) -> bool:
        """The edited files are compiled in any case."""
        if not names:
            return False
        for path in snapshot:
            if path not in edited:
                text = read_source(self._root / path)
                if text is None or any(_mentions(text, name) for name in names):
                    return True
        return False


def _mentions(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text))


def _new_types(text: str | None) -> set[str] | None:
    """None for a source that declares none, such as a module's."""
    outline = outline_of(text or "")
    return (outline and declared_types(outline)) or None


def _changed_members(compressed_before: bytes | None, text: str | None) -> set[str] | None:
    if compressed_before is None or text is None:
        return None
    old, new = outline_of(zlib.decompress(compressed_before).decode()), outline_of(text)
    if old is None or new is None:
        return None
    return changed_members(old, new)


class KeptWarnings:
    """Each source's warnings as of its last compilation without errors."""

    def __init__(self) -> None:
        self._digests: dict[str, str | None] = {}
        self._warnings: dict[str, list[Diagnostic]] = {}

    def complete(
        self, compilations: Sequence[Compilation], snapshot: Snapshot, *, is_incremental: bool
    ) -> list[Compilation]:
        """The compilations as if each had compiled all of its sources."""
        completed = [self._completed(each, snapshot, is_incremental) for each in compilations]
        by_file: defaultdict[str, list[Diagnostic]] = defaultdict(list)
        for compilation in completed:
            if not compilation.up_to_date and not compilation.errors:
                for warning in dict.fromkeys(compilation.diagnostics):
                    by_file[warning.file].append(warning)
                for path in compilation.sources:
                    self._digests[path] = snapshot.get(path)
                    self._warnings[path] = by_file[path]
        return completed

    def _completed(self, compilation: Compilation, snapshot: Snapshot, is_incremental: bool) -> Compilation:
        unchanged = [path for path in compilation.sources if self._digests.get(path) == snapshot.get(path)]
        if compilation.up_to_date:
            if len(unchanged) < len(compilation.sources):
                return compilation
        elif not is_incremental or any(error.is_first_stage for error in compilation.errors):
            return compilation
        diagnostics = list(compilation.diagnostics)
        for path in unchanged:
            diagnostics += self._warnings.get(path, ())
        return Compilation(compilation.sources, list(dict.fromkeys(diagnostics)))
