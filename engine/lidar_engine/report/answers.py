"""The answers of the MCP tools, with the contract's keys in the contract's order."""

from collections.abc import Sequence
from typing import Any

from lidar_engine.checking.trust import Condition, has_checker
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, printable
from lidar_engine.delta.session import Tracked, reading_order
from lidar_engine.delta.telling import Told
from lidar_engine.report import sentences
from lidar_engine.report.entries import ANSWER_LIMIT, compact, entry, fit, take_within
from lidar_engine.report.notices import describe_all

Answer = dict[str, Any]


def delta_answer(
    told: Told,
    fail_on: str,
    conditions: Sequence[Condition],
    problems: Sequence[str],
    remarks: Sequence[str],
    early_count: int = 0,
) -> Answer:
    """`problems` keep the answer from converging; `remarks` don't."""
    session, new = told.session, {error.id for error in told.errors}
    standing_open = session.open_errors(fail_on)
    still_open = sum(error.id not in new for error in standing_open)
    finished = (
        has_checker(conditions) and not problems and all(condition.finished for condition in conditions)
    )
    answer: Answer = {
        "converged": finished and not new and not standing_open,
        "autoReset": told.flood is not None,
        "newErrorCount": len(new),
        "totalUniqueErrors": session.total + early_count,
        "newErrors": [],
    }
    message = [
        sentences.counts(len(new), session.news, still_open),
        *problems,
        *sentences.trouble(conditions),
        *sentences.explain(told),
        *describe_all(session.news.notices),
        *remarks,
    ]
    only_open = new <= {error.id for error in standing_open}
    rest = "harness_status lists the rest." if only_open else "harness_status with show=all lists the rest."
    return with_errors(answer, "newErrors", told.errors, message, rest, summary=told.flood == "environment")


def with_errors(
    answer: Answer,
    key: str,
    errors: Sequence[Tracked],
    message: Sequence[str],
    rest: str,
    *,
    summary: bool = False,
) -> Answer:
    """Fills `key` with as much as fits, and ends the message with `rest` if that is not all."""
    said = sentences.join(message)
    if not errors:
        return answer | {"message": said}
    room = ANSWER_LIMIT - len(compact(answer | {"message": f"{said} {rest}"}))
    entries, whole = fit(errors, room, summary=summary)
    return answer | {key: entries, "message": said if whole else f"{said} {rest}"}


def status_answer(
    errors: Sequence[Tracked], offset: int, conditions: Sequence[Condition], unchecked: Sequence[str]
) -> Answer:
    """One page. In a large monorepo the checkers that are fine make way for the errors."""
    rows = [
        {"name": one_line(c.name, 120), "state": c.state, "message": _message_of(c)}
        for c in sorted(conditions, key=lambda condition: condition.state == "ok")
    ]
    shown = len(take_within(map(compact, rows), ANSWER_LIMIT // 2))
    if shown < len(rows):
        more = f"and {len(rows) - shown} more"
        rows[shown:] = [
            {"name": more, "state": rows[shown]["state"], "message": "see `lidar-harness status`"}
        ]
    answer: Answer = {"checkers": rows, "total": len(errors), "errors": [], "nextOffset": 10**9}
    named = take_within(map(printable, unchecked), ANSWER_LIMIT // 4)
    answer["unchecked"] = named + [f"and {len(unchecked) - len(named)} more"] * (len(named) < len(unchecked))
    rest = sorted(errors, key=reading_order)[offset:]
    room = ANSWER_LIMIT - len(compact(answer))
    page = take_within(map(entry, rest), room) or [
        one_line(entry(error), room // 2 - 4) for error in rest[:1]
    ]
    return answer | {"errors": page, "nextOffset": offset + len(page) if len(page) < len(rest) else None}


def _message_of(condition: Condition) -> str:
    behind = "this list may miss its latest errors; harness_pgo waits for it" * (
        condition.state in ("running", "waiting")
    )
    return one_line(mask(condition.message), 200) or behind
