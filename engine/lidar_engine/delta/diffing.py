"""Sets one checker's result against what a session knew: what stays, what went and what appeared."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lidar_engine.core.model import Sighting
from lidar_engine.delta.evidence import ReadText, Result
from lidar_engine.delta.outputs import follow_output
from lidar_engine.delta.tracks import FileErrors, Track, Tracked, by_file
from lidar_engine.matching import match
from lidar_engine.matching.measures import measure


@dataclass(slots=True)
class ErrorDiff:
    """The errors of the files in `paths`. All other files are as the session knew them."""

    paths: set[str] = field(default_factory=set)
    standing: list[Tracked] = field(default_factory=list)
    gone: list[Tracked] = field(default_factory=list)
    appeared: list[Sighting] = field(default_factory=list)


class CarriedOver(NamedTuple):
    # The old errors that show again, at their new places.
    matched: list[Tracked]
    unmatched_old: list[Tracked]
    unmatched_new: list[Sighting]


def diff_errors(track: Track, result: Result, edited: Collection[str], read: ReadText) -> ErrorDiff:
    paths = _changed_paths(track, result, edited)
    old: list[Tracked] = []
    new: list[Sighting] = []
    for path in sorted(paths):
        old += track.errors_in(path)
        if report := result.files.get(path):
            for found in report.diagnostics:
                new.append(Sighting(found, report.text))

    # A command's output is compared line by line, so the matcher never sees it.
    output = _command_output(result, new)
    old_outputs = []
    if output:
        new.remove(output)
    visible = []
    hidden = []
    for error in old:
        if output and error.diagnostic.output:
            old_outputs.append(error)
        elif error.hidden:
            hidden.append(error)
        else:
            visible.append(error)

    def text_now(path: str) -> str | None:
        if path in result.files:
            return result.files[path].text
        return read(path)

    # Hidden errors are of an older state of the project, so they are matched on their own.
    first = carry_over(visible, new, text_now, edited)
    second = carry_over(hidden, first.unmatched_new, text_now, edited)
    diff = ErrorDiff(paths, first.matched + second.matched, appeared=second.unmatched_new)
    for error in first.unmatched_old + second.unmatched_old:
        if _is_gone(error, result):
            diff.gone.append(error)
        else:
            diff.standing.append(replace(error, hidden=True))
    if output:
        _add_output(diff, track, old_outputs, output, read)
    return diff


def carry_over(
    old: Sequence[Tracked], new: Sequence[Sighting], read: ReadText, edited: Collection[str] = ()
) -> CarriedOver:
    """Gives each new sighting the identity of the old error that it matches."""
    if not old or not new:
        return CarriedOver([], list(old), list(new))
    texts = {}
    for path in by_file(old):
        text = read(path)
        if text is not None:
            texts[path] = text

    def edited_texts() -> dict[str, str]:
        return {path: read(path) or "" for path in edited}

    pairs = match([error.sighting for error in old], new, texts, edited_texts)
    carried = CarriedOver([], [], [])
    for new_index, old_index in pairs.items():
        carried.matched.append(_seen_again(old[old_index], new[new_index]))
    matched_old = set(pairs.values())
    for index, error in enumerate(old):
        if index not in matched_old:
            carried.unmatched_old.append(error)
    for index, sighting in enumerate(new):
        if index not in pairs:
            carried.unmatched_new.append(sighting)
    return carried


def files_after(track: Track, result: Result, diff: ErrorDiff) -> dict[str, FileErrors]:
    """Returns the track's files with the diff applied."""
    files = dict(track.files)
    for path in diff.paths:
        files.pop(path, None)
    for path, errors in by_file(diff.standing).items():
        errors.sort(key=lambda error: (error.diagnostic.line, error.diagnostic.column, error.id))
        report = result.files.get(path)
        if any(error.hidden for error in errors):
            report = None
        files[path] = FileErrors(tuple(errors), report)
    return files


def _changed_paths(track: Track, result: Result, edited: Collection[str]) -> set[str]:
    paths = result.files.keys() - track.files.keys()
    for path, known in track.files.items():
        # Nearly all files have the very report that they had.
        if result.files.get(path, ()) is not known.report and _differs(path, known, result, edited):
            paths.add(path)
    if result.run.declared_in in result.files:
        paths.add(result.run.declared_in)
    return paths


def _differs(path: str, known: FileErrors, result: Result, edited: Collection[str]) -> bool:
    report = result.files.get(path)
    if report is not None:
        return report != known.report
    # A file out of reach keeps its errors as they are, unless they may have moved to another file.
    return (
        result.covers(path)
        or path in edited
        or any(error.diagnostic.is_first_stage for error in known.errors)
    )


def _command_output(result: Result, sightings: Sequence[Sighting]) -> Sighting | None:
    """Returns the error that holds the output of a command which is judged by its exit status."""
    if result.run.declared_in:
        for sighting in sightings:
            if sighting.diagnostic.output:
                return sighting
    return None


def _add_output(
    diff: ErrorDiff, track: Track, before: Sequence[Tracked], now: Sighting, read: ReadText
) -> None:
    standing = diff.standing.copy()
    for error in track.beyond_baseline:
        if error.diagnostic.file not in diff.paths:
            standing.append(error)
    has_appeared = any(sighting.diagnostic.fails("error") for sighting in diff.appeared)
    followed = follow_output(
        before,
        now,
        lambda path: read(path) is None,
        had_new_findings=any(map(_is_new_finding, track.beyond_baseline)),
        has_new_findings=has_appeared or any(map(_is_new_finding, standing)),
    )
    if followed.may_hide_old_errors:
        _hide_old_errors(diff)
    diff.standing += followed.standing
    diff.gone += followed.gone
    diff.appeared += followed.appeared


def _is_new_finding(error: Tracked) -> bool:
    return error.is_open("error") and not error.diagnostic.output


def _hide_old_errors(diff: ErrorDiff) -> None:
    really_gone = []
    for error in diff.gone:
        if error.standing == "baseline":
            diff.standing.append(replace(error, hidden=True))
        else:
            really_gone.append(error)
    diff.gone = really_gone


def _seen_again(error: Tracked, now: Sighting) -> Tracked:
    tolerated = error.tolerated
    is_reworded = error.diagnostic.message != now.diagnostic.message
    if tolerated is None and error.standing == "baseline" and is_reworded:
        tolerated = measure(error.diagnostic)
    return replace(error, diagnostic=now.diagnostic, text=now.text, hidden=False, tolerated=tolerated)


def _is_gone(error: Tracked, result: Result) -> bool:
    path = error.diagnostic.file
    if result.covers(path) or result.drops(error.diagnostic):
        return True
    # Even a partial run finishes its first stage, such as parsing.
    return error.diagnostic.is_first_stage and path not in result.dirty and path not in result.run.unstarted
