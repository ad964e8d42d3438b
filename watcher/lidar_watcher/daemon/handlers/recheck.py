"""The dashboard's cold recheck."""

from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.protocol.requests import Recheck


async def handle(service: Service, request: Recheck, channel: Channel) -> None:
    await service.assignments.sync()
    for checker in service.pool.checkers.values():
        checker.demand_run("a cold recheck was asked for", cold=True)
        checker.release()
    await channel.reply({})
