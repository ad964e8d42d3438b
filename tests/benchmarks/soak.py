"""Random edits, each followed at once by a question, with three agents and random kills.

python -m benchmarks.soak [--edits 2000] [--seed 1] [--typescript ts5|ts7]

Each error that an edit plants has a name of its own, which shows in the checker's message, so the right
answer is known by construction. A real tsc and a custom checker run. Exits 1 on any wrong answer, or if a
process is left.
"""

import argparse
import contextlib
import os
import random
import re
import sys
import time
from collections import Counter
from itertools import count

import psutil

from benchmarks.timing import scratch_projects
from lidar_watcher import client
from lidar_watcher.protocol.requests import GetStatus
from support.marks import Marks
from support.mcp_client import McpClient
from support.projects import is_alive

MARK = re.compile(r"fault\d+x")


class Tree:
    """The project's files as lists of lines, and the faults in them."""

    def __init__(self, folder, rng, home="src", serials=None):
        self.folder, self.rng, self.home = folder, rng, home
        self.serials, self.serial = serials or count(1), 0
        self.files = {}

    def faults(self):
        return {mark for lines in self.files.values() for line in lines for mark in MARK.findall(line)}

    def change(self):
        self.serial = next(self.serials)
        rng = self.rng
        action = rng.choice(["plant"] * 3 + ["fix"] * 4 + ["shift"] * 3 + ["add", "rename", "delete"])
        if action == "add" or len(self.files) < 6:
            path = f"{self.home}/d{rng.randrange(40)}/f{self.serial}{rng.choice(['.ts', '.txt'])}"
            self.files[path] = [self.line(path, n, fault=False) for n in range(4)]
            return self.save(path)
        path = rng.choice(sorted(self.files))
        lines = self.files[path]
        if action == "delete":
            del self.files[path]
            return self.folder.write({path: None})
        if action == "rename":
            moved = f"{self.home}/d{rng.randrange(40)}/f{self.serial}{os.path.splitext(path)[1]}"
            self.files[moved] = self.files.pop(path)
            return os.renames(self.folder.root / path, self.folder.root / moved)
        if action == "fix":
            lines[:] = [line for line in lines if not MARK.search(line)]
        else:
            lines.insert(rng.randint(0, len(lines)), self.line(path, 0, fault=action == "plant"))
        return self.save(path)

    def line(self, path, number, *, fault):
        name = f"v{self.serial}_{number}"
        if path.endswith(".txt"):
            return f"BAD fault{self.serial}x" if fault else f"plain {name}"
        return f"export const {name} = {f'fault{self.serial}x' if fault else number};"

    def save(self, path):
        """In place, in place with the old times put back, or through a rename."""
        target, style = self.folder.root / path, self.rng.randrange(3)
        written = f"{path}.tmp" if style == 2 else path
        self.folder.write({written: "\n".join(self.files[path]) + "\n"})
        if style == 1:
            os.utime(target, ns=(1, 1))
        elif style == 2:
            os.replace(self.folder.root / written, target)


class Auditor:
    """One agent, and what it should be told."""

    def __init__(self, agent, faults):
        self.agent, self.baseline, self.known = agent, set(faults), set(faults)

    def verdict(self, faults):
        answer = self.agent.pgo()
        while re.search("Still checking|failed", answer["message"]) and not answer["newErrors"]:
            if answer["converged"]:
                return "false converged"
            answer = self.agent.pgo()
        told = {mark for entry in answer["newErrors"] for mark in MARK.findall(entry)}
        new, self.known = faults - self.known, self.known | told
        if re.search("Still checking|failed", answer["message"]):
            return (
                "said it was unfinished"
                if told <= new and not answer["converged"]
                else "wrong while unfinished"
            )
        self.known |= new
        if answer["converged"] and not faults <= self.baseline:
            return "false converged"
        if new - told or answer["totalUniqueErrors"] != len(faults):
            return "stale"
        if told - new:
            return "told twice"
        return "right" if answer["converged"] == (faults <= self.baseline) else "not converged"


def processes_of(folder):
    with contextlib.suppress(client.DaemonError, psutil.Error):
        daemon = psutil.Process(client.ask(str(folder.root), GetStatus(), start=False)["pid"])
        return [daemon, *daemon.children(recursive=True)]
    return []


def soak(projects, options):
    rng, counts, seen = random.Random(options.seed), Counter(), set()
    config = Marks(projects, {}).config
    folder = projects.typescript({"lidar-harness.toml": config, "src/index.ts": ""}, options.typescript)
    tree = Tree(folder, rng)
    for _ in range(40):
        tree.change()
    with contextlib.ExitStack() as stack:
        agents = [stack.enter_context(McpClient(folder)) for _ in range(3)]
        assert all(agent.init()["baselineErrorCount"] == len(tree.faults()) for agent in agents)
        auditors = [Auditor(agent, tree.faults()) for agent in agents]
        for number in range(options.edits):
            tree.change()
            if rng.random() < 0.03 and (running := processes_of(folder)):
                seen.update(process.pid for process in running)
                workers = [each for each in running[1:] if is_alive(each.pid) and each.name() != "sh"]
                victim = rng.choice(workers) if workers and rng.random() < 0.4 else running[0]
                time.sleep(rng.random() * 0.12)
                with contextlib.suppress(psutil.Error):
                    victim.kill()
                    counts["daemons killed" if victim is running[0] else "workers killed"] += 1
            verdict = rng.choice(auditors).verdict(tree.faults())
            counts[verdict] += 1
            if verdict not in ("right", "said it was unfinished"):
                print(f"edit {number}: {verdict}", file=sys.stderr)
        seen.update(process.pid for process in processes_of(folder))
    projects.stop_daemons()
    time.sleep(2)
    counts["processes left"] = sum(map(is_alive, seen))
    return counts


def run(soak, description):
    """Runs a soak with the command line's options, and prints its counts. Returns both."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--edits", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--typescript", choices=("ts5", "ts7"), default="ts5")
    options = parser.parse_args()
    with scratch_projects() as projects:
        counts = soak(projects, options)
    print("| Outcome | Count |\n|---|---|", *(f"| {name} | {n} |" for name, n in counts.items()), sep="\n")
    return options, counts


def main():
    options, counts = run(soak, __doc__)
    return int(
        counts["right"] + counts["said it was unfinished"] != options.edits or counts["processes left"] > 0
    )


if __name__ == "__main__":
    sys.exit(main())
