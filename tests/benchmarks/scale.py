"""How the daemon's own time and memory grow with files, errors, sessions and edits.

python -m benchmarks.scale [--smoke]

The checker is `cat` of a prepared report, so what is left of an answer's time is ours.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from contextlib import contextmanager

import psutil

from benchmarks.timing import print_head, scratch_projects
from support.asking import started
from support.mcp_client import McpClient, daemon_pid

TEXT = "".join(f"line {n} of a file\n" for n in range(20))


def project_of(projects, files, errors=0):
    report = projects.base / f"report{len(projects.made)}"
    names = [f"src/{n // 5000}/{n // 50}/{n}.txt" for n in range(files)]
    lines = (f"{names[n // 5]}:{n % 5 + 1}:1: old error {n}\n" for n in range(errors))
    report.write_text("".join(lines))
    config = (
        f'wait = 300\n[checkers.cat]\ncommand = {json.dumps(["cat", str(report)])}\ninclude = ["*.txt"]\n'
    )
    folder = projects.plain(
        {"lidar-harness.toml": config + 'format = "gnu"\n'} | dict.fromkeys(names, TEXT), False
    )
    return folder, report


def milliseconds(action, rounds):
    """Median and 95th percentile."""
    samples = []
    for number in range(rounds):
        began = time.perf_counter()
        action(number)
        samples.append((time.perf_counter() - began) * 1000)
    return statistics.median(samples), statistics.quantiles(samples, n=20)[-1]


def shown(timing):
    return "{:.1f} ({:.1f})".format(*timing)


def megabytes(process):
    return process.memory_info().rss / 2**20


def bare_sweep(root):
    for entry in os.scandir(root):
        bare_sweep(entry) if entry.is_dir() else entry.stat()


@contextmanager
def connected(folder, **env):
    try:
        with McpClient(folder, env=env) as agent:
            assert agent.init()["ok"]
            yield agent, psutil.Process(daemon_pid(folder))
    finally:
        folder.cli("stop")


def edit_and_ask(folder, agent, number):
    folder.write({"src/0/0/0.txt": f"{TEXT}edit {number}\n"})
    assert agent.pgo()["converged"]


def idle_percent(daemon, seconds):
    before = sum(daemon.cpu_times()[:2])
    time.sleep(seconds)
    return 100 * (sum(daemon.cpu_times()[:2]) - before) / seconds


def by_files(projects, files, idle_seconds):
    folder, report = project_of(projects, files)
    with connected(folder) as (agent, daemon):
        unchanged = milliseconds(lambda _: agent.pgo(), 300)
        edited = milliseconds(lambda n: edit_and_ask(folder, agent, n), 60)
        memory, idle = megabytes(daemon), idle_percent(daemon, idle_seconds)
    bare = milliseconds(lambda _: subprocess.run(["cat", report], capture_output=True), 30)[0]
    with connected(folder, LIDAR_HARNESS_SWEEP="1") as (agent, _):
        pairs = [
            (milliseconds(lambda _: agent.pgo(), 2)[0], milliseconds(lambda _: bare_sweep(folder.root), 2)[0])
            for _ in range(6)
        ]
    swept, sweep = (statistics.median(column) for column in zip(*pairs, strict=True))
    overhead = tuple(value - bare for value in edited)
    print(
        f"| {files:,} | {shown(unchanged)} | {shown(overhead)} | {memory:.0f} | {idle:.2f}% "
        f"| {swept:.1f} | {sweep:.1f} |"
    )


def by_errors(projects, errors, sessions):
    folder, _ = project_of(projects, max(2000, errors // 5), errors)
    with connected(folder) as (agent, daemon):
        for _ in range(sessions - 1):
            started(folder)
        unchanged = milliseconds(lambda _: agent.pgo(), 100)
        edited = milliseconds(lambda n: edit_and_ask(folder, agent, n), 30)
        print(f"| {errors:,} | {sessions} | {shown(unchanged)} | {shown(edited)} | {megabytes(daemon):.0f} |")


def over_edits(projects, files, edits):
    folder, _ = project_of(projects, files, 100)
    with connected(folder) as (agent, daemon):
        for quarter in range(4):
            timing = milliseconds(lambda n, q=quarter: edit_and_ask(folder, agent, (q, n)), edits // 4)
            print(f"| {(quarter + 1) * edits // 4:,} | {shown(timing)} | {megabytes(daemon):.1f} |")


def heading(*columns):
    print()
    print_head(*columns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true")
    cut = 10 if parser.parse_args().smoke else 1
    with scratch_projects() as projects:
        print("Times are in ms: median (95th percentile).")
        heading("Files", "Nothing changed", "Overhead on a run", "MB", "Idle CPU", "By sweep", "Bare sweep")
        for files in (1000, 10_000, 100_000):
            by_files(projects, files // cut, 20 / cut)
        heading("Errors", "Sessions", "Nothing changed", "Save to answer", "MB")
        for errors, sessions in ((1000, 3), (10_000, 3), (1000, 30)):
            by_errors(projects, errors // cut, sessions)
        heading("Edits", "Save to answer", "MB")
        over_edits(projects, 10_000 // cut, 2000 // cut)


if __name__ == "__main__":
    main()
