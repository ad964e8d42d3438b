"""`harness_status`."""

from lidar_engine.checking.trust import Condition
from lidar_engine.core import globs
from lidar_engine.core.paths import relative_within
from lidar_engine.report.answers import status_answer
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.protocol.requests import (
    ListErrors,
)

_PATIENCE, _FIRST_PATIENCE = 3, 10  # seconds


async def handle(service: Service, request: ListErrors, channel: Channel) -> None:
    live = await service.sessions.open(request, implicit=True)
    # It can list nothing without a first result. After that it names a checker that is behind.
    has_results = any(track.settled for track in live.session.tracks.values())
    seconds = min(service.config.wait, _PATIENCE if has_results else _FIRST_PATIENCE)
    async with service.sessions.consult(live, seconds, channel.progress) as view:
        if request.show == "open":
            errors = view.session.open_errors(service.config.fail_on)
        else:
            errors = [e for e in view.session.errors() if request.show == "all" or e.standing != "open"]
        errors = [error for error in errors if service.config.is_told(error.diagnostic)]
        inside = relative_within(request.path, service.index.root)
        inside = (request.path if inside is None else inside).removeprefix("./").strip("/")
        if inside not in ("", "."):
            matches = globs.matcher((inside, f"{inside}/**"))
            errors = [e for e in errors if e.diagnostic.file == inside or matches(e.diagnostic.file)]
        problems = [Condition("config", "failed", problem) for problem in view.assigned.problems]
        unchecked = await service.sessions.unchecked(live, view, service.config)
        await channel.reply(status_answer(errors, request.offset, [*problems, *view.conditions], unchecked))
