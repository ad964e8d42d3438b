"""Guards a command: run it, run the gates, keep or roll back, and tell the next attempt why."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio

from lidar_engine.config import Config, load_config
from lidar_engine.gates import new_failures, pgo
from lidar_engine.gates.builtin import select_gates
from lidar_engine.gates.commands import GUARDED_GRACE, run_attached
from lidar_engine.gates.context import context_path, write_failure_context
from lidar_engine.gates.guard import Guard, Say, guarded_top, guarding, listed
from lidar_engine.gates.loading import gates_of
from lidar_engine.gates.model import Gate, GateError, GateResult, OnEvent
from lidar_engine.gates.rollback.locked_tree import guard_folder
from lidar_engine.gates.running import all_results
from lidar_engine.process.tree import ProcessTree
from lidar_engine.report.notices import describe_all

CONTEXT_VARIABLE = "LIDAR_FAILURE_CONTEXT"
_TAG = "guard"


@dataclass(frozen=True)
class _Failure:
    reason: str
    output: str = ""


@dataclass
class GuardedCommand:
    root: Path
    cwd: str
    argv: Sequence[str]
    say: Say
    on_event: OnEvent
    on_results: Callable[[Sequence[GateResult]], None]
    allow_dirty: bool = False
    attempts: int = 1
    names: Sequence[str] | None = None
    parallel: bool = False
    # Tells a caller that cancelled `run` whether there was anything to roll back.
    started: bool = False

    async def run(self) -> bool:
        """Whether the work was kept. Cancelling stops the command and rolls back."""
        async with guarding(self.root, not self.allow_dirty, None, self.say) as guard:
            gates = await self._read_gates(load_config(self.root), guard)
            notes = guard_folder(await guarded_top(self.root))
            environ = {name: value for name, value in os.environ.items() if name != CONTEXT_VARIABLE}
            context_path(notes, _TAG).unlink(missing_ok=True)
            for attempt in range(1, self.attempts + 1):
                await anyio.lowlevel.checkpoint()
                if attempt > 1:
                    self.say(f"attempt {attempt} of {self.attempts}")
                failure = await self._attempt(guard, gates, environ)
                if failure is None:
                    context_path(notes, _TAG).unlink(missing_ok=True)
                    return True
                if guard.dry_run:
                    break
                path = write_failure_context(notes, _TAG, failure.reason, failure.output)
                environ[CONTEXT_VARIABLE] = str(path)
        return False

    async def _read_gates(self, config: Config, guard: Guard) -> list[Gate]:
        configured = gates_of(self.root, config)
        built_in = {pgo.NAME, new_failures.NAME} - {gate.name for gate in configured}
        names = [name for name in self.names or () if name not in built_in]
        gates = select_gates(self.root, configured, names) if names or not self.names else []
        wants_tests = new_failures.NAME in self.names if self.names else config.tests.enabled
        if wants_tests and new_failures.NAME in built_in:
            gates.append(await new_failures.tests_gate(self.root, config))
        if pgo.NAME not in built_in:
            return gates
        before = pgo.Scan({}) if guard.dry_run else await pgo.Scan.of(self.root, config, self.say)
        if before.failures:
            self.say(f"pgo will fail unless the command mends this:\n{listed(describe_all(before.failures))}")
        if before.has_checker or guard.dry_run:
            # Last, so that it judges the tree as the other gates' fixes leave it.
            return [*gates, pgo.pgo_gate(self.root, config, before, self.say)]
        self.say("pgo is skipped: there is no checker" + ("" if gates else ", and no other gate either"))
        return gates

    async def _attempt(self, guard: Guard, gates: list[Gate], environ: dict[str, str]) -> _Failure | None:
        tree = ProcessTree()
        failure: _Failure | None = _Failure("stopped")
        self.started = True
        try:
            failure = await self._run_and_judge(gates, environ, tree)
        finally:
            if failure is not None:
                # Nothing that the command started may write after the rollback.
                await tree.end(GUARDED_GRACE)
                outcome = await guard.roll_back()
                if guard.dry_run:
                    self.say(f"{failure.reason}; dry run, so nothing is rolled back")
                elif outcome.changed:
                    self.say(f"{failure.reason}; rolled back. `lidar-harness guard --undo` brings it back")
                else:
                    self.say(f"{failure.reason}; there was nothing to roll back")
        return failure

    async def _run_and_judge(
        self, gates: list[Gate], environ: dict[str, str], tree: ProcessTree
    ) -> _Failure | None:
        status = await run_attached(self.argv, self.cwd, environ, tree)
        # Ctrl-C reaches the command too, which may exit 0 before we have heard of it.
        await anyio.sleep(0.01)
        if status:
            return _Failure(f"the command ended with exit status {status}")
        results = await all_results(gates, parallel=self.parallel, on_event=self.on_event)
        self.on_results(results)
        failed = [result for result in results if not result.passed]
        if not failed:
            return None
        output = "\n".join(f"--- {result.name} ---\n{result.output}" for result in failed)
        return _Failure(str(GateError(failed)), output)
