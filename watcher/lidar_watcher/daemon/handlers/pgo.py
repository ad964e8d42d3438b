"""`harness_pgo`: the errors that are new to a session."""

from dataclasses import replace

from lidar_engine.core.notices import NeedsTrust
from lidar_engine.core.text import plural
from lidar_engine.delta.session import Session
from lidar_engine.delta.telling import Told, end_round, tell, tell_withdrawn
from lidar_engine.delta.tracks import Tracked
from lidar_engine.report import sentences
from lidar_engine.report.answers import delta_answer
from lidar_engine.report.entries import compact
from lidar_engine.report.notices import describe
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.sessions.failures import note_failures_told, without_past_failures
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.view import Finish, SessionView
from lidar_watcher.protocol.requests import Pgo


async def handle(service: Service, request: Pgo, channel: Channel) -> None:
    sessions = service.sessions
    live = await sessions.open(request, implicit=True)
    seconds = service.config.wait if request.wait_seconds is None else request.wait_seconds
    finish = _finish_for(service, request, live)
    async with sessions.consult(live, seconds, channel.progress, finish) as view:
        session, remarks = await _remarks(service, live, view, request.agent)
        turn = without_past_failures(session.turn, view.conditions)
        turn, known_failures = note_failures_told(turn, request.agent, view.conditions)
        told = _tell(service, view, session.with_turn(turn), request.agent)
        answer = delta_answer(
            told,
            service.config.fail_on,
            view.conditions,
            _problems(service, view, told.session),
            [*sessions.fix_commands(told.errors, view), *remarks],
            early_count=len(view.preview.errors),
            known_failures=known_failures,
        )
        session = told.session.without_news()
        await channel.reply(answer, confirm=session is not live.session)
        sessions.keep(live, session)
        sessions.count_answer(live, view, len(compact(answer)))


def _finish_for(service: Service, request: Pgo, live: LiveSession) -> Finish:
    """An agent that names a time, or asks again with no edit, is willing to wait for slow checks."""
    is_asked_again = live.last_asked_about == service.index.last_change
    live.last_asked_about = service.index.last_change
    return Finish(
        is_too_early=lambda view: view.has_open_warm_errors(service.config.fail_on),
        waits_for_slow_checks=is_asked_again or request.wait_seconds is not None,
        is_thorough=bool(request.wait_seconds),
    )


async def _remarks(
    service: Service, live: LiveSession, view: SessionView, reader: str
) -> tuple[Session, list[str]]:
    """Returns the session and the sentences that don't keep the answer from converging."""
    session, withdrawn = tell_withdrawn(view.session, reader)
    remarks = [sentences.withdrawn(withdrawn)]
    if view.conditions:
        remarks.append(sentences.unchecked(await service.sessions.unchecked(live, view, service.config)))
    remarks.append(service.sessions.store.problem)
    for warning in view.assigned.warnings:
        if isinstance(warning, NeedsTrust) and warning not in session.news.notices:
            remarks.append(describe(warning))  # for as long as it holds
    if not session.baseline_counted and view.baseline_is_whole:
        remarks.append(f"The baseline has {plural(session.baseline_count, 'error')}.")
        session = replace(session, baseline_counted=True)
    session, is_review_due = end_round(session, service.config.review_every)
    if is_review_due:
        remarks.append(sentences.REVIEW_DUE)
    return session, remarks


def _tell(service: Service, view: SessionView, session: Session, reader: str) -> Told:
    config = service.config
    is_outdated = service.sessions.outdated_test(view)

    def is_wanted(error: Tracked) -> bool:
        return config.is_told(error.diagnostic) and not is_outdated(error)

    return tell(session, config.auto_reset_threshold, reader, is_wanted, view.preview.errors)


def _problems(service: Service, view: SessionView, session: Session) -> list[str]:
    """Returns the sentences that keep the answer from converging."""
    problems = list(view.assigned.problems)
    unconfirmed = [checker.spec.name for checker in view.assigned.checkers if checker.needs_cold_run]
    if unconfirmed and not session.open_errors(service.config.fail_on):
        problems.append(sentences.unconfirmed(unconfirmed))
    return problems
