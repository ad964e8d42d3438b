"""How much memory processes hold."""

from collections.abc import Sequence
from contextlib import suppress

import psutil


def resident_size(pids: Sequence[int]) -> int:
    """In bytes, with all that they have started."""
    total = 0
    for pid in pids:
        with suppress(psutil.Error):
            worker = psutil.Process(pid)
            total += sum(each.memory_info().rss for each in (worker, *worker.children(recursive=True)))
    return total
