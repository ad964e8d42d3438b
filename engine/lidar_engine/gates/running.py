"""Runs gates under their policies, one by one or side by side."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field

import anyio

from lidar_engine.gates.commands import Ended, run_for_gate
from lidar_engine.gates.model import (
    Gate,
    GateError,
    GateEvent,
    GateResult,
    OnEvent,
    ResumeFix,
    awaited,
    is_dry_run,
)
from lidar_engine.gates.output import shorten, with_note

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class InProcessGate(Gate):
    """A built-in gate whose test is a function; its `cmd` is only a label."""

    test: Callable[[], Awaitable[Ended]] = field(kw_only=True)


async def run_gate(
    gate: Gate, *, resume_fix: ResumeFix | None = None, on_event: OnEvent | None = None
) -> GateResult:
    """Runs one gate under its policy. Raises GateError if it stays red."""
    return (await run_gates([gate], resume_fix=resume_fix, on_event=on_event))[0]


async def run_gates(
    gates: Iterable[Gate],
    *,
    parallel: bool = False,
    resume_fix: ResumeFix | None = None,
    on_event: OnEvent | None = None,
) -> list[GateResult]:
    """Runs gates in order until one stays red, or in parallel until all have finished.

    Raises GateError, which holds every result. After a fix, the gates that had passed run again.
    """
    listed = list(gates)
    # A gate's autofix may be needed again after each other gate's fix; two that fight must stop.
    autofixes = 1 + sum(_most_fixes(gate) for gate in listed)
    runs = [
        _GateRun(gate, gate.resume_fix or resume_fix, gate.on_event or on_event, autofixes) for gate in listed
    ]
    if parallel:
        await _in_turn([run for run in runs if run.can_fix], stop_at_red=False)
        async with anyio.create_task_group() as tasks:
            for run in runs:
                if not run.can_fix:
                    tasks.start_soon(run.run)
    else:
        await _in_turn(runs, stop_at_red=True)
    results = [run.result for run in runs if run.result is not None]
    if any(run.raises for run in runs):
        raise GateError(results)
    return results


async def all_results(
    gates: Iterable[Gate], *, parallel: bool = False, on_event: OnEvent | None = None
) -> list[GateResult]:
    """`run_gates` for front ends, to which a red gate is one more result."""
    try:
        return await run_gates(gates, parallel=parallel, on_event=on_event)
    except GateError as error:
        return error.results


def _most_fixes(gate: Gate) -> int:
    return gate.max_resume_attempts if gate.on_fail == "resume-fix" else int(gate.on_fail == "autofix")


@dataclass(eq=False)
class _GateRun:
    """One gate through one `run_gates`, in which it may run several times."""

    gate: Gate
    resume_fix: ResumeFix | None
    on_event: OnEvent | None
    most_autofixes: int
    attempts: int = 0
    fixes: int = 0
    result: GateResult | None = None

    @property
    def can_fix(self) -> bool:
        has_fixer = self.resume_fix is not None or self.gate.resume_cmd is not None
        return self.gate.on_fail == "autofix" or (self.gate.on_fail == "resume-fix" and has_fixer)

    @property
    def raises(self) -> bool:
        return self.result is not None and not self.result.passed and self.gate.on_exhausted == "throw"

    async def run(self) -> None:
        name, policy = self.gate.name, self.gate.on_fail
        if is_dry_run():
            self.result = GateResult(name, True, 1, "", dry_run=True)
        else:
            ended = await self._test()
            if ended.exit_code and self.can_fix:
                ended = await (self._autofix(ended) if policy == "autofix" else self._resume(ended))
            fixed = self.fixes > 0 and not ended.exit_code
            self.result = GateResult(
                name,
                passed=not ended.exit_code,
                attempts=self.attempts,
                output=ended.output,
                autofixed=fixed and policy == "autofix",
                resume_fixed=fixed and policy == "resume-fix",
                exit_code=ended.exit_code,
            )
        await self._tell(self.result)

    async def _test(self) -> Ended:
        self.attempts += 1
        if isinstance(self.gate, InProcessGate):
            return await self.gate.test()
        return await run_for_gate(self.gate.cmd, self.gate)

    async def _autofix(self, red: Ended) -> Ended:
        if self.fixes >= self.most_autofixes:
            return Ended(red.exit_code, with_note(red.output, "another gate keeps undoing this gate's fix"))
        assert self.gate.autofix_cmd is not None
        self.fixes += 1
        # Linters exit non-zero after a partial fix, so only the gate's own command can tell.
        fix = await run_for_gate(self.gate.autofix_cmd, self.gate)
        ended = await self._test()
        return _with_failed_fix(ended, fix) if ended.exit_code and fix.exit_code else ended

    async def _resume(self, ended: Ended) -> Ended:
        while ended.exit_code and self.fixes < self.gate.max_resume_attempts:
            self.fixes += 1
            if self.resume_fix is not None:
                if not await awaited(self.resume_fix(ended.output, self.gate)):
                    break
            else:
                assert self.gate.resume_cmd is not None
                fix = await run_for_gate(self.gate.resume_cmd, self.gate, stdin=ended.output)
                if fix.exit_code:
                    return _with_failed_fix(ended, fix)
            ended = await self._test()
        return ended

    async def _tell(self, result: GateResult) -> None:
        if self.on_event is None:
            return
        event = GateEvent(result.name, "pass" if result.passed else "fail", result.attempts, result.exit_code)
        try:
            await awaited(self.on_event(event))
        except Exception:
            _log.debug("an observer of gate %r raised", result.name, exc_info=True)


async def _in_turn(runs: Sequence[_GateRun], *, stop_at_red: bool) -> None:
    done: set[_GateRun] = set()
    while run := next((waiting for waiting in runs if waiting not in done), None):
        fixes = run.fixes
        await run.run()
        if run.raises and stop_at_red:
            return
        if run.fixes > fixes:
            # A fixer can write anywhere, so whatever passed before it has to pass again.
            done = {other for other in done if other.result is not None and not other.result.passed}
        done.add(run)


def _with_failed_fix(red: Ended, fix: Ended) -> Ended:
    note = with_note(red.output, f"the fix ended with exit status {fix.exit_code}")
    return Ended(red.exit_code, note + shorten(fix.output, 2000))
