"""`harness_tests`."""

import time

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
    else:
        seconds = config.tests_wait if request.wait_seconds is None else request.wait_seconds
        deadline = time.monotonic() + seconds
        if any(checker.spec.tool == "maven" for checker in service.pool.checkers.values()):
            # Its checker and its tests both build in `target/`.
            async with service.sessions.consult(live, seconds, channel.progress):
                pass
        with service.connected(live):
            run = await service.test_runs.ask(live, config, deadline - time.monotonic(), channel.progress)
        await channel.reply(run.verdict.as_answer())
