"""Sets a tree's errors against an earlier tree's, and says where that can't be trusted."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lidar_engine.checking.trust import may_hide_effects, unreached
from lidar_engine.compare.results import BaseResult
from lidar_engine.compare.scan import Checked
from lidar_engine.core.model import Diagnostic, Sighting
from lidar_engine.core.notices import EarlierRunUnfinished, ErrorsMayBeHidden, FailedAtStart, Notice
from lidar_engine.core.text import read_source
from lidar_engine.matching import match
from lidar_engine.matching.allowances import Allowances
from lidar_engine.matching.measures import is_worse, measure
from lidar_engine.matching.outputs import said_anew


@dataclass(slots=True)
class Comparison:
    # The present results, with only the sightings that the earlier tree did not have.
    checked: list[Checked]
    older: int = 0
    # Why the verdict can't be trusted, and what a reader should merely know.
    doubts: list[Notice] = field(default_factory=list)
    notes: list[Notice] = field(default_factory=list)


def compare(
    before: Sequence[BaseResult], now: Sequence[Checked], root: Path, changed: Collection[str]
) -> Comparison:
    """`root` has the tree as it is now, and `changed` are the files that differ. It blocks."""
    result = Comparison([])
    # By tool, not by checker: a package that was moved or split gives its checker another name.
    new: dict[str, set[Diagnostic]] = {}
    for tool in {checked.spec.tool for checked in now}:
        old = _distinct(earlier.sightings for earlier in before if earlier.tool == tool)
        standing = _distinct(checked.sightings for checked in now if checked.spec.tool == tool)
        new[tool] = {sighting.diagnostic for sighting in introduced(old, standing, root, changed)}
        for sighting in standing:
            result.older += not (sighting.diagnostic.is_suppressed or sighting.diagnostic in new[tool])
    for checked in now:
        sightings = tuple(each for each in checked.sightings if each.diagnostic in new[checked.spec.tool])
        sightings += _new_output(checked, sightings, before, root, result)
        result.checked.append(replace(checked, sightings=sightings))
        result.doubts += _hidden_errors(checked, changed)
    _add_unfinished_runs(result, before)
    return result


def introduced(
    before: Sequence[Sighting], after: Sequence[Sighting], root: Path, changed: Iterable[str] = ()
) -> list[Sighting]:
    """The errors of one tool that it did not have before, or that have grown worse."""
    pairs, allowances = paired(before, after, root, changed), Allowances(each.diagnostic for each in before)

    def is_new(index: int, found: Diagnostic) -> bool:
        if index not in pairs:
            return not allowances.was_raised_for(found)
        was = before[pairs[index]].diagnostic
        is_reworded = was.message != found.message and not found.is_suppressed
        return (is_reworded and is_worse(found, measure(was))) or allowances.was_lowered_for(found)

    return [each for index, each in enumerate(after) if is_new(index, each.diagnostic)]


def paired(
    before: Sequence[Sighting], after: Sequence[Sighting], root: Path, changed: Iterable[str] = ()
) -> dict[int, int]:
    """Index in `after` -> index in `before`. `root` has the tree as it is after."""
    paths = {sighting.diagnostic.file for sighting in before}
    texts = {path: text for path in paths if (text := read_source(root / path)) is not None}
    return match(before, after, texts, lambda: {path: read_source(root / path) or "" for path in changed})


def _distinct(groups: Iterable[Iterable[Sighting]]) -> tuple[Sighting, ...]:
    """The findings, each once. A command's output is not among them."""
    findings = (sighting for group in groups for sighting in group if not sighting.diagnostic.output)
    return tuple({sighting.diagnostic: sighting for sighting in findings}.values())


def _new_output(
    checked: Checked, new: Sequence[Sighting], before: Sequence[BaseResult], root: Path, result: Comparison
) -> tuple[Sighting, ...]:
    """What a failing command says anew, beyond its `new` findings. It notes an old failure in `result`."""
    failure = next((each for each in checked.sightings if each.diagnostic.output), None)
    if failure is None:
        return ()
    then = (
        each.diagnostic
        for earlier in before
        if earlier.tool == checked.spec.tool
        for each in earlier.sightings
    )
    command = failure.diagnostic.output.partition("\n")[0]
    known = [found for found in then if found.output and found.output.partition("\n")[0] == command]
    if known:
        result.notes.append(FailedAtStart(checked.spec.name))
    has_new_findings = any(each.diagnostic.fails("error") for each in new)
    anew = said_anew(
        failure.diagnostic, known, has_new_findings, lambda path: not os.path.lexists(root / path)
    )
    if anew is None:
        result.older += not failure.diagnostic.is_suppressed
    return () if anew is None or anew.is_suppressed else (Sighting(anew, failure.text),)


def _hidden_errors(checked: Checked, changed: Collection[str]) -> list[Notice]:
    spec, run = checked.spec, checked.run
    touched = [] if spec.origin.is_guess else spec.inputs.select(changed)
    if may_hide_effects(
        run, touched, per_file=spec.kind == "lint", is_environment=spec.inputs.is_environment
    ):
        return [ErrorsMayBeHidden(spec.name, run.message, tuple(unreached(run, touched)))]
    return []


def _add_unfinished_runs(result: Comparison, before: Sequence[BaseResult]) -> None:
    """Where an earlier run did not reach a file, that file's old errors are listed as new."""
    listed = {
        checked.spec.name: checked.sightings for checked in result.checked if not checked.spec.origin.is_guess
    }
    for earlier in before:
        if not all(earlier.run.covers(each.diagnostic.file) for each in listed.get(earlier.name, ())):
            failed = earlier.run.outcome == "failed"
            notice = EarlierRunUnfinished(earlier.name, earlier.run.message, failed)
            (result.doubts if failed else result.notes).append(notice)
