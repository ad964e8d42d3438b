"""What hooks add to a model's context."""

import re
from collections.abc import Sequence

from lidar_engine.checking.trust import Condition
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.notices import NeedsInstall
from lidar_engine.core.text import plural, some_of
from lidar_engine.delta.session import Tracked
from lidar_engine.delta.telling import Told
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
    """Warnings and half-done work, which the next edit often mends. A guess's warnings may be CI's errors."""
    in_go = found.file.endswith(".go") and _UNUSED_IN_GO.search(found.message)
    return (found.severity == "warning" and not is_guess) or bool(_UNUSED_CODE.fullmatch(found.code) or in_go)


def context(
    told: Told, heading: str, remarks: Sequence[str], findings: Sequence[str], lines: Sequence[str] = ()
) -> str:
    """`lines` are not cut or folded, since they hold commands."""
    closing = [
        text
        for text in [sentences.join([*(sentences.explain(told) if told.errors else ()), *remarks])]
        if text
    ]
    closing += lines
    if findings:
        closing += ["Review findings:", *findings]
    if not told.errors:
        return "lidar-harness: " + "\n".join(closing) if closing else ""
    is_summary = told.flood == "environment"
    joining = [
        e for e in told.errors if e.standing == "joining" or (is_summary and e.origin == "environment")
    ]
    own = len(told.errors) - len(joining)
    counts = [plural(own, f"{heading} error")] * bool(own)
    if joining:
        counts.append(
            f"{plural(len(joining), 'error')} that {'joins' if len(joining) == 1 else 'join'} the baseline"
        )
    # The session's own come first, so that the heading says which is which.
    joins = {error.id for error in joining}
    errors = sorted(told.errors, key=lambda error: error.id in joins)
    return _listing(f"lidar-harness: {', then '.join(counts)}:", errors, closing, summary=is_summary)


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
    failed = [condition for condition in conditions if condition.state == "failed"]
    said = sentences.join([describe(notice), *(sentences.trouble(failed) if failed else ())])
    return f"lidar-harness: your edits can't be checked yet. {said}"


def refusal_to_wait(checkers: Sequence[str]) -> str:
    return (
        f"lidar-harness: your edits are not checked yet. Still checking: {some_of(checkers)}. "
        "Finish again, and that will wait for the result."
    )


def left_unchecked(conditions: Sequence[Condition]) -> str:
    said = sentences.join(sentences.trouble(conditions, "its result will come with the next prompt"))
    return f"lidar-harness: the agent stopped with edits that are not fully checked. {said}"


def not_run(names: Sequence[str]) -> str:
    """For the user, at a stop."""
    return f"lidar-harness: not run here: {some_of(names, 12)}. `lidar-harness doctor` says why."


def _listing(opening: str, errors: Sequence[Tracked], closing: Sequence[str], *, summary: bool) -> str:
    rest = "harness_status, or `lidar-harness check`, lists the rest."
    if len(following := {error.id for error in consequences(errors)}) > 1:
        errors = [error for error in errors if error.id not in following]
        closing = [f"{len(following)} of them are not listed, as they follow from a broken import.", *closing]
    room = ANSWER_LIMIT - len("\n".join([opening, rest, *closing])) - 1
    entries, whole = fit(errors, room, summary=summary)
    return "\n".join([opening, *entries, *([] if whole else [rest]), *closing])
