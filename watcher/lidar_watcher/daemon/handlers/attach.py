"""A connected client. It begins its session only if told to: else the first tool call does."""

import anyio

from lidar_engine.core.errors import ConfigError
from lidar_watcher.daemon.checks.planner import no_progress
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.protocol.requests import Attach


async def handle(service: Service, request: Attach, channel: Channel) -> None:
    sessions = service.sessions
    if not (request.begin or request.session in sessions.live or sessions.store.load(request.session)):
        await channel.reply({})
        await anyio.sleep_forever()
    live = await sessions.open(request, implicit=False)
    with service.connected(live):
        try:
            await sessions.warm_up(live, no_progress)
        except ConfigError as error:
            service.log_activity(str(error))
        await channel.reply({})
        await anyio.sleep_forever()
