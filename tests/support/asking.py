"""A session on a project's real daemon, without the second that an MCP server takes to load."""

import itertools
import os
import signal

from lidar_watcher import client
from lidar_watcher.protocol.requests import GetStatus
from support.projects import is_alive, wait_until

_sessions = itertools.count()


class Asker:
    def __init__(self, folder):
        self.folder = folder
        self.root, self.session = str(folder.root), f"asker-{next(_sessions)}"

    def ask(self, op, **arguments):
        return client.exchange(self.root, {"op": op, "session": self.session} | arguments, timeout=120)

    def pgo(self, **arguments):
        return self.ask("pgo", **arguments)

    def daemon(self):
        return client.ask(self.root, GetStatus(), start=False)

    def kill_daemon(self):
        pid = self.daemon()["pid"]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_alive(pid))


def started(folder, **arguments):
    asker = Asker(folder)
    answer = asker.ask("init", **arguments)
    assert answer["ok"] and answer["baselineErrorCount"] is not None, answer
    return asker


def tally(answer):
    """(new, standing, converged)"""
    return answer["newErrorCount"], answer["totalUniqueErrors"], answer["converged"]


def listed(answer, key="newErrors"):
    """`path:line` of each entry."""
    return [entry.split(" ")[0].rpartition(":")[0] for entry in answer[key]]
