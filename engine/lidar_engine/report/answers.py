"""The answers of the MCP tools, with the contract's keys in the contract's order."""

from collections.abc import Collection, Sequence
from typing import Any

from lidar_engine.checking.trust import Condition, has_checker
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, printable
from lidar_engine.delta.telling import Told
from lidar_engine.delta.tracks import Tracked, ids_of, reading_order
from lidar_engine.report import sentences
from lidar_engine.report.entries import ANSWER_LIMIT, compact, entry, fit, take_or_count, take_within
from lidar_engine.report.notices import describe_all

Answer = dict[str, Any]

# It takes the room of any real offset, while the size of a page is worked out.
_LARGEST_OFFSET = 10**9


def delta_answer(
    told: Told,
    fail_on: str,
    conditions: Sequence[Condition],
    problems: Sequence[str],
    remarks: Sequence[str],
    *,
    early_count: int = 0,
    known_failures: Collection[str] = (),
) -> Answer:
    """The answer of `harness_pgo`. `problems` keep it from converging, and `remarks` don't."""
    session = told.session
    new_ids = ids_of(told.errors)
    open_ids = ids_of(session.open_errors(fail_on))
    is_finished = has_checker(conditions) and all(condition.finished for condition in conditions)
    answer: Answer = {
        "converged": is_finished and not problems and not new_ids and not open_ids,
        "autoReset": told.flood is not None,
        "newErrorCount": len(new_ids),
        "totalUniqueErrors": session.total + early_count,
        "newErrors": [],
    }
    message = [
        sentences.counts(len(new_ids), session.news, len(open_ids - new_ids)),
        *problems,
        *sentences.trouble(conditions, known_failures=known_failures),
        *sentences.explain(told),
        *describe_all(session.news.notices),
        *remarks,
    ]
    if new_ids <= open_ids:
        rest = "harness_status lists the rest."
    else:
        rest = "harness_status with show=all lists the rest."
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
    """Fills `key` with as many errors as fit, and ends the message with `rest` if those are not all."""
    text = sentences.join(message)
    if not errors:
        return answer | {"message": text}
    room = ANSWER_LIMIT - len(compact(answer | {"message": f"{text} {rest}"}))
    entries, is_whole = fit(errors, room, summary=summary)
    if not is_whole:
        text += f" {rest}"
    return answer | {key: entries, "message": text}


def status_answer(
    errors: Sequence[Tracked], offset: int, conditions: Sequence[Condition], unchecked: Sequence[str]
) -> Answer:
    """One page of `harness_status`."""
    answer: Answer = {
        "checkers": _checker_rows(conditions),
        "total": len(errors),
        "errors": [],
        "nextOffset": _LARGEST_OFFSET,
        "unchecked": take_or_count(list(map(printable, unchecked)), ANSWER_LIMIT // 4),
    }
    room = ANSWER_LIMIT - len(compact(answer))
    remaining = sorted(errors, key=reading_order)[offset:]
    page = take_within(map(entry, remaining), room)
    if remaining and not page:
        page = [one_line(entry(remaining[0]), room // 2 - 4)]
    next_offset = None
    if len(page) < len(remaining):
        next_offset = offset + len(page)
    return answer | {"errors": page, "nextOffset": next_offset}


def _checker_rows(conditions: Sequence[Condition]) -> list[dict[str, str]]:
    """In a large monorepo, the checkers that are fine make way for the errors."""
    rows = []
    for condition in sorted(conditions, key=lambda condition: condition.state == "ok"):
        message = one_line(mask(condition.message), 200)
        if not message and condition.state in ("running", "waiting"):
            message = "this list may miss its latest errors; harness_pgo waits for it"
        rows.append({"name": one_line(condition.name, 120), "state": condition.state, "message": message})
    shown = len(take_within(map(compact, rows), ANSWER_LIMIT // 2))
    if shown == len(rows):
        return rows
    others = {
        "name": f"and {len(rows) - shown} more",
        "state": rows[shown]["state"],
        "message": "see `lidar-harness status`",
    }
    return [*rows[:shown], others]
