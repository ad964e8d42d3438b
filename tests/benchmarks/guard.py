"""What the guard adds to a command, beside what `git reset --hard` and `git clean -fd` take.

cd tests && python -m benchmarks.guard [--smoke]
"""

import asyncio
import os
import random
import sys
import tempfile
import time

from lidar_engine.gates import with_self_mod_guard
from lidar_engine.gates.guard import undo
from support.projects import Projects

FILE_BYTES = 4000
EDITS = {f"src/{n}/{n}.ts": "edited\n" for n in range(20)} | {f"new/{n}.ts": "new\n" for n in range(20)}


async def measure(project):
    marks = [time.perf_counter()]

    def work(repo, baseline):
        marks.append(time.perf_counter())
        project.write(EDITS)
        marks.append(time.perf_counter())
        return {"verdict": "rolled-back"}

    await with_self_mod_guard(work, project.root)
    marks.append(time.perf_counter())
    await undo(project.root, None, print)
    marks.append(time.perf_counter())
    assert project.read("new/0.ts") == "new\n"
    project.git("reset", "--hard")
    project.git("clean", "-fd")
    marks.append(time.perf_counter())
    return marks[1] - marks[0], marks[3] - marks[2], marks[4] - marks[3], marks[5] - marks[4]


def main():
    chance = random.Random(0)
    print("| Files of 4 kB | Save the start (s) | Roll back 40 (s) | Undo (s) | reset and clean (s) |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as base:
        os.environ["LIDAR_HARNESS_HOME"] = f"{base}/state"
        projects = Projects(base)
        for count in (100,) if "--smoke" in sys.argv else (1000, 10_000):
            files = {f"src/{n % 100}/{n}.ts": chance.randbytes(FILE_BYTES // 2).hex() for n in range(count)}
            seconds = asyncio.run(measure(projects.plain(files)))
            print(f"| {count:,} | {' | '.join(f'{each:.2f}' for each in seconds)} |")


if __name__ == "__main__":
    main()
