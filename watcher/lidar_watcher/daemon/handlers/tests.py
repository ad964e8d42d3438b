"""`harness_tests`."""

from lidar_engine.report.notices import describe
from lidar_engine.suites.verdict import DISABLED, empty_answer
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.protocol.requests import RunTests


async def handle(service: Service, request: RunTests, channel: Channel) -> None:
    live = await service.sessions.open(request, implicit=True)
    config = service.config
    if problem := service.live_config.problem:
        await channel.reply(empty_answer(f"Nothing ran, as the config is broken: {problem}"))
    elif not config.tests.enabled:
        await channel.reply(empty_answer(DISABLED))
    elif unapproved := service.tests_need_trust(live):
        await channel.reply(empty_answer(f"Nothing ran. {describe(unapproved)}"))
    else:
        seconds = config.tests_wait if request.wait_seconds is None else request.wait_seconds
        with service.connected(live):
            run = await service.test_runs.ask(live, config, seconds, channel.progress)
        await channel.reply(run.verdict.as_answer())
