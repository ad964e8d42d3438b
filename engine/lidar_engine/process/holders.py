"""Ending a process of ours that no longer answers."""

import os
from contextlib import suppress

import psutil


def kill_holder(lock: str, module: str) -> bool:
    """Kills the Python that runs `module` and has `lock` open. A stored pid could be anyone's by now."""
    lock, killed = os.path.realpath(lock), False
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if module in process.cmdline() and any(file.path == lock for file in process.open_files()):
                process.kill()
                killed = True
    return killed
