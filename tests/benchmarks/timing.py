"""What the benchmarks share."""

import os
import statistics
import tempfile
import time
from contextlib import contextmanager, suppress

import psutil

from support.mcp_client import daemon_pid
from support.projects import Projects

PAUSE = 0.3  # between an answer and the next save; no agent is quicker


@contextmanager
def scratch_projects():
    with tempfile.TemporaryDirectory() as base:
        os.environ["LIDAR_HARNESS_HOME"] = f"{base}/state"
        projects = Projects(base)
        try:
            yield projects
        finally:
            projects.stop_daemons()


@contextmanager
def timed(samples):
    start = time.perf_counter()
    yield
    samples.append(time.perf_counter() - start)


def start_session(agent):
    """Returns once every checker has its baseline."""
    assert agent.init()["pgoConfigured"]
    answer = agent.pgo()
    assert answer["converged"], answer


def until_idle(project):
    """Returns once the daemon and its checkers leave the cores to a rival."""
    daemon = psutil.Process(daemon_pid(project))

    def spent():
        seconds = 0.0
        for each in (daemon, *daemon.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(each.cpu_times()[:2])
        return seconds

    before = -1.0
    while abs((now := spent()) - before) > 0.02:
        before = now
        time.sleep(0.15)


def checkers_megabytes(project):
    """What the daemon's resident processes hold now."""
    children = psutil.Process(daemon_pid(project)).children(recursive=True)
    return sum(child.memory_info().rss for child in children) / 2**20


def milliseconds(samples):
    """The median, then the 95th percentile."""
    slow = statistics.quantiles(samples, n=20, method="inclusive")[-1] if len(samples) > 1 else samples[0]
    return [f"{value * 1000:,.{int(value < 0.1)}f}" for value in (statistics.median(samples), slow)]


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_head(*titles):
    print_row(*titles)
    print_row(*["---"] * len(titles))
