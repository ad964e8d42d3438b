"""What hooks add to a model's context."""

import re
from collections.abc import Sequence

from lidar_engine.checking.trust import Condition
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.notices import NeedsInstall
from lidar_engine.core.text import plural, some_of
from lidar_engine.delta.telling import Told
from lidar_engine.delta.tracks import Tracked, ids_of
from lidar_engine.report import sentences
from lidar_engine.report.consequences import consequences
from lidar_engine.report.entries import ANSWER_LIMIT, fit
from lidar_engine.report.notices import describe

_UNUSED_CODE = re.compile(
    r"TS(6133|6138|6192|6196|6198|6199|6205)|F401|F841|RUF059|ARG00\d|U1000|dead_code"
    r"|.*unused[-_]?(var|import|mut|local|function-?param|private)(?s:.*)",
    re.IGNORECASE,
)
_UNUSED_IN_GO = re.compile(r"declared and not used|imported( as \w+)? and not used")
LEAVE_TO_SUBAGENT = "A sub-agent made errors among these; if it is still at work, leave them to it."


def can_wait(found: Diagnostic, *, is_guess: bool = False) -> bool:
    """Whether an error is a warning or half-done work, which the next edit often mends."""
    # What a guess calls a warning may be an error in the project's CI.
    if found.severity == "warning" and not is_guess:
        return True
    if found.file.endswith(".go") and _UNUSED_IN_GO.search(found.message):
        return True
    return bool(_UNUSED_CODE.fullmatch(found.code))


def context(
    told: Told, heading: str, remarks: Sequence[str], findings: Sequence[str], commands: Sequence[str] = ()
) -> str:
    """The text for the model. The sentences in `commands` are neither cut nor folded."""
    if told.errors:
        remarks = [*sentences.explain(told), *remarks]
    closing = []
    if paragraph := sentences.join(remarks):
        closing.append(paragraph)
    closing += commands
    if findings:
        closing += ["Review findings:", *findings]

    if told.errors:
        return _new_errors(told, heading, closing)
    if closing:
        return "lidar-harness: " + "\n".join(closing)
    return ""


def _new_errors(told: Told, heading: str, closing: Sequence[str]) -> str:
    """The session's own errors come first, so that the opening line says which is which."""
    is_summary = told.flood == "environment"
    own = []
    joining = []
    for error in told.errors:
        if error.standing == "joining" or (is_summary and error.origin == "environment"):
            joining.append(error)
        else:
            own.append(error)
    counts = []
    if own:
        counts.append(plural(len(own), f"{heading} error"))
    if len(joining) == 1:
        counts.append("1 error that joins the baseline")
    elif joining:
        counts.append(f"{len(joining)} errors that join the baseline")
    return _listing(f"lidar-harness: {', then '.join(counts)}:", own + joining, closing, summary=is_summary)


def refusal(errors: Sequence[Tracked], fixes: Sequence[str] = ()) -> str:
    if not errors:
        return ""
    opening = f"lidar-harness: before you finish, fix the {plural(len(errors), 'error')} that you made:"
    return _listing(opening, errors, fixes, summary=False)


def refusal_for_flood(errors: Sequence[Tracked]) -> str:
    opening = f"lidar-harness: your edit of the project's settings brought {plural(len(errors), 'error')}:"
    closing = (
        "They have joined the baseline, but CI will fail on them. Fix them, undo the edit, or tell the user."
    )
    return _listing(opening, errors, [closing], summary=True)


def refusal_to_install(notice: NeedsInstall, conditions: Sequence[Condition]) -> str:
    reasons = [describe(notice)]
    if failed := sentences.in_state(conditions, "failed"):
        reasons += sentences.trouble(failed)
    return f"lidar-harness: your edits can't be checked yet. {sentences.join(reasons)}"


def refusal_to_wait(checkers: Sequence[str]) -> str:
    return (
        f"lidar-harness: your edits are not checked yet. Still checking: {some_of(checkers)}. "
        "Finish again, and that will wait for the result."
    )


def left_unchecked(conditions: Sequence[Condition]) -> str:
    said = sentences.join(sentences.trouble(conditions, "its result will come with the next prompt"))
    return f"lidar-harness: the agent stopped with edits that are not fully checked. {said}"


def not_run(names: Sequence[str]) -> str:
    """The warning for the user, at a stop."""
    return f"lidar-harness: not run here: {some_of(names, 12)}. `lidar-harness doctor` says why."


def _listing(opening: str, errors: Sequence[Tracked], closing: Sequence[str], *, summary: bool) -> str:
    rest = "harness_status, or `lidar-harness check`, lists the rest."
    following = ids_of(consequences(errors))
    if len(following) > 1:
        errors = [error for error in errors if error.id not in following]
        closing = [f"{len(following)} of them are not listed, as they follow from a broken import.", *closing]
    room = ANSWER_LIMIT - len("\n".join([opening, rest, *closing])) - 1
    entries, is_whole = fit(errors, room, summary=summary)
    if not is_whole:
        entries.append(rest)
    return "\n".join([opening, *entries, *closing])
