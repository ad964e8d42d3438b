"""How many of each language's files the checkers read."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from lidar_engine.checking.coverage import LastRun, unchecked
from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Run
from lidar_engine.core.text import plural, some_of
from lidar_engine.source.languages import LANGUAGES, source_language


def shares(
    sources: Collection[str], specs: Sequence[Spec], runs: Mapping[str, Run] | None
) -> Iterator[tuple[str, str]]:
    """With no `runs`, a checker is taken to read all of its inputs."""
    last = []
    for spec in specs:
        run = (
            Run.failed("") if spec.problem else None if runs is None else runs.get(spec.name, Run.failed(""))
        )
        each = LastRun(spec, run)
        read = (
            p for p in sources if each.may_read(p, source_language(p) or "") and (not run or run.covers(p))
        )
        last.append(LastRun(spec, replace(Run.complete([]), checked=frozenset(read))))
    missed = unchecked(sources, last)
    for language in LANGUAGES:
        if total := sum(source_language(path) == language for path in sources):
            others = [path for path in missed if source_language(path) == language]
            count = total - len(others)
            bound = "at most " if runs is None and count else ""
            rest = f"; not {some_of(others)}" if others and count else ""
            yield language, f"{bound}{count} of {plural(total, 'file')} ({100 * count // total}%){rest}"
