"""A warm review through the reviewer's child, as the daemon asks for it. No text is reviewed twice."""

import argparse
import os
import statistics
import tempfile
import time
import timeit

import anyio
import psutil

from benchmarks.review_packages import FETCH
from lidar_engine.core.masking import mask
from lidar_engine.git.history import mark
from lidar_engine.review.reviewer import Reviewer, ReviewRequest
from support.projects import Projects
from support.reviewing import SCANNER_CACHE, token
from support.toolchains import corpus_sources

LINES = 2000


def diff_of(sources, files, is_new):
    """The committed and the edited texts: `files` real files, which gain LINES lines between them."""
    share = LINES // files
    long_enough = [
        (path, text.split("\n")) for path, text in sources.items() if text.count("\n") > share * 1.2
    ]
    chosen = sorted(long_enough, key=lambda entry: len(entry[1]))[:files]
    assert len(chosen) == files
    if is_new:
        return {}, {path: "\n".join(lines[:share]) for path, lines in chosen}
    olds = {path: "\n".join(lines[:10] + lines[10 + share :]) for path, lines in chosen}
    return olds, {path: "\n".join(lines) for path, lines in chosen}


async def measure(name, sources, files, is_new, rounds):
    olds, news = diff_of(sources, files, is_new)
    with tempfile.TemporaryDirectory() as base:
        project = Projects(base).plain({p: text for p, text in sources.items() if p not in news} | olds)
        request, reviewer = ReviewRequest(since=await mark(str(project.root))), Reviewer(project.root)
        walls, spent = [], []
        try:
            for number in range(rounds + 1):
                project.write({path: text + "\n" * number for path, text in news.items()})
                began = time.perf_counter()
                assert (await reviewer.review(request)).ok
                walls.append(1000 * (time.perf_counter() - began))
                child = psutil.Process(*reviewer.resident_pids())
                spent.append(1000 * sum(child.cpu_times()[:4]))
            memory = child.memory_info().rss / 2**20
        finally:
            await reviewer.close()
    cpu = (spent[-1] - spent[0]) / rounds
    print(f"| {name} | {walls[0]:.0f} | {statistics.median(walls[1:]):.0f} | {cpu:.0f} | {memory:.0f} |")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="one diff, three rounds")
    smoke = parser.parse_args().smoke
    os.environ.update(SCANNER_CACHE)
    zod = corpus_sources("zod")
    diffs = [("zod, 20 edited files", zod, 20, False)]
    if not smoke:
        folder = FETCH["PyPI"]("scrapy==2.12.0")
        scrapy = {str(path.relative_to(folder)): path.read_text() for path in sorted(folder.rglob("*.py"))}
        diffs += [("zod, 1 new file", zod, 1, True), ("zod, 4 edited files", zod, 4, False)]
        diffs += [("Scrapy, 40 edited files", scrapy, 40, False)]
    print(
        "| 2,000 added lines | First, ms | Warm, ms | Warm CPU, ms | Child, MB |\n|---|---:|---:|---:|---:|"
    )
    for diff in diffs:
        await measure(*diff, rounds=3 if smoke else 15)
    print("\n| Masking | CPU, µs |\n|---|---:|")
    texts = {
        "An ordinary message": (
            "Type 'string' is not assignable to type 'number'.",
            "const total: number = name;",
        ),
        "A message with a secret": (f"Type '\"{token()}\"' is no 'number'.", f'const apiKey = "{token()}";'),
    }
    for name, given in texts.items():
        seconds = timeit.timeit(lambda given=given: mask(*given), timer=time.process_time, number=1000)
        print(f"| {name} | {seconds * 1000:.0f} |")


if __name__ == "__main__":
    anyio.run(main)
