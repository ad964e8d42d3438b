"""The order in which the runs of all the user's daemons get a core."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from weakref import WeakSet

import anyio

from lidar_engine.checking.spec import Spec
from lidar_engine.process import usable_cores
from lidar_engine.process.slots import Slots, Urgency
from lidar_watcher.daemon.checks.warm import WarmChecker

_LOOK_SECONDS = 0.25
# An edit waits this long for a CI check to end, before the check gives way.
_PATIENCE_SECONDS = 1.0


class Cores:
    """The machine's cores. A CI check may take minutes, so on the first core it gives way to an edit."""

    def __init__(self, machine: Path) -> None:
        self._slots = Slots(machine, "core", usable_cores())
        # The CI checks whose due run has given way once. It never does so again, or edits could starve it.
        self._given_way: WeakSet[WarmChecker] = WeakSet()

    @property
    def are_wanted(self) -> bool:
        return self._slots.longest_wait(Urgency.BACKGROUND) > 0

    def for_earlier_tree(self, spec: Spec) -> AbstractAsyncContextManager[int]:
        if spec.when == "edit":
            return self._slots.hold(lambda: Urgency.AWAITED_EDIT)
        return self._slots.hold(lambda: Urgency.AWAITED, lambda: min(1, self._slots.count - 1))

    def for_audit(self) -> AbstractAsyncContextManager[int]:
        return self._slots.hold(lambda: Urgency.BACKGROUND)

    def for_run(self, checker: WarmChecker) -> AbstractAsyncContextManager[object]:
        if checker.spec.problem:
            return nullcontext()  # its run starts no process
        if checker.spec.when == "edit":
            return self._slots.hold(partial(_urgency, checker))
        return self._for_ci_check(checker)

    @asynccontextmanager
    async def _for_ci_check(self, checker: WarmChecker) -> AsyncIterator[None]:
        def lowest_slot() -> int:
            if self._slots.count == 1 or (checker.waiters and checker not in self._given_way):
                return 0
            return 1

        holding = self._slots.hold(partial(_urgency, checker), lowest_slot)
        async with holding as slot, anyio.create_task_group() as tasks:
            if slot == 0 and checker not in self._given_way:
                tasks.start_soon(self._give_way, checker)
            yield
            self._given_way.discard(checker)
            tasks.cancel_scope.cancel()

    async def _give_way(self, checker: WarmChecker) -> None:
        while self._slots.longest_wait(Urgency.AWAITED_EDIT) < _PATIENCE_SECONDS:
            await anyio.sleep(_LOOK_SECONDS)
        self._given_way.add(checker)
        checker.is_released = True
        checker.attempt.cancel()


def _urgency(checker: WarmChecker) -> Urgency:
    if not checker.waiters:
        return Urgency.BACKGROUND
    if checker.spec.when == "edit":
        return Urgency.AWAITED_EDIT
    return Urgency.AWAITED
