"""How the daemon's own time and memory grow with files, errors, sessions and edits.

python -m benchmarks.scale [--smoke] [--only files errors overhead edits]

The checker is `cat` of a prepared report, so what is left of an answer's time is ours. For the overhead
table, each save makes one new error and mends the last, so no report equals an earlier one.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from contextlib import contextmanager

import psutil

from benchmarks.timing import print_head, print_row, scratch_projects, timed
from support.asking import started
from support.mcp_client import McpClient, daemon_pid

TEXT = "".join(f"line {n} of a file\n" for n in range(20))


def sarif_result(path, line, message):
    place = {"artifactLocation": {"uri": path}, "region": {"startLine": line, "startColumn": 1}}
    found = {"ruleId": "E1", "level": "error", "message": {"text": message}}
    return json.dumps(found | {"locations": [{"physicalLocation": place}]})


# A checker's settings, how it prints one error, and how it prints them all.
FORMATS = {
    "gnu": ('format = "gnu"', "{}:{}:1: {}".format, "\n".join),
    "tsc": ("", "{}({},1): error TS2322: {}".format, "\n".join),
    "pattern": (
        r"pattern = '^(?P<file>\S+) at (?P<line>\d+): (?P<message>.+)'",
        "{} at {}: {}".format,
        "\n".join,
    ),
    "sarif": (
        'format = "sarif"',
        sarif_result,
        lambda results: f'{{"version": "2.1.0", "runs": [{{"results": [{", ".join(results)}]}}]}}',
    ),
}


def file_name(number):
    return f"src/{number // 5000}/{number // 50}/{number}.txt"


def old_errors(errors, form):
    return [FORMATS[form][1](file_name(n // 5), n % 5 + 1, f"old error {n}") for n in range(errors)]


def project_of(projects, files, errors=0, form="gnu", git=False):
    report, (setting, _, whole) = projects.base / f"report{len(projects.made)}", FORMATS[form]
    report.write_text(whole(old_errors(errors, form)))
    config = (
        f'wait = 300\n[checkers.cat]\ncommand = {json.dumps(["cat", str(report)])}\ninclude = ["*.txt"]\n'
    )
    folder = projects.plain(
        {"lidar-harness.toml": config + setting} | dict.fromkeys(map(file_name, range(files)), TEXT), git
    )
    return folder, report


def milliseconds(action, rounds):
    samples = []
    for number in range(rounds):
        began = time.perf_counter()
        action(number)
        samples.append((time.perf_counter() - began) * 1000)
    return spread(samples)


def spread(samples):
    """Median and 95th percentile."""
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
    ours = tuple(value - bare for value in edited)
    print(
        f"| {files:,} | {shown(unchanged)} | {shown(ours)} | {memory:.0f} | {idle:.2f}% "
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


def processor_seconds(*pids):
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def overhead(projects, files, errors, form, rounds):
    folder, report = project_of(projects, files, errors, form, git=True)
    (_, one, whole), old, samples = FORMATS[form], old_errors(errors, form), []
    with connected(folder) as (agent, daemon):
        before = processor_seconds(daemon.pid, agent.process.pid)
        for number in range(rounds):
            edited = number * 37 % files
            new = one(file_name(edited), 21, f"new error {number}")
            report.write_text(whole([*old[: 5 * edited], new, *old[5 * edited :]]))
            with timed(samples):
                folder.write({file_name(edited): f"{TEXT}edit {number}\n"})
                answer = agent.pgo()
            assert (answer["newErrorCount"], answer["totalUniqueErrors"]) == (1, errors + 1), answer
        busy = (processor_seconds(daemon.pid, agent.process.pid) - before) / rounds * 1000
    bare = milliseconds(lambda _: subprocess.run(["cat", report], capture_output=True), 30)[0]
    ours = [sample * 1000 - bare for sample in samples]
    print_row(f"{files:,}", f"{errors:,}", form, shown(spread(ours)), f"{busy:.1f}", f"{bare:.1f}")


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
    tables = ("files", "errors", "overhead", "edits")
    parser.add_argument("--only", nargs="+", choices=tables, default=tables)
    arguments = parser.parse_args()
    cut = 10 if arguments.smoke else 1
    with scratch_projects() as projects:
        print("Times are in ms: median (95th percentile).")
        if "files" in arguments.only:
            heading(
                "Files", "Nothing changed", "Overhead on a run", "MB", "Idle CPU", "By sweep", "Bare sweep"
            )
            for files in (1000, 10_000, 100_000):
                by_files(projects, files // cut, 20 / cut)
        if "errors" in arguments.only:
            heading("Errors", "Sessions", "Nothing changed", "Save to answer", "MB")
            for errors, sessions in ((1000, 3), (10_000, 3), (1000, 30)):
                by_errors(projects, errors // cut, sessions)
        if "overhead" in arguments.only:
            heading("Files", "Standing errors", "Format", "Our overhead", "Our processor time", "`cat` alone")
            sizes = [(100, 0, "gnu"), (1000, 0, "gnu"), (10_000, 0, "gnu"), (2000, 1000, "gnu")]
            for files, errors, form in sizes + [(2000, 10_000, form) for form in FORMATS]:
                overhead(projects, files // cut, errors // cut, form, 100 // cut)
        if "edits" in arguments.only:
            heading("Edits", "Save to answer", "MB")
            over_edits(projects, 10_000 // cut, 2000 // cut)


if __name__ == "__main__":
    main()
