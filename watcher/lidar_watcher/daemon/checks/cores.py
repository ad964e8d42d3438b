"""The order in which the runs of all the user's daemons get a core."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

import anyio

from lidar_engine.checking.spec import Spec
from lidar_engine.process import usable_cores
from lidar_engine.process.slots import Slots, Urgency
from lidar_watcher.daemon.checks.warm import WarmChecker

_LOOK_SECONDS = 0.25
# An edit waits this long for a CI check to end, before the check gives way.
_PATIENCE_SECONDS = 1.0


class Cores:
    """A CI check may take minutes. So the first core is for edits, and a check has it only on sufferance."""

    def __init__(self, machine: Path) -> None:
        self._slots = Slots(machine, "core", usable_cores())

    @property
    def are_wanted(self) -> bool:
        return self._slots.longest_wait(Urgency.BACKGROUND) > 0

    def for_earlier_tree(self, spec: Spec) -> AbstractAsyncContextManager[int]:
        if spec.when == "edit":
            return self._slots.hold(lambda: Urgency.AWAITED_EDIT)
        return self._slots.hold(lambda: Urgency.AWAITED, lambda: min(1, self._slots.count - 1))

    def for_audit(self) -> AbstractAsyncContextManager[int]:
        return self._slots.hold(lambda: Urgency.BACKGROUND)

    def for_edit(self, checker: WarmChecker) -> AbstractAsyncContextManager[int]:
        return self._slots.hold(lambda: Urgency.AWAITED_EDIT if checker.waiters else Urgency.BACKGROUND)

    @asynccontextmanager
    async def for_ci_check(self, checker: WarmChecker) -> AsyncIterator[None]:
        def urgency() -> Urgency:
            return Urgency.AWAITED if checker.waiters else Urgency.BACKGROUND

        def lowest() -> int:
            may_have_first = checker.waiters > 0 and not checker.has_given_way
            return 0 if may_have_first or self._slots.count == 1 else 1

        async with self._slots.hold(urgency, lowest) as slot, anyio.create_task_group() as tasks:
            if slot == 0 and not checker.has_given_way:
                tasks.start_soon(self._give_way, checker)
            yield
            checker.has_given_way = False
            tasks.cancel_scope.cancel()

    async def _give_way(self, checker: WarmChecker) -> None:
        """Only once for each run, so that steady edits can't starve it."""
        while self._slots.longest_wait(Urgency.AWAITED_EDIT) < _PATIENCE_SECONDS:
            await anyio.sleep(_LOOK_SECONDS)
        checker.has_given_way = checker.is_released = True
        checker.attempt.cancel()
