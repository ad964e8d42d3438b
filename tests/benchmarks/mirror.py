"""Building a mirror, and bringing one edit to it, beside `cp -r` of the same tree.

python -m benchmarks.mirror [FILES...]
"""

import argparse
import shutil
import statistics
import time
from collections import defaultdict

import anyio

from benchmarks.timing import milliseconds, print_head, print_row, scratch_projects, timed
from support.mirrors import Mirrored
from support.toolchains import sh

FILES_IN_A_FOLDER = 20
TEXT = "export const value = 1;\n" * 80
BUILDS, EDITS = 3, 40


def path_of(number):
    folder = number // FILES_IN_A_FOLDER
    return f"packages/p{folder // 50}/src/f{folder % 50}/m{number}.ts"


async def measure(projects, files):
    folder = projects.plain({path_of(number): f"// {number}\n{TEXT}" for number in range(files)})
    times, copy = defaultdict(list), projects.base / "copy"
    for _ in range(BUILDS):
        with timed(times["`cp -r`"]):
            sh("cp", "-r", "packages", copy, cwd=folder.root)
        shutil.rmtree(copy)
        tree = Mirrored(folder, watch=True)
        with timed(times["First build, with its commit"]):
            await tree.update()
        tree.mirror.close()
        with timed(times["A later start"]):
            await tree.update()
        tree.mirror.close()
        shutil.rmtree(tree.home)
    await tree.update()
    for number in range(EDITS):
        path, text = path_of(number * files // EDITS), f"// edit {number}\n"
        time.sleep(0.05)
        folder.write({path: text})
        with timed(times["One edit"]):
            await tree.update()
        assert (tree.root / path).read_text() == text
        if number % 10 == 9:
            with timed(times["A command's first `git status` after it"]):
                assert tree.run("git status --porcelain") == ""
    tree.mirror.close()
    for case, samples in times.items():
        ratio = statistics.median(samples) / statistics.median(times["`cp -r`"])
        print_row(f"{files:,}", case, *milliseconds(samples), f"{ratio:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=int, default=[10_000, 100_000])
    print_head("Files", "Case", "Median", "p95", "Against `cp -r`")
    for files in parser.parse_args().files:
        with scratch_projects() as projects:
            anyio.run(measure, projects, files)


if __name__ == "__main__":
    main()
