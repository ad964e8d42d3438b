"""`harness_init`: takes a session's baseline, and shows it once."""

import time
from dataclasses import replace

from lidar_engine import __version__
from lidar_engine.classify import classify
from lidar_engine.config import Config
from lidar_engine.core.text import plural, printable, some_of
from lidar_engine.delta.session import Session
from lidar_engine.delta.telling import tell
from lidar_engine.delta.tracks import Tracked, reading_order
from lidar_engine.report.answers import Answer, with_errors
from lidar_engine.report.sentences import names_of
from lidar_watcher.daemon.handlers import baseline
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.sessions.view import SessionView
from lidar_watcher.protocol.requests import Init


async def handle(service: Service, request: Init, channel: Channel) -> None:
    sessions = service.sessions
    live = await baseline.open_with_commands(service, request, channel.progress)
    complexity = "unknown"
    if request.task_message.strip():
        complexity = classify(request.task_message)
    if complexity == "complex":
        live.tasked_at = time.monotonic()

    async with sessions.consult(
        live, service.config.wait, channel.progress, baseline.QUICK_CHECKS_ONLY
    ) as view:
        # If another tool was called first, what it would have listed as new is shown here instead.
        session = tell(view.session, 0, wanted=lambda error: error.predates_session).session
        await channel.reply(_answer(service, view, session, complexity), confirm=True)
        session = replace(
            session.with_notices(()),
            baseline_counted=view.baseline_is_whole,
            baseline_listed=session.baseline_listed or view.baseline_is_whole,
        )
        sessions.keep(live, session)


def _answer(service: Service, view: SessionView, session: Session, complexity: str) -> Answer:
    is_pending = bool(baseline.awaiting_first_run(view))
    answer: Answer = {
        "ok": baseline.all_could_run(view),
        "version": __version__,
        "cwd": printable(service.index.root),
        "pgoConfigured": bool(view.conditions),
        "pgoCommands": baseline.labels(view),
        "pgoLabel": some_of(names_of(view.conditions)) or "none",
        "complexity": complexity,
        "baselineErrorCount": None if is_pending else session.baseline_count,
        "baselineErrors": [],
    }
    listed, advice_count = _errors_to_list(session, service.config)

    message = []
    if view.conditions and not is_pending:
        message.append("Baseline kept." if session.baseline_listed else "Baseline taken.")
    if open_count := len(session.open_errors(service.config.fail_on)):
        message.append(f"{plural(open_count, 'error')} open: call harness_pgo.")
    if advice_count:
        message.append(f"Not listed: {plural(advice_count, 'older warning')} that only advise.")
    message += baseline.remarks(service, view)
    if complexity == "simple":
        message.append("A simple task needs no check unless a file changes.")
    rest = "harness_status with show=baseline lists the rest."
    return with_errors(answer, "baselineErrors", listed, message, rest)


def _errors_to_list(session: Session, config: Config) -> tuple[list[Tracked], int]:
    """Returns the baseline's errors unless they were listed before, and how many more only advise."""
    if session.baseline_listed:
        return [], 0
    listed = []
    advice_count = 0
    for error in session.errors():
        if error.standing != "baseline" or not config.is_told(error.diagnostic):
            continue
        if error.diagnostic.is_advice:
            advice_count += 1
        else:
            listed.append(error)
    return sorted(listed, key=reading_order), advice_count
