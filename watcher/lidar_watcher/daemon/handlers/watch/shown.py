"""The sessions that a dashboard shows, each as its next answer would leave it. No agent's is changed."""

from dataclasses import dataclass, field, replace

from lidar_engine.core.text import one_line
from lidar_engine.delta.telling import tell
from lidar_watcher.daemon.checks.assignments import CheckerSet
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.unchecked import UncheckedFiles
from lidar_watcher.daemon.sessions.view import SessionView


@dataclass(eq=False)
class ShownSession:
    """One session on a dashboard. Its view is made anew only when something has changed."""

    live: LiveSession
    # "" for the dashboard itself.
    label: str = ""
    view: SessionView = field(init=False)
    # What the view rests on.
    _basis: object = None
    # The session's own finder may be in use by an answer. This one lasts until a reset moves `began`.
    _unchecked: UncheckedFiles = field(default_factory=UncheckedFiles)
    _began: int | None = None

    async def catch_up(self, service: Service, assigned: CheckerSet) -> None:
        session = self.live.session
        basis: list[object] = [session, assigned]
        for checker in assigned.checkers:
            basis += [checker.result, checker.early_result, checker.current, checker.condition(session.began)]
        if basis == self._basis and self.view.baseline_is_whole:
            return
        view = await service.sessions.updates.view(self.live, assigned)
        # Telling settles which errors join the baseline.
        self.view = replace(view, session=tell(view.session, service.config.auto_reset_threshold).session)
        self._basis = basis

    def cannot_check(self, problem: str) -> None:
        self.view = SessionView(self.live.session, CheckerSet(problems=(problem,)), ())
        self._basis = None

    async def unchecked(self, service: Service) -> list[str]:
        session = self.view.session
        if not self.view.conditions:
            return []
        if self._began != session.began:
            self._unchecked = UncheckedFiles()
            self._began = session.began
        return await self._unchecked.find(service.index, session, self.view.assigned, service.config)


class AgentsAtWork:
    """The sessions of the agents that are connected or use hooks, each with a label of its own."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._shown: dict[LiveSession, ShownSession] = {}

    async def catch_up(self, usual: CheckerSet) -> list[ShownSession]:
        """`usual` is the fallback for an agent that has asked for no checkers yet."""
        service = self._service
        at_work = list(filter(_is_at_work, service.sessions.live.values()))
        for live in self._shown.keys() - at_work:
            del self._shown[live]
        for live in at_work:
            shown = self._shown.setdefault(live, ShownSession(live))
            if not shown.label.startswith(one_line(live.label)):
                shown.label = self._free_label(one_line(live.label))
            await shown.catch_up(service, service.assignments.of(live.demand) or usual)
        return list(self._shown.values())

    def _free_label(self, name: str) -> str:
        taken = {shown.label for shown in self._shown.values()}
        label, number = name, 1
        while label in taken:
            number += 1
            label = f"{name} {number}"
        return label


def _is_at_work(live: LiveSession) -> bool:
    return bool(live.label and (live.connections or live.questions or live.hooked))
