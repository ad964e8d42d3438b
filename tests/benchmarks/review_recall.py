"""The share of planted faults that the review reports, under the right rule and on the right line.

Each fault is appended to a committed file of a real package, where one exists in its language.
"""

import argparse
import os
import random
import tempfile
from collections import Counter
from functools import cache

from benchmarks.review_alarms import detect_secrets
from benchmarks.review_fresh_faults import fresh_faults
from benchmarks.review_packages import FETCH, HELD_OUT
from lidar_engine.review.catalogue import SECRET_RULES
from lidar_engine.review.judge import judge
from lidar_engine.review.request import ReviewRequest
from support.projects import Projects
from support.review_cases import faults, framed
from support.reviewing import SCANNER_CACHE, places

HOSTS = {"ts": ("npm", "js"), "py": ("PyPI", "py"), "go": ("Go", "go"), "rs": ("Cargo", "rs")}
HOSTS |= {"jsx": HOSTS["ts"], "java": ("Maven", "java")}


@cache
def hosts(extension):
    if extension not in HOSTS:
        return [""]
    registry, suffix = HOSTS[extension]
    paths = sorted(FETCH[registry](HELD_OUT[registry][0]).rglob(f"*.{suffix}"))
    return [path.read_text() + "\n" for path in paths if 1000 < path.stat().st_size < 12_000]


def measure(cases, base, arguments):
    pick = random.Random(0)
    olds = {
        f"src/f{n}.{ext}": "" if arguments.smoke else pick.choice(hosts(ext))
        for n, (_, ext, _) in enumerate(cases)
    }
    project = Projects(base).plain(olds)
    planted = {}
    for (path, old), (rule, extension, snippet) in zip(olds.items(), cases, strict=True):
        text, line = framed(extension, snippet)
        project.write({path: old + text})
        planted[rule, path, line + old.count("\n")] = snippet
    found = set(places(judge(str(project.root), ReviewRequest())))
    theirs = set() if arguments.alone or arguments.smoke else detect_secrets(project.root / "src")
    counts = Counter()
    for (rule, path, line), snippet in planted.items():
        counts.update(all=1, found=(rule, path, line) in found)
        if rule in SECRET_RULES:
            counts.update(secrets=1, ours=(rule, path, line) in found, theirs=(path[4:], line) in theirs)
        if arguments.list and (rule, path, line) not in found:
            print(f"missed {rule} in {path}: {snippet!r}")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="print each miss")
    parser.add_argument("--alone", action="store_true", help="without detect-secrets")
    parser.add_argument("--smoke", action="store_true", help="with no packages and no detect-secrets")
    parser.add_argument("--seed", type=int, default=1, help="for the made-up secrets")
    arguments = parser.parse_args()
    os.environ.update(SCANNER_CACHE)
    rows = []
    for name, cases in {"Written with the rules": faults, "Written afterwards": fresh_faults}.items():
        with tempfile.TemporaryDirectory() as base:
            n = measure(cases(arguments.seed), base, arguments)
        theirs = "-" if arguments.alone or arguments.smoke else f"{n['theirs']} of {n['secrets']}"
        share = f"{n['found']} of {n['all']} ({n['found'] / n['all']:.1%})"
        rows.append(f"| {name} | {share} | {n['ours']} of {n['secrets']} | {theirs} |")
    print("| Faults | Found | Secrets found | By detect-secrets |\n|---|---:|---:|---:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
