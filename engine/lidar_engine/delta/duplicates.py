"""Finds the errors of a session that several checkers report, so that each is counted and told once."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from lidar_engine.core.model import CI_TOOL, Diagnostic
from lidar_engine.delta.mistakes import CheckerError, mistake_of, repeats
from lidar_engine.delta.tracks import FileErrors, Track, Tracked


class Duplicate(NamedTuple):
    error: Tracked
    # The id of the error that counts in its place.
    original: int


# Each duplicate, by its own id.
Duplicates = dict[int, Duplicate]


def find_duplicates(tracks: Mapping[str, Track]) -> Duplicates:
    """An original may itself be a duplicate, and then it comes later in the result."""
    duplicates = _in_shared_files(tracks)
    duplicates |= _repeated_by_ci_checks(tracks, duplicates)
    duplicates |= _flagged_by_several_tools(tracks, duplicates)
    return duplicates


def _in_shared_files(tracks: Mapping[str, Track]) -> Duplicates:
    """The checkers of two packages both report an error in a file that both read."""
    checkers_of_tool = Counter(track.tool for track in tracks.values())
    by_tool_and_path: dict[tuple[str, str], list[FileErrors]] = {}
    for track in tracks.values():
        if checkers_of_tool[track.tool] > 1:
            for path, in_file in track.files.items():
                by_tool_and_path.setdefault((track.tool, path), []).append(in_file)

    duplicates: Duplicates = {}
    for reports in by_tool_and_path.values():
        if len(reports) == 1:
            continue
        errors: list[Tracked] = []
        for in_file in reports:
            errors += in_file.errors
        originals: dict[Diagnostic, Tracked] = {}
        for error in sorted(errors, key=_oldest_first):
            if error.is_counted:
                original = originals.setdefault(error.diagnostic, error)
                if original.checker != error.checker:
                    duplicates[error.id] = Duplicate(error, original.id)
    return duplicates


def _repeated_by_ci_checks(tracks: Mapping[str, Track], known: Duplicates) -> Duplicates:
    """A command such as `make lint` runs tools that have checkers of their own."""
    paths: set[str] = set()
    for track in tracks.values():
        if track.tool == CI_TOOL:
            paths.update(track.files)
    if not paths:
        return {}

    # An old error is never the duplicate of a new one.
    by_age: dict[bool, list[Tracked]] = {}
    for track in tracks.values():
        for path in paths & track.files.keys():
            for error in track.errors_in(path):
                if error.is_counted and error.id not in known:
                    by_age.setdefault(error.standing == "baseline", []).append(error)

    duplicates: Duplicates = {}
    for errors in by_age.values():
        reported = []
        for error in errors:
            reported.append(CheckerError(error.checker, tracks[error.checker].tool, error.diagnostic))
        for repeat, original in repeats(reported).items():
            duplicates[errors[repeat].id] = Duplicate(errors[repeat], errors[original].id)
    return duplicates


def _flagged_by_several_tools(tracks: Mapping[str, Track], known: Duplicates) -> Duplicates:
    """Each tool's first error of a mistake goes with the others' first, its second with their second."""
    errors = []
    checkers = set()
    for track in tracks.values():
        for error in track.beyond_baseline:
            if error.id not in known:
                errors.append(error)
                checkers.add(error.checker)
    if len(checkers) < 2:
        return {}

    seen: Counter[Hashable] = Counter()
    groups: dict[Hashable, list[Tracked]] = {}
    for error in errors:
        mistake = mistake_of(error.diagnostic), error.standing, error.hidden or error.text
        tool = tracks[error.checker].tool
        seen[mistake, tool] += 1
        groups.setdefault((mistake, seen[mistake, tool]), []).append(error)

    duplicates: Duplicates = {}
    for group in groups.values():
        original = min(group, key=_gravest_first)
        for error in group:
            if error is not original:
                duplicates[error.id] = Duplicate(error, original.id)
    return duplicates


def _oldest_first(error: Tracked) -> tuple[bool, bool, int]:
    return error.standing != "baseline", not error.told, error.id


def _gravest_first(error: Tracked) -> tuple[str, bool, bool, int]:
    return error.diagnostic.severity, error.diagnostic.is_advice, not error.told, error.id
