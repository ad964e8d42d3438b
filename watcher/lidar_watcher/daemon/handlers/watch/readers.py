"""The sessions that a dashboard shows, each as its next answer would leave it. No agent's is changed."""

from dataclasses import dataclass, field, replace
from itertools import count

from lidar_engine.core.text import one_line
from lidar_engine.delta.telling import tell
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.unchecked import UncheckedFiles
from lidar_watcher.daemon.sessions.view import SessionView


@dataclass(eq=False)
class Reader:
    live: LiveSession
    # "" for the dashboard itself.
    label: str = ""
    view: SessionView = field(init=False)
    # What the view rests on.
    _basis: object = None
    # Not the session's own, which an answer may be using.
    _unchecked: tuple[int, UncheckedFiles] | None = None

    async def catch_up(self, service: Service, assigned: CheckerSet) -> None:
        session, threshold = self.live.session, service.config.auto_reset_threshold
        results = [
            (each.result, each.early_result, each.current, each.condition(session.began))
            for each in assigned.checkers
        ]
        if (basis := (session, assigned, results)) != self._basis or not self.view.baseline_is_whole:
            view = await service.sessions.updates.view(self.live, assigned)
            # Telling settles which errors join the baseline.
            self.view, self._basis = replace(view, session=tell(view.session, threshold).session), basis

    def cannot_check(self, problem: str) -> None:
        self.view, self._basis = SessionView(self.live.session, CheckerSet(problems=(problem,)), ()), None

    async def unchecked(self, service: Service) -> list[str]:
        session = self.view.session
        if not self.view.conditions:
            return []
        if self._unchecked is None or self._unchecked[0] != session.began:
            self._unchecked = session.began, UncheckedFiles()
        return await self._unchecked[1].find(service.index, session, self.view.assigned, service.config)


class AgentsAtWork:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._readers: dict[LiveSession, Reader] = {}

    async def catch_up(self, usual: CheckerSet) -> list[Reader]:
        """`usual` stands in for the checkers of an agent that has asked for none yet."""
        service = self._service
        at_work = [
            live
            for live in service.sessions.live.values()
            if live.label and (live.connections or live.questions or live.hooked)
        ]
        self._readers = {live: reader for live, reader in self._readers.items() if live in at_work}
        for live in at_work:
            reader = self._readers.setdefault(live, Reader(live))
            if not reader.label.startswith(one_line(live.label)):
                reader.label = self._free_label(one_line(live.label))
            await reader.catch_up(service, service.assignments.of(live.demand) or usual)
        return list(self._readers.values())

    def _free_label(self, label: str) -> str:
        taken = {reader.label for reader in self._readers.values()}
        labels = (f"{label} {number}" if number > 1 else label for number in count(1))
        return next(each for each in labels if each not in taken)
