"""The sandbox. Every process that starts within `confined` is held to its rules, with all that it starts.

On Linux, a short-lived thread gives up its rights and then starts the process, which inherits the loss.
That needs no privilege and no helper program.
"""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeVar

from lidar_engine.process.sandbox import landlock, seatbelt, seccomp
from lidar_engine.process.sandbox.refusals import Refusal, find_refusal
from lidar_engine.process.sandbox.rules import Rules

__all__ = ["Refusal", "Rules"]

_Result = TypeVar("_Result")
_KEPT_OUTPUT = 64 * 1024
_PROOF = 'echo >"$1/permitted"; echo >"$2/forbidden"'


@dataclass(frozen=True, slots=True)
class _Confinement:
    rules: Rules
    # The output, rules and folder of the last process that failed. Shared with the blocks within this one.
    failures: list[tuple[bytes, Rules, str]] = field(default_factory=list)


_current: ContextVar[_Confinement | None] = ContextVar("sandbox", default=None)


@contextmanager
def confined(rules: Rules | None) -> Iterator[None]:
    """With None, or where the system has no sandbox, processes start unconfined."""
    with _using(None if rules is None or why_missing() else _Confinement(rules)):
        yield


@contextmanager
def allowing(*folders: str, network: bool = False) -> Iterator[None]:
    """Adds folders of ours, or the network, to the rules that are in force."""
    now = _current.get()
    if now is not None:
        own = (*now.rules.own, *map(os.path.realpath, folders))
        now = replace(now, rules=replace(now.rules, own=own, has_network=network or now.rules.has_network))
    with _using(now):
        yield


def start(launch: Callable[[Sequence[str]], _Result], argv: Sequence[str]) -> _Result:
    """Has `launch` start the command under the rules that are in force."""
    now = _current.get()
    if now is None:
        return launch(argv)
    return _start(now.rules, launch, argv)


def call(rules: Rules, work: Callable[[], _Result]) -> _Result:
    """Runs our own code under the rules, on a system that can confine a single thread."""
    if sys.platform != "linux" or why_missing():
        return work()
    return _on_confined_thread(rules, work)


def note_failure(out: bytearray, err: bytearray, cwd: str | os.PathLike[str]) -> None:
    """Keeps the end of a failed process's output for `last_refusal`."""
    if (now := _current.get()) is not None:
        output = b"\n".join([err[-_KEPT_OUTPUT:], out[-_KEPT_OUTPUT:]])
        now.failures[:] = [(output, now.rules, os.fspath(cwd))]


def refusal_in(text: str, cwd: str | os.PathLike[str]) -> Refusal | None:
    """A sign in this text that the rules in force refused something."""
    now = _current.get()
    return None if now is None else find_refusal(text[-_KEPT_OUTPUT:], now.rules, os.fspath(cwd))


def last_refusal() -> Refusal | None:
    """The same, in the output of the last process that failed."""
    now = _current.get()
    if now is None or not now.failures:
        return None
    output, rules, cwd = now.failures[-1]
    return find_refusal(output.decode(errors="replace"), rules, cwd)


@cache
def why_missing() -> str:
    """Why there is no sandbox here. Empty once one has let a permitted write pass, and stopped another."""
    if sys.platform == "linux":
        if landlock.abi() == 0:
            return "this kernel has no Landlock"
        if landlock.abi() < landlock.MOVES_BETWEEN_FOLDERS:
            return "this kernel's Landlock lets no tool move a file (Linux 5.19 mends that)"
        if not seccomp.knows_processor():
            return "it does not know this processor"
    elif sys.platform != "darwin":
        return "it does not know this system"
    try:
        return _prove()
    except (OSError, subprocess.SubprocessError) as error:
        return f"it could not start ({error})"


def describe() -> str:
    """The mechanism, for `doctor`."""
    return f"Landlock (ABI {landlock.abi()}) and seccomp" if sys.platform == "linux" else "sandbox-exec"


def _prove() -> str:
    def launch(argv: Sequence[str]) -> object:
        return subprocess.run(argv, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=30)

    with tempfile.TemporaryDirectory(prefix="lidar-harness-") as temporary:
        outside = os.path.realpath(temporary)
        inside = f"{outside}/inside"
        os.mkdir(inside)
        _start(Rules(own=(inside,)), launch, ["/bin/sh", "-c", _PROOF, "sh", inside, outside])
        if os.path.exists(f"{outside}/forbidden"):
            return "it let a forbidden write pass"
        if not os.path.exists(f"{inside}/permitted"):
            return "it stopped a permitted write"
    return ""


@contextmanager
def _using(confinement: _Confinement | None) -> Iterator[None]:
    token = _current.set(confinement)
    try:
        yield
    finally:
        _current.reset(token)


def _start(rules: Rules, launch: Callable[[Sequence[str]], _Result], argv: Sequence[str]) -> _Result:
    if sys.platform == "darwin":
        return launch(seatbelt.command(rules, argv))
    return _on_confined_thread(rules, lambda: launch(argv))


def _on_confined_thread(rules: Rules, work: Callable[[], _Result]) -> _Result:
    outcome: Future[_Result] = Future()

    def confine_and_work() -> None:
        try:
            version = landlock.abi()
            landlock.restrict_thread(rules, version)
            seccomp.restrict_thread(rules, version)
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=confine_and_work, name="sandbox", daemon=True).start()
    return outcome.result()
