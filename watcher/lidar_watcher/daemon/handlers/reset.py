"""`harness_reset`."""

from dataclasses import replace

from lidar_engine.core.text import plural
from lidar_engine.delta.telling import start_over
from lidar_engine.report import sentences
from lidar_watcher.daemon.handlers import baseline
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.sessions.starts import StartChecks
from lidar_watcher.daemon.sessions.unchecked import UncheckedFiles
from lidar_watcher.protocol.requests import (
    Reset,
)


async def handle(service: Service, request: Reset, channel: Channel) -> None:
    sessions, live = service.sessions, await baseline.open_with_commands(service, request, channel.progress)
    now, mark = service.index.now(), await sessions.updates.mark()
    start = await sessions.starts.save(mark, now)
    async with sessions.consult(
        live, service.config.wait, channel.progress, baseline.QUICK_CHECKS_ONLY
    ) as view:
        forgiven = len(view.session.open_errors(service.config.fail_on))
        view = view.without_earlier_commands()
        # A partial run is taken in again, as a baseline that knows what it could not reach.
        up_to_date = [c.name for c in view.conditions if c.state == "ok"]
        view = replace(view, session=start_over(view.session, now, mark, start, up_to_date))
        size = f" It has {plural(view.session.total, 'error')}." if view.baseline_is_whole else ""
        message = [f"New baseline; {plural(forgiven, 'open error')} forgiven.{size}"]
        answer = {
            "ok": baseline.all_could_run(view),
            "message": sentences.join(message + baseline.remarks(service, view)),
            "commands": baseline.labels(view),
        }
        await channel.reply(answer, confirm=True)
        sessions.keep(live, replace(view.session, counted=view.baseline_is_whole))
        live.start_checks, live.unchecked = StartChecks(), UncheckedFiles()
    await sessions.take_baselines(live)
