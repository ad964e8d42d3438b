"""The CPU that the dashboard uses, idle and while scrolling, in a pseudo-terminal on a real daemon."""

import argparse
import os
import tempfile
import time

import psutil

from support.marks import Marks
from support.projects import HARNESS, Projects
from support.terminal import Terminal

KEYS = 50


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def measure(projects, errors, seconds):
    folder = Marks(projects, {"a.txt": "fine\n"}).folder
    with Terminal([HARNESS, "watch"], folder.root, columns=160, rows=50) as terminal:
        terminal.expect("converged")
        folder.write({"a.txt": "".join(f"BAD {number}\n" for number in range(errors))})
        terminal.expect(f"✗ {errors:,} open")
        terminal.read(1)
        watch = psutil.Process(terminal.process.pid)
        before, began, written = cpu_seconds(watch), time.monotonic(), len(terminal.output)
        terminal.read(seconds)
        idle = (cpu_seconds(watch) - before) / (time.monotonic() - began)
        written = len(terminal.output) - written
        before = cpu_seconds(watch)
        for line in range(2, KEYS + 2):
            terminal.type("j")
            terminal.expect(f" {line} of ")
        scroll = (cpu_seconds(watch) - before) / KEYS
    return f"| {errors:,} | {idle:.2%} | {written} | {scroll * 1000:.0f} ms |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="idle for 1 second, not 20")
    seconds = 1 if parser.parse_args().smoke else 20
    print("| Open errors | Idle, share of a core | Idle, bytes written | CPU for one scroll step |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as base:
        os.environ["LIDAR_HARNESS_HOME"] = f"{base}/state"
        projects = Projects(base)
        try:
            for errors in (100, 10_000):
                print(measure(projects, errors, seconds), flush=True)
        finally:
            projects.stop_daemons()


if __name__ == "__main__":
    main()
