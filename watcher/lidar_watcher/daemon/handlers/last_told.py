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
    """A channel that notes each reply in the request's session."""

    service: Service
    request: SessionRequest[Any]
    channel: Channel

    async def progress(self, text: str) -> None:
        await self.channel.progress(text)

    async def frame(self, frame: object) -> None:
        await self.channel.frame(frame)

    async def reply(self, result: Any, *, confirm: bool = False) -> None:
        await self.channel.reply(result, confirm=confirm)
        text = _as_the_model_reads_it(self.request, result)
        live = self.service.sessions.live.get(self.request.session)
        if text and live:
            live.last_told = {
                "time": time.time(),
                "occasion": _occasion(self.request),
                "text": text,
                "isJson": not isinstance(self.request, Hook),
            }
            self.service.changed.fire()


def _as_the_model_reads_it(request: SessionRequest[Any], result: Any) -> str:
    if isinstance(request, Hook):
        # A hook's warning is for the user, and never reaches the model.
        return "\n".join(filter(None, (result["refusal"], result["context"])))
    if not result:
        return ""
    return compact(result)


def _occasion(request: SessionRequest[Any]) -> str:
    if isinstance(request, Hook):
        occasion = _HOOKS.get(request.event, "after a tool call")
    elif isinstance(request, ListErrors):
        occasion = "by harness_status"
    else:
        occasion = f"by harness_{request.op}"
    if request.agent:
        occasion += f", to sub-agent {one_line(request.agent, 20)}"
    return occasion
