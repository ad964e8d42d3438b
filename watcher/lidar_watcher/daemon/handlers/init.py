"""`harness_init`."""

import time
from dataclasses import replace

from lidar_engine import __version__
from lidar_engine.classify import classify
from lidar_engine.core.text import plural, printable, some_of
from lidar_engine.delta.session import reading_order
from lidar_engine.delta.telling import tell
from lidar_engine.report.answers import with_errors
from lidar_watcher.daemon.handlers import baseline
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.protocol.requests import (
    Init,
)


async def handle(service: Service, request: Init, channel: Channel) -> None:
    live = await baseline.open_with_commands(service, request, channel.progress)
    complexity = classify(request.task_message) if request.task_message.strip() else "unknown"
    if complexity == "complex":
        live.tasked_at = time.monotonic()
    async with service.sessions.consult(
        live, service.config.wait, channel.progress, baseline.QUICK_CHECKS_ONLY
    ) as view:
        # If another tool was called first, what it would have listed as new is shown here instead.
        session = tell(view.session, 0, wanted=lambda error: error.predates_session).session
        pending = baseline.awaiting_first_run(view)
        older = [] if session.listed else [e for e in session.errors() if e.standing == "baseline"]
        older = [error for error in older if service.config.is_told(error.diagnostic)]
        listed = [error for error in older if not error.diagnostic.is_advice]
        advice = len(older) - len(listed)
        open_count = len(session.open_errors(service.config.fail_on))
        answer = {
            "ok": baseline.all_could_run(view),
            "version": __version__,
            "cwd": printable(service.index.root),
            "pgoConfigured": bool(view.conditions),
            "pgoCommands": baseline.labels(view),
            "pgoLabel": some_of([condition.name for condition in view.conditions]) or "none",
            "complexity": complexity,
            "baselineErrorCount": None if pending else session.baseline_count,
            "baselineErrors": [],
        }
        message = [
            "" if pending or not view.conditions else f"Baseline {'kept' if session.listed else 'taken'}.",
            f"{plural(open_count, 'error')} open: call harness_pgo." if open_count else "",
            f"Not listed: {plural(advice, 'older warning')} that only advise." if advice else "",
            *baseline.remarks(service, view),
            "A simple task needs no check unless a file changes." if complexity == "simple" else "",
        ]
        rest = "harness_status with show=baseline lists the rest."
        answer = with_errors(answer, "baselineErrors", sorted(listed, key=reading_order), message, rest)
        await channel.reply(answer, confirm=True)
        whole, news = view.baseline_is_whole, replace(session.news, notices=())
        service.sessions.keep(
            live, replace(session, counted=whole, listed=session.listed or whole, news=news)
        )
