"""Keeps the last thing that each session was told, for the dashboard."""

import time
from dataclasses import dataclass
from typing import Any

from lidar_engine.core.text import one_line
from lidar_engine.report.entries import compact
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.protocol.requests import Hook, ListErrors, SessionRequest

_HOOKS = {"start": "at the start", "prompt": "with the prompt", "stop": "at the stop"}


@dataclass(frozen=True, slots=True)
class RecordingChannel:
    service: Service
    request: SessionRequest[Any]
    channel: Channel

    async def progress(self, text: str) -> None:
        await self.channel.progress(text)

    async def frame(self, frame: object) -> None:
        await self.channel.frame(frame)

    async def reply(self, result: Any, *, confirm: bool = False) -> None:
        await self.channel.reply(result, confirm=confirm)
        request = self.request
        if isinstance(request, Hook):
            # Its warning is for the user, and never reaches the model.
            text = "\n".join(filter(None, (result["refusal"], result["context"])))
            occasion = _HOOKS.get(request.event, "after a tool call")
        else:
            text = compact(result) if result else ""
            occasion = f"by harness_{'status' if isinstance(request, ListErrors) else request.op}"
        if text and (live := self.service.sessions.live.get(request.session)):
            reader = f", to sub-agent {one_line(request.agent, 20)}" * bool(request.agent)
            live.last_told = {
                "time": time.time(),
                "occasion": occasion + reader,
                "text": text,
                "isJson": not isinstance(request, Hook),
            }
            self.service.changed.fire()
