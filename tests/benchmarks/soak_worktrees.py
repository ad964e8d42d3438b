"""The soak, in several worktrees that merge their work into the main tree, with random kills.

python -m benchmarks.soak_worktrees [--edits 2000] [--seed 1] [--typescript ts5|ts7]

One agent works in three worktrees, which borrow the main tree's packages. Now and then it merges one and
starts another. Its errors must stay open in the main tree. Exits 1 on any wrong answer, or if a process or a
slot is left.
"""

import contextlib
import copy
import fcntl
import random
import sys
import time
from collections import Counter
from itertools import count

import psutil

from benchmarks.soak import Auditor, Tree, processes_of, run
from support.asking import Asker
from support.marks import Marks
from support.projects import is_alive

WORKTREES = 3
FINE = ("right", "said it was unfinished")


class Lane:
    """A worktree, in which only one folder is edited, so that merges have no conflicts."""

    def __init__(self, projects, main, number, files, serials, rng):
        self.name, self.number = f"task{next(serials)}", number
        self.folder = projects.worktree(main.folder, self.name)
        self.tree = Tree(self.folder, rng, f"src/lane{number}", serials)
        self.tree.files = copy.deepcopy(files)
        self.inherited = main.faults() - self.tree.faults()
        self.auditor = auditor_of(self.folder, self.faults())

    def faults(self):
        return self.inherited | self.tree.faults()


class Main:
    def __init__(self, folder):
        self.folder, self.merged = folder, {}

    def faults(self):
        return {fault for tree in self.merged.values() for fault in tree.faults()}


def auditor_of(folder, faults):
    agent = Asker(folder)
    agent.session = "one"
    assert agent.ask("init")["baselineErrorCount"] == len(faults)
    return Auditor(agent, faults)


def kill_one(folder, rng, counts):
    if running := processes_of(folder):
        victim = rng.choice(running[1:]) if running[1:] and rng.random() < 0.4 else running[0]
        time.sleep(rng.random() * 0.12)
        with contextlib.suppress(psutil.Error):
            victim.kill()
            counts["daemons killed" if victim is running[0] else "workers killed"] += 1


def slots_held(projects):
    held = 0
    for file in (projects.base / "state").rglob("*.slot.*"):
        with file.open() as slot:
            try:
                fcntl.flock(slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                held += 1
    return held


def soak(projects, options):
    rng, counts, seen, serials = random.Random(options.seed), Counter(), set(), count(1)
    # A merge may bring any number of errors, and each must be listed.
    config = "auto_reset_threshold = 1000\n" + Marks(projects, {}).config
    main = Main(projects.typescript({"lidar-harness.toml": config, "src/index.ts": ""}, options.typescript))
    at_home = auditor_of(main.folder, set())
    lanes = [Lane(projects, main, number, {}, serials, rng) for number in range(WORKTREES)]

    def judge(auditor, faults, where):
        verdict = auditor.verdict(faults)
        counts[verdict] += 1
        if verdict not in FINE:
            print(f"{where}: {verdict}", file=sys.stderr)

    for number in range(options.edits):
        lane = rng.choice(lanes)
        lane.tree.change()
        if rng.random() < 0.03:
            folder = rng.choice([lane.folder, rng.choice(lanes).folder, main.folder])
            seen.update(process.pid for process in processes_of(folder))
            kill_one(folder, rng, counts)
        judge(lane.auditor, lane.faults(), f"edit {number}")
        if rng.random() < 0.02:
            lane.folder.commit(f"work of {lane.name}")
            seen.update(process.pid for process in processes_of(lane.folder))
            main.folder.git("merge", "--quiet", "--no-edit", lane.name)
            main.folder.git("worktree", "remove", "--force", lane.folder.root)
            main.merged[lane.number] = lane.tree
            judge(at_home, main.faults(), f"merge after edit {number}")
            counts["merges"] += 1
            lanes[lane.number] = Lane(projects, main, lane.number, lane.tree.files, serials, rng)

    seen.update(process.pid for each in (main, *lanes) for process in processes_of(each.folder))
    projects.stop_daemons()
    time.sleep(8)  # a removed worktree's daemon waits a little for its folder to return
    counts["processes left"], counts["slots held"] = sum(map(is_alive, seen)), slots_held(projects)
    return counts


def main():
    options, counts = run(soak, __doc__)
    is_right = sum(counts[verdict] for verdict in FINE) == options.edits + counts["merges"]
    return int(not is_right or counts["processes left"] > 0 or counts["slots held"] > 0)


if __name__ == "__main__":
    sys.exit(main())
