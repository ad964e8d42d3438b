"""Which source files no checker has read. Pure."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Run
from lidar_engine.source.languages import source_language


class LastRun(NamedTuple):
    spec: Spec
    # Its last run, and whether that is of the files as they are.
    run: Run | None
    current: bool = True

    def may_read(self, path: str, language: str) -> bool:
        """Whether the checker may have read a file.

        A checker that is behind, failed or stopped early is named for that, so its files need not be.
        """
        run, languages = self.run, self.spec.extent.languages
        if self.spec.is_ci and not languages:
            return False
        if run is not None and run.is_not_run:
            return False
        if run is not None and run.checked is not None:
            if path in run.checked:
                return True
            if self.current and run.covers(path):
                return False
        if languages and language not in languages:
            return False
        return self.spec.inputs.includes(path)


def unchecked(paths: Iterable[str], checkers: Sequence[LastRun]) -> list[str]:
    """Returns the source files that no checker has read.

    A linter alone is not enough where the project has a type checker for the language.
    """
    typed_languages: set[str] = set()
    thorough = []
    for checker in checkers:
        spec = checker.spec
        if spec.kind == "types" and not spec.origin.is_built_in:
            typed_languages.update(spec.extent.languages)
        if spec.kind == "types" or spec.extent.is_declared:
            thorough.append(checker)

    unread = []
    for path in paths:
        if not (language := source_language(path)):
            continue
        candidates = thorough if language in typed_languages else checkers
        if not any(checker.may_read(path, language) for checker in candidates):
            unread.append(path)
    return sorted(unread)
