"""`harness_pgo`."""

from dataclasses import replace

from lidar_engine.core.notices import NeedsTrust
from lidar_engine.core.text import plural
from lidar_engine.delta.session import News
from lidar_engine.delta.telling import end_round, tell, tell_withdrawn
from lidar_engine.report import sentences
from lidar_engine.report.answers import delta_answer
from lidar_engine.report.entries import compact
from lidar_engine.report.notices import describe
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.sessions.view import Finish
from lidar_watcher.protocol.requests import (
    Pgo,
)


async def handle(service: Service, request: Pgo, channel: Channel) -> None:
    sessions, live = service.sessions, await service.sessions.open(request, implicit=True)
    seconds = service.config.wait if request.wait_seconds is None else request.wait_seconds
    is_asked_again = live.last_asked_about == service.index.last_change
    live.last_asked_about = service.index.last_change
    finish = Finish(
        lambda view: view.has_open_warm_errors(service.config.fail_on),
        waits_for_slow_checks=is_asked_again or request.wait_seconds is not None,
        is_thorough=bool(request.wait_seconds),
    )
    async with sessions.consult(live, seconds, channel.progress, finish) as view:
        config, session = service.config, view.session
        unchecked = await sessions.unchecked(live, view, config) if view.conditions else []
        remarks = [sentences.unchecked(unchecked), sessions.store.problem]
        for warning in view.assigned.warnings:
            if isinstance(warning, NeedsTrust) and warning not in session.news.notices:
                remarks.append(describe(warning))  # for as long as it holds
        if not session.counted and view.baseline_is_whole:
            remarks.append(f"The baseline has {plural(session.baseline_count, 'error')}.")
            session = replace(session, counted=True)
        session, review_due = end_round(session, config.review_every)
        if review_due:
            remarks.append(sentences.REVIEW_DUE)
        session, withdrawn = tell_withdrawn(session, request.agent)
        remarks.insert(0, sentences.withdrawn(withdrawn))
        is_outdated = sessions.outdated_test(view)
        told = tell(
            session,
            config.auto_reset_threshold,
            request.agent,
            lambda error: config.is_told(error.diagnostic) and not is_outdated(error),
            view.preview.errors,
        )
        remarks[:0] = sessions.fix_commands(told.errors, view)
        problems = list(view.assigned.problems)
        unconfirmed = [each.spec.name for each in view.assigned.checkers if each.needs_cold_run]
        if unconfirmed and not told.session.open_errors(config.fail_on):
            problems.append(sentences.unconfirmed(unconfirmed))
        answer = delta_answer(
            told, config.fail_on, view.conditions, problems, remarks, len(view.preview.errors)
        )
        session = told.session if told.session.news == News() else replace(told.session, news=News())
        await channel.reply(answer, confirm=session is not live.session)
        sessions.keep(live, session)
        sessions.count_answer(live, view, len(compact(answer)))
