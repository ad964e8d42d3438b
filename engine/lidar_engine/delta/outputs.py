"""Follows a command that is judged by its exit status, from one failed run to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.core.model import Sighting
from lidar_engine.delta.tracks import Tracked
from lidar_engine.matching.outputs import lines_of, said_anew, unseen


@dataclass(slots=True)
class Followed:
    """What has become of the errors that hold a command's output."""

    standing: list[Tracked] = field(default_factory=list)
    gone: list[Tracked] = field(default_factory=list)
    appeared: list[Sighting] = field(default_factory=list)
    # The command fails in a new way, so it may have stopped before it reached an old failure.
    may_hide_old_errors: bool = False


def follow_output(
    before: Sequence[Tracked],
    now: Sighting,
    is_gone: Callable[[str], bool],
    *,
    had_new_findings: bool,
    has_new_findings: bool,
) -> Followed:
    """Splits the output into the lines that the baseline has, and at most one error with the others."""
    known = []
    told = []
    for error in before:
        if error.standing != "open":
            known.append(error)
        elif error.diagnostic.is_suppressed and not had_new_findings:
            known.append(error.accepted())  # the findings that explained it have joined the baseline
        else:
            told.append(error)

    anew = said_anew(now.diagnostic, [error.diagnostic for error in known], has_new_findings, is_gone)
    if anew is None and not has_new_findings:
        same = replace(known[0], diagnostic=now.diagnostic, text=now.text, hidden=False)
        return Followed(standing=[same], gone=told)
    followed = Followed(known, may_hide_old_errors=True)
    if anew is None:
        followed.gone = told
    elif told and _is_told(told[0], Sighting(anew, now.text), is_gone):
        followed.standing.append(replace(told[0], diagnostic=anew, text=now.text, hidden=False))
    else:
        followed.appeared.append(Sighting(anew, now.text))
    return followed


def _is_told(error: Tracked, now: Sighting, is_gone: Callable[[str], bool]) -> bool:
    """Whether the output has no line beyond those that this error has told."""
    was, found = error.diagnostic, now.diagnostic
    return was.is_suppressed == found.is_suppressed and not unseen(lines_of(found), lines_of(was), is_gone)
