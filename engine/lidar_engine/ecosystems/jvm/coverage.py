"""Turns what a build compiled, skipped and failed on into a run that says what it covered."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lidar_engine.core.model import Diagnostic, Run, Snapshot
from lidar_engine.ecosystems.jvm import javac

COMPILED = (".java", ".kt")


@dataclass(frozen=True, slots=True)
class Compilation:
    """One call of a compiler, or one that the build tool found no need for."""

    sources: Collection[str]
    diagnostics: Sequence[Diagnostic] = ()
    up_to_date: bool = False

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity == "error"]


class Coverage:
    """Remembers each file's last compilation, since a build repeats nothing about what it leaves out."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, list[Diagnostic]]] = {}
        self._with_flow_errors: set[str] = set()

    def settle(self, compilations: Sequence[Compilation], snapshot: Snapshot, *, succeeded: bool) -> Run:
        sources = {path for path in snapshot if path.endswith(COMPILED)}
        # Warnings in generated code are nobody's to fix.
        found = [
            d for c in compilations for d in c.diagnostics if d.severity == "error" or d.file in snapshot
        ]
        hidden: dict[str, str] = {}  # file -> why
        compiled: set[str] = set()
        for compilation in compilations:
            if not compilation.up_to_date:
                files = sources.intersection(compilation.sources)
                compiled |= files
                hidden |= self._hidden_by(compilation, files)
        by_file = defaultdict(list)
        for diagnostic in found:
            by_file[diagnostic.file].append(diagnostic)
        self._known = {path: known for path, known in self._known.items() if path in sources}
        self._known |= {path: (snapshot[path], by_file[path]) for path in compiled}

        kept = {path for c in compilations if c.up_to_date for path in c.sources}
        for path in sorted(sources - compiled):
            digest, earlier = self._known.get(path, (None, []))
            if path in kept and digest == snapshot[path]:
                found += earlier
            elif path in kept:
                hidden[path] = f"the build did not recompile {path}"
            elif not succeeded:
                hidden[path] = "sources that depend on the ones with errors were not compiled"
        if not hidden:
            return Run.complete(found)
        return Run.partial(
            found, next(iter(hidden.values())), unreached=hidden, unstarted=hidden.keys() - compiled
        )

    def _hidden_by(self, compilation: Compilation, files: set[str]) -> dict[str, str]:
        errors = compilation.errors
        if broken := next((error for error in errors if error.is_first_stage), None):
            return dict.fromkeys(files, f"a syntax error in {broken.file} hides type errors")
        if len(errors) == javac.DEFAULT_LIMIT:  # on a javac that ignored our higher limit
            return dict.fromkeys(files, f"javac stopped at {javac.DEFAULT_LIMIT} errors")
        flowing = {error.file for error in errors if javac.is_flow_error(error)}
        if all(map(javac.is_flow_error, errors)):
            self._with_flow_errors -= files
        self._with_flow_errors |= flowing
        waiting = (self._with_flow_errors & files) - flowing
        return dict.fromkeys(waiting, "type errors hide missing returns and other errors of control flow")
