"""The review's part in a hook's answer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line
from lidar_engine.delta.mentions import Mention, Topic
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.session import Session
from lidar_engine.delta.telling import end_round
from lidar_engine.report.entries import take_within
from lidar_watcher.daemon.handlers.hook.call import HookCall
from lidar_watcher.daemon.sessions.view import SessionView

if TYPE_CHECKING:
    from lidar_engine.review.findings import Finding

_FINDINGS_LIMIT = 1200


async def review_if_due(
    call: HookCall, view: SessionView, session: Session, *, wrote: bool
) -> tuple[Session, list[str]]:
    """Returns a line for each new finding. A round is any tool call that wrote, to whatever file."""
    config, reviews = call.config, call.service.reviews
    session = replace(session, news=replace(session.news, changed=wrote))
    session, is_due = end_round(session, config.review_every)
    if wrote and config.review_every:
        reviews.warm()
    if not is_due and not session.turn.is_review_overdue:
        return session, []

    review = await reviews.within(config.hook_wait, replace(view, session=session), call.channel.progress)
    turn = replace(session.turn, is_review_overdue=review is None)
    lines: list[str] = []
    if review is not None:
        turn, lines = _tell_findings(turn, review.findings)
    return session.with_turn(turn), lines


def _tell_findings(turn: Turn, findings: Sequence["Finding"]) -> tuple[Turn, list[str]]:
    """Findings that don't fit are told at the next review."""
    mentions = []
    untold = []
    for finding in findings:
        mention = Mention(Topic.REVIEW_FINDING, finding.key)
        if not finding.is_minor and mention not in turn.said_in_session:
            mentions.append(mention)
            untold.append(finding)
    lines = take_within(map(_line_for, untold), _FINDINGS_LIMIT)
    return turn.with_said_in_session(*mentions[: len(lines)]), lines


def _line_for(finding: "Finding") -> str:
    place = ":".join(map(str, filter(None, (finding.file, finding.line))))
    return one_line(mask(f"{place} {finding.category}: {finding.message}"), 400)
