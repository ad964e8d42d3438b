"""Eight agents in eight worktrees of zod, each with one bad edit as soon as its session starts.

python -m benchmarks.worktrees [PATH/TO/OTHER/bin/lidar-harness] [--typescript ts5 ts7] [--budget 4096]

The main tree has been checked before. An agent's time runs from before its first hook until a hook has told
it of its error. Memory is the most that the daemons' child processes held together.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import PurePath

import psutil

from benchmarks import speed
from benchmarks.timing import print_head, print_row, scratch_projects, timed
from support.mcp_client import McpClient
from support.projects import HARNESS
from support.toolchains import corpus_sources, sh

AGENTS = 8
PATIENCE = 120
BODY_START = re.compile(r"^export function .*\)(?:: [^{]*)? \{\n", re.MULTILINE)


def files_to_edit():
    """From a file that nothing imports to the one that most do, at even steps."""
    sources = corpus_sources("zod")
    names = (name for text in sources.values() for name in re.findall(r"/([\w-]+)(?:\.js)?['\"]", text))
    imported = Counter(names)
    editable = [path for path, text in sources.items() if BODY_START.search(text) and "locales" not in path]
    editable.sort(key=lambda path: imported[PurePath(path).stem])
    return [editable[number * (len(editable) - 1) // (AGENTS - 1)] for number in range(AGENTS)]


def cli(program, folder, *words, event=None):
    done = subprocess.run(
        [program, *words], cwd=folder.root, input=json.dumps(event), capture_output=True, text=True
    )
    return done.stdout


def hook(program, folder, name, **fields):
    event = {"session_id": folder.root.name, "cwd": str(folder.root), "hook_event_name": name}
    return cli(program, folder, "hook", "claude", event=event | fields)


def seconds_until_told(program, tree, path):
    began = time.perf_counter()
    hook(program, tree, "SessionStart", source="startup")
    text = tree.read(path)
    at = BODY_START.search(text).end()
    tree.write({path: f'{text[:at]}const planted: number = "planted"; void planted;\n{text[at:]}'})
    call = {"tool_name": "Write", "tool_input": {"file_path": str(tree.root / path)}}
    said = hook(program, tree, "PostToolBatch", tool_calls=[call])
    while "TS2322" not in said:
        assert time.perf_counter() - began < PATIENCE, f"{path} was never told"
        said = hook(program, tree, "Stop", stop_hook_active=False)
    return time.perf_counter() - began


def megabytes_of_checkers(projects):
    every = [each.info for each in psutil.process_iter(["pid", "ppid", "cmdline", "memory_info"])]
    lines = {each["pid"]: " ".join(each["cmdline"] or ()) for each in every}
    daemons = {pid for pid, line in lines.items() if f"lidar_watcher.daemon {projects.base}" in line}
    return (
        sum(each["memory_info"].rss for each in every if each["ppid"] in daemons and each["memory_info"])
        / 2**20
    )


def eight_agents(program, projects, main, is_installed):
    trees = [projects.worktree(main, f"task{number}") for number in range(AGENTS)]
    for tree in trees if is_installed else ():
        tree.write({"node_modules": (main.root / "node_modules").resolve()})
    peak = 0
    with ThreadPoolExecutor(AGENTS) as threads:
        agents = [
            threads.submit(seconds_until_told, program, *each)
            for each in zip(trees, files_to_edit(), strict=True)
        ]
        while wait(agents, timeout=1).not_done:
            peak = max(peak, megabytes_of_checkers(projects))
    return [agent.result() for agent in agents], max(peak, megabytes_of_checkers(projects))


def first_answer(program, folder):
    """The MCP server is running, and the daemon is not."""
    cli(program, folder, "stop")
    with McpClient(folder, launcher=(program,)) as agent, timed(samples := []):
        assert agent.init()["baselineErrorCount"] == 0
    return samples[0]


def measure(name, program, version, budget, is_installed):
    with scratch_projects() as projects:
        main = speed.make_project(projects, "zod", version)
        main.write(
            {"lidar-harness.toml": f"wait = 600\nreview_every = 0\nmemory_budget_mb = {budget}\n"}
        ).commit()
        cold = []
        for _ in range(3):
            with timed(cold):
                sh("node_modules/.bin/tsc", "--noEmit", cwd=main.root)
        cold = statistics.median(cold)
        try:
            first_answer(program, main)
            restart = statistics.median(first_answer(program, main) for _ in range(3))
            told, peak = eight_agents(program, projects, main, is_installed)
        finally:
            cli(program, main, "stop", "--all")
    times = (restart, statistics.median(told), max(told))
    packages = "installed" if is_installed else "none"
    cells = (f"{seconds:.1f} s ({seconds / cold:.2f})" for seconds in times)
    print_row(version, name, packages, f"{cold:.1f} s", *cells, f"{peak:,.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?")
    parser.add_argument("--typescript", nargs="+", default=["ts5", "ts7"])
    parser.add_argument("--budget", type=int, default=4096)
    options = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores. In brackets: as a share of the cold run.")
    print_head(
        "TypeScript", "Install", "Packages", "Cold run", "After a restart", "Median agent", "Last agent", "MB"
    )
    for version in options.typescript:
        if options.other:
            measure("other", options.other, version, options.budget, is_installed=True)
        for is_installed in (True, False):
            measure("this", HARNESS, version, options.budget, is_installed)


if __name__ == "__main__":
    main()
