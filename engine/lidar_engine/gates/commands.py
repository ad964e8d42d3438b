"""Runs a gate's command, or the guarded command, to its end."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import anyio

from lidar_engine.gates.model import Gate, GateCommand, GuardError
from lidar_engine.gates.output import HeadAndTail, with_note
from lidar_engine.git.command import without_git_variables
from lidar_engine.process import Child, ProcessError, read_waiting, reaper
from lidar_engine.process.tree import ProcessTree

# As timeout(1) and the shells report them.
TIMED_OUT = 124
NOT_STARTED = 127
_GATE_GRACE = 1.0
# An agent may need a moment to save its session.
GUARDED_GRACE = 3.0


@dataclass(frozen=True, slots=True)
class Ended:
    exit_code: int
    output: str


async def run_for_gate(command: GateCommand, gate: Gate, stdin: str = "") -> Ended:
    """Runs `command` in the gate's folder and within its timeout, with stdout and stderr as one."""
    words = [command] if isinstance(command, str) else list(command)
    argv = ["/bin/sh", "-c", *words] if len(words) == 1 else words
    tree, output = ProcessTree(), HeadAndTail()
    cwd = os.path.abspath(gate.cwd or ".")
    if not os.path.isdir(cwd):
        return Ended(NOT_STARTED, with_note("", f"the gate's folder does not exist: {cwd}"))
    try:
        child = Child(argv, cwd=cwd, env=_environment(tree, os.environ, cwd), merge_stderr=True)
    except ProcessError as error:
        return Ended(NOT_STARTED, with_note("", str(error)))
    status = None
    try:
        tree.adopt(child.pid, leads_group=True)
        with anyio.move_on_after(gate.timeout_ms / 1000 if gate.timeout_ms else None):
            status = await child.communicate(stdin.encode("utf-8", "replace"), output.add, output.add)
    finally:
        try:
            if status is None:
                await tree.end(_GATE_GRACE)
                assert child.stdout is not None
                output.add(read_waiting(child.stdout))
        finally:
            child.end()
    if status is None:
        return Ended(TIMED_OUT, with_note(output.text(), f"timed out after {gate.timeout_ms:g} ms"))
    return Ended(_as_a_shell_reports(status), output.text())


async def run_attached(argv: Sequence[str], cwd: str, environ: Mapping[str, str], tree: ProcessTree) -> int:
    """Runs a command on our own stdin, stdout and terminal. Its background jobs end with it."""
    # Only the terminal's foreground group may read from it, so there the command stays in ours.
    own_group = not _has_terminal()
    try:
        popen = subprocess.Popen(
            argv,
            cwd=cwd,
            env=_environment(tree, environ, cwd),
            process_group=0 if own_group else None,
        )
    except (OSError, ValueError) as error:
        raise GuardError(f"could not start {argv[0]!r}: {getattr(error, 'strerror', error)}") from error
    tree.adopt(popen.pid, leads_group=own_group)
    if own_group:
        reaper.adopt(popen.pid)
    try:
        while (status := popen.poll()) is None:
            await anyio.sleep(0.02)
    finally:
        await tree.end(GUARDED_GRACE, detached_too=popen.poll() is None)
        popen.poll()
        reaper.release(popen.pid)
    return _as_a_shell_reports(status)


def _as_a_shell_reports(status: int) -> int:
    return status if status >= 0 else 128 - status


def _has_terminal() -> bool:
    try:
        os.close(os.open(os.ctermid(), os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _environment(tree: ProcessTree, environ: Mapping[str, str], cwd: str) -> dict[str, str]:
    return tree.environment(without_git_variables(environ) | {"PWD": cwd})
