"""The only place that starts processes. Each gets its own group, which is ended whole."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import IO

import anyio

from lidar_engine.core.given_secrets import note_given
from lidar_engine.core.text import one_line, strip_escapes
from lidar_engine.process import reaper, sandbox

MAX_OUTPUT_BYTES = 256 * 1024 * 1024
# A shell says "Permission denied" for this too, and that is none of the sandbox's doing.
_NOT_EXECUTABLE = 126
_CHUNK = 256 * 1024

# Set by whoever runs checkers in the background, so that they yield to the user's own work.
niceness: ContextVar[int] = ContextVar("niceness", default=0)


class ProcessError(Exception):
    """A process could not start, died or said too much. The text is fit for an answer."""


class StartError(ProcessError):
    """The program is missing, or can't be run."""


@dataclass(frozen=True, slots=True)
class Finished:
    status: int  # negative: the signal that ended it
    out: bytes
    err: bytes

    @property
    def stdout(self) -> str:
        return self.out.decode("utf-8", "surrogateescape")

    @property
    def stderr(self) -> str:
        return self.err.decode("utf-8", "surrogateescape")

    def describe(self, cause: Iterable[bytes] | None = None) -> str:
        """How it ended and its last words, for a failed run's message. `cause` is lines to quote instead."""
        if cause is not None:
            return replace(self, err=b" ".join(cause)).describe()
        ending = f"exit status {self.status}"
        if self.status < 0:
            ending = f"ended by a signal ({signal.strsignal(-self.status)})"
        words = strip_escapes(self.stderr).strip() or strip_escapes(self.stdout).strip()
        last = one_line(" ".join(words.splitlines()[-3:]), 240)
        return f"{ending}: {last}" if last else f"{ending} with no output"


class Child:
    """A running process with piped streams, in the sandbox if one is in force. Its owner must call `end`."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: str | os.PathLike[str],
        env: Mapping[str, str] | None = None,
        merge_stderr: bool = False,
    ) -> None:
        def launch(command: Sequence[str]) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                command,
                bufsize=0,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
                start_new_session=True,
            )

        note_given(os.environ if env is None else env)
        try:
            self._popen = sandbox.start(launch, argv)
        except (OSError, ValueError) as error:
            raise StartError(f"could not start {os.path.basename(argv[0])}: {error}") from error
        self.pid = self._popen.pid
        self.stdin, self.stdout, self.stderr = self._popen.stdin, self._popen.stdout, self._popen.stderr
        self._ended = False
        reaper.adopt(self.pid)
        for stream in filter(None, (self.stdin, self.stdout, self.stderr)):
            os.set_blocking(stream.fileno(), False)
        if niceness.get():
            _lower_priority(self.pid, niceness.get())

    @property
    def running(self) -> bool:
        return self._popen.poll() is None

    def send_now(self, data: bytes | memoryview) -> int:
        """How many bytes the pipe took. Raises BrokenPipeError once the process has stopped reading."""
        assert self.stdin is not None
        try:
            return os.write(self.stdin.fileno(), data)
        except BlockingIOError:
            return 0

    async def send(self, data: bytes) -> None:
        assert self.stdin is not None
        rest = memoryview(data)
        while rest and (rest := rest[self.send_now(rest) :]):
            await anyio.wait_writable(self.stdin.fileno())

    async def wait(self) -> int:
        try:
            exit_notice = os.pidfd_open(self.pid) if self.running else None
        except (AttributeError, OSError):
            exit_notice = None
        if exit_notice is not None:
            try:
                await anyio.wait_readable(exit_notice)
            finally:
                os.close(exit_notice)
        while (status := self._popen.poll()) is None:
            await anyio.sleep(0.005)
        return status

    def signal_group(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    async def communicate(
        self, data: bytes, on_out: Callable[[bytes], None], on_err: Callable[[bytes], None]
    ) -> int:
        """Feeds `data` and hands on the output until the process exits."""
        outputs = [
            (stream, sink) for stream, sink in ((self.stdout, on_out), (self.stderr, on_err)) if stream
        ]

        async def feed() -> None:
            assert self.stdin is not None
            with contextlib.suppress(BrokenPipeError):
                await self.send(data)
            self.stdin.close()

        async def pump(stream: IO[bytes], sink: Callable[[bytes], None]) -> None:
            while chunk := await receive(stream):
                sink(chunk)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(feed)
            for stream, sink in outputs:
                tasks.start_soon(pump, stream, sink)
            status = await self.wait()
            # Not until end of file: a daemon that it left behind may hold the pipes for ever.
            tasks.cancel_scope.cancel()
        for stream, sink in outputs:
            sink(read_waiting(stream))
        return status

    def end(self) -> None:
        """Kills the whole group. Safe to call twice, and under cancellation."""
        if self._ended:
            return
        self._ended = True
        self.signal_group(signal.SIGKILL)
        self._popen.wait()
        reaper.release(self.pid)
        for stream in filter(None, (self.stdin, self.stdout, self.stderr)):
            stream.close()


async def receive(stream: IO[bytes]) -> bytes:
    """The next bytes of a child's stream; empty at its end."""
    while True:
        await anyio.wait_readable(stream.fileno())
        with contextlib.suppress(BlockingIOError):
            return os.read(stream.fileno(), _CHUNK)


def read_waiting(stream: IO[bytes]) -> bytes:
    """What a child's pipe holds now."""
    try:
        return os.read(stream.fileno(), 4 * _CHUNK)
    except BlockingIOError:
        return b""


async def run(
    argv: Sequence[str],
    *,
    cwd: str | os.PathLike[str],
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    limit: int = MAX_OUTPUT_BYTES,
) -> Finished:
    """Runs a command to its end. Cancel it for a timeout: its whole group goes."""
    child = Child(argv, cwd=cwd, env=env)
    out, err = bytearray(), bytearray()

    def keep(into: bytearray, chunk: bytes) -> None:
        if len(out) + len(err) > limit:
            child.signal_group(signal.SIGKILL)
        else:
            into += chunk

    try:
        status = await child.communicate(
            stdin, lambda chunk: keep(out, chunk), lambda chunk: keep(err, chunk)
        )
    finally:
        child.end()
    if len(out) + len(err) > limit:
        raise ProcessError(f"printed more than the limit of {limit / 2**20:g} MiB")
    if status not in (0, _NOT_EXECUTABLE):
        sandbox.note_failure(out, err, cwd)
    return Finished(status, bytes(out), bytes(err))


def run_now(
    argv: Sequence[str],
    *,
    cwd: str | os.PathLike[str],
    env: Mapping[str, str],
    stdin: bytes = b"",
    seconds: float = 120,
) -> Finished:
    """For quick commands, such as git's queries, in code that can't await."""

    def launch(command: Sequence[str]) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0
        )

    try:
        with sandbox.start(launch, argv) as child:
            try:
                out, err = child.communicate(stdin, seconds)
            except BaseException:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                raise
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise ProcessError(f"could not run {argv[0]}: {error}") from error
    return Finished(child.returncode, out, err)


def _lower_priority(group: int, amount: int) -> None:
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PGRP, group, amount)
    # Linux schedules whole sessions against each other first, where autogroups are on.
    with contextlib.suppress(OSError), open(f"/proc/{group}/autogroup", "w") as autogroup:
        autogroup.write(str(amount))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
