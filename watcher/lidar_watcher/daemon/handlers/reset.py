"""`harness_reset`: takes a new baseline from the errors that stand now."""

from dataclasses import replace

from lidar_engine.core.text import plural
from lidar_engine.delta.telling import start_over
from lidar_engine.report import sentences
from lidar_watcher.daemon.handlers import baseline
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.sessions.starts import StartChecks
from lidar_watcher.daemon.sessions.unchecked import UncheckedFiles
from lidar_watcher.protocol.requests import Reset


async def handle(service: Service, request: Reset, channel: Channel) -> None:
    sessions = service.sessions
    live = await baseline.open_with_commands(service, request, channel.progress)
    now, mark = service.index.now(), await sessions.updates.mark()
    start = await sessions.starts.save(mark, now)
    async with sessions.consult(
        live, service.config.wait, channel.progress, baseline.QUICK_CHECKS_ONLY
    ) as view:
        forgiven = len(view.session.open_errors(service.config.fail_on))
        view = view.without_earlier_commands()
        # A partial run is taken in again, as a baseline that knows what it could not reach.
        up_to_date = sentences.names_of(sentences.in_state(view.conditions, "ok"))
        view = replace(view, session=start_over(view.session, now, mark, start, up_to_date))
        message = [f"New baseline; {plural(forgiven, 'open error')} forgiven."]
        if view.baseline_is_whole:
            message.append(f"It has {plural(view.session.total, 'error')}.")
        answer = {
            "ok": baseline.all_could_run(view),
            "message": sentences.join(message + baseline.remarks(service, view)),
            "commands": baseline.labels(view),
        }
        await channel.reply(answer, confirm=True)
        sessions.keep(live, replace(view.session, baseline_counted=view.baseline_is_whole))
        live.start_checks = StartChecks()
        live.unchecked = UncheckedFiles()
    await sessions.take_awaited_results(live)
