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
        """A checker that is behind, failed or stopped early is named for that, so its files need not be."""
        spec, run = self.spec, self.run
        if (spec.is_ci and not spec.extent.languages) or (run is not None and run.is_not_run):
            return False
        if run is not None and run.checked is not None:
            if path in run.checked:
                return True
            if self.current and run.covers(path):
                return False
        return (not spec.extent.languages or language in spec.extent.languages) and spec.inputs.includes(path)


def unchecked(paths: Iterable[str], checkers: Sequence[LastRun]) -> list[str]:
    """A linter alone is not enough where the project has a type checker for the language."""
    own = (each.spec for each in checkers if not each.spec.origin.is_built_in)
    typed = {language for spec in own if spec.kind == "types" for language in spec.extent.languages}
    thorough = [each for each in checkers if each.spec.kind == "types" or each.spec.extent.is_declared]
    return sorted(
        path
        for path in paths
        if (language := source_language(path))
        and not any(each.may_read(path, language) for each in (thorough if language in typed else checkers))
    )
