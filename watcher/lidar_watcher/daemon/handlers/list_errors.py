"""`harness_status`: pages through a session's errors, and marks none as told."""

from collections.abc import Callable

from lidar_engine.checking.trust import Condition
from lidar_engine.core import globs
from lidar_engine.core.paths import relative_within
from lidar_engine.delta.session import Session
from lidar_engine.delta.tracks import Tracked
from lidar_engine.report.answers import status_answer
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.protocol.requests import ListErrors

# Nothing can be listed without a first result. After that, a checker that is behind is only named.
_FIRST_WAIT_SECONDS = 10
_WAIT_SECONDS = 3


async def handle(service: Service, request: ListErrors, channel: Channel) -> None:
    live = await service.sessions.open(request, implicit=True)
    seconds = min(service.config.wait, _FIRST_WAIT_SECONDS)
    if any(track.has_baseline for track in live.session.tracks.values()):
        seconds = min(seconds, _WAIT_SECONDS)
    async with service.sessions.consult(live, seconds, channel.progress) as view:
        errors = _errors_asked_for(service, request, view.session)
        conditions = []
        for problem in view.assigned.problems:
            conditions.append(Condition("config", "failed", problem))
        conditions += view.conditions
        unchecked = await service.sessions.unchecked(live, view, service.config)
        await channel.reply(status_answer(errors, request.offset, conditions, unchecked))


def _errors_asked_for(service: Service, request: ListErrors, session: Session) -> list[Tracked]:
    config = service.config
    candidates = session.open_errors(config.fail_on) if request.show == "open" else session.errors()
    is_asked_for = _path_test(request.path, service.index.root)
    errors = []
    for error in candidates:
        if request.show == "baseline" and error.standing == "open":
            continue
        if config.is_told(error.diagnostic) and is_asked_for(error.diagnostic.file):
            errors.append(error)
    return errors


def _path_test(asked: str, root: str) -> Callable[[str], object]:
    """`asked` is a file, a folder or a glob, and may be absolute."""
    relative = relative_within(asked, root)
    if relative is None:
        relative = asked
    pattern = relative.removeprefix("./").strip("/")
    if pattern in ("", "."):
        return lambda path: True
    matches = globs.matcher((pattern, f"{pattern}/**"))
    return lambda path: path == pattern or matches(path)
