"""Ends our process groups if we are killed, since SIGKILL leaves us no chance to."""

import contextlib
import subprocess
import threading

# Each line is the whole list. Input ends when we do, however that happens.
_SCRIPT = """
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
"""

_lock = threading.Lock()
_groups: set[int] = set()
_shell: subprocess.Popen[bytes] | None = None


def adopt(group: int) -> None:
    with _lock:
        _groups.add(group)
        _publish()


def release(group: int) -> None:
    with _lock:
        _groups.discard(group)
        _publish()


def _publish() -> None:
    global _shell
    if _shell is None or _shell.poll() is not None:
        _shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "lidar-harness-reaper"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
    assert _shell.stdin is not None
    with contextlib.suppress(BrokenPipeError):
        _shell.stdin.write(" ".join(map(str, _groups)).encode() + b"\n")
