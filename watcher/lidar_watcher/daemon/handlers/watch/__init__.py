"""The stream of frames behind a dashboard."""

import time

import anyio

from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.watch.frames import Frames
from lidar_watcher.protocol.requests import Watch

_PAUSE_SECONDS = 0.05


async def handle(service: Service, request: Watch, channel: Channel) -> None:
    live = await service.sessions.open(request, implicit=False)
    with service.connected(live):
        live.is_watching = True
        frames = Frames(service, live, request)
        changed = service.changed
        last = None
        while True:
            seen, began = changed.count, time.monotonic()
            frame = await frames.next()
            # Many errors make a frame dear, and answers to agents come first.
            pause = max(_PAUSE_SECONDS, 4 * (time.monotonic() - began))
            if frame != last:
                await channel.frame(frame)
            last = frame | {"fixed": []}
            if changed.count == seen:
                await changed.wait()
            await anyio.sleep(pause)
