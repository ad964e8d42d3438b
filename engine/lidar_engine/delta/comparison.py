"""Sets one checker's result against what a session knew: what stays, what went, what appeared."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.core.model import Sighting
from lidar_engine.delta.evidence import Result
from lidar_engine.delta.outputs import follow_output
from lidar_engine.delta.session import Record, Track, Tracked
from lidar_engine.matching import match
from lidar_engine.matching.measures import measure

Reader = Callable[[str], str | None]


@dataclass(slots=True)
class Comparison:
    """Covers only `paths`, the files whose records must be written anew."""

    paths: set[str] = field(default_factory=set)
    standing: list[Tracked] = field(default_factory=list)
    gone: list[Tracked] = field(default_factory=list)
    appeared: list[Sighting] = field(default_factory=list)


def compare(track: Track, result: Result, edited: Collection[str], read: Reader) -> Comparison:
    files, records = result.files, track.records
    # Nearly all have the very report that they had.
    doubtful = [path for path, record in records.items() if files.get(path, ()) is not record.report]
    paths = {path for path in files if path not in records}
    paths.update(path for path in doubtful if _differs(path, records[path], result, edited))
    if result.run.declared_in in files:
        paths.add(result.run.declared_in)
    old = [error for path in sorted(paths) if path in track.records for error in track.records[path].errors]
    reports = [result.files[path] for path in sorted(paths) if path in result.files]
    new = [Sighting(found, report.text) for report in reports for found in report.diagnostics]
    # A command's output is compared line by line, so the matcher never sees it.
    failure = next((each for each in new if each.diagnostic.output), None) if result.run.declared_in else None
    failures = [error for error in old if error.diagnostic.output] if failure else []
    if failure:
        old = [error for error in old if not error.diagnostic.output]
        new.remove(failure)

    def text_now(path: str) -> str | None:
        return result.files[path].text if path in result.files else read(path)

    # Hidden errors are of an older state of the project, so they are matched on their own.
    standing, unseen, appeared = carry_over(
        [error for error in old if not error.hidden], new, text_now, edited
    )
    shown_again, still_unseen, appeared = carry_over(
        [error for error in old if error.hidden], appeared, text_now, edited
    )
    comparison = Comparison(paths, standing + shown_again, appeared=appeared)
    for error in unseen + still_unseen:
        if _is_gone(error, result):
            comparison.gone.append(error)
        else:
            comparison.standing.append(replace(error, hidden=True))
    if failure:
        _add_output(comparison, track, failures, failure, read)
    return comparison


def _add_output(
    comparison: Comparison, track: Track, before: Sequence[Tracked], now: Sighting, read: Reader
) -> None:
    def is_new_finding(error: Tracked) -> bool:
        return error.is_open("error") and not error.diagnostic.output

    untouched = (error for error in track.beyond_baseline if error.diagnostic.file not in comparison.paths)
    has_appeared = any(each.diagnostic.fails("error") for each in comparison.appeared)
    followed = follow_output(
        before,
        now,
        lambda path: read(path) is None,
        had_new_findings=any(map(is_new_finding, track.beyond_baseline)),
        has_new_findings=has_appeared or any(map(is_new_finding, [*comparison.standing, *untouched])),
    )
    if followed.may_hide_old_errors:
        comparison.standing += (replace(e, hidden=True) for e in comparison.gone if e.standing == "baseline")
        comparison.gone = [error for error in comparison.gone if error.standing != "baseline"]
    comparison.standing += followed.standing
    comparison.gone += followed.gone
    comparison.appeared += followed.appeared


def carry_over(
    old: Sequence[Tracked], new: Sequence[Sighting], read: Reader, edited: Collection[str] = ()
) -> tuple[list[Tracked], list[Tracked], list[Sighting]]:
    """The errors of `old` that show again, at their new places; then what is left of each side."""
    if not old or not new:
        return [], list(old), list(new)
    paths = {error.diagnostic.file for error in old}
    texts = {path: text for path in paths if (text := read(path)) is not None}
    pairs = match([e.sighting for e in old], new, texts, lambda: {path: read(path) or "" for path in edited})
    again = [_seen_again(old[was], new[now]) for now, was in pairs.items()]
    taken = set(pairs.values())
    left = [error for index, error in enumerate(old) if index not in taken]
    return again, left, [sighting for index, sighting in enumerate(new) if index not in pairs]


def _seen_again(error: Tracked, now: Sighting) -> Tracked:
    was, tolerated = error.diagnostic, error.tolerated
    if tolerated is None and error.standing == "baseline" and was.message != now.diagnostic.message:
        tolerated = measure(was)
    return replace(error, diagnostic=now.diagnostic, text=now.text, hidden=False, tolerated=tolerated)


def rewrite_records(track: Track, result: Result, comparison: Comparison) -> dict[str, Record]:
    by_file: dict[str, list[Tracked]] = {}
    for error in comparison.standing:
        by_file.setdefault(error.diagnostic.file, []).append(error)
    records = dict(track.records)
    for path in comparison.paths:
        records.pop(path, None)
    for path, errors in by_file.items():
        errors.sort(key=lambda error: (error.diagnostic.line, error.diagnostic.column, error.id))
        whole = not any(error.hidden for error in errors)
        records[path] = Record(tuple(errors), result.files.get(path) if whole else None)
    return records


def _differs(path: str, record: Record, result: Result, edited: Collection[str]) -> bool:
    report = result.files.get(path)
    if report is not None:
        return report != record.report
    # A file out of reach keeps its record as it is, unless its errors may have moved to another.
    return result.covers(path) or path in edited or any(error.diagnostic.early for error in record.errors)


def _is_gone(error: Tracked, result: Result) -> bool:
    path = error.diagnostic.file
    if result.covers(path) or result.drops(error.diagnostic):
        return True
    looked = not (path in result.torn or path in result.run.unstarted)
    return error.diagnostic.early and looked
