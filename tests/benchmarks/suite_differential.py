"""The long differential run of suites: random mutations, with the project's own command as the oracle."""

import argparse
import sys

from benchmarks.differential import show
from benchmarks.timing import print_head, print_row, scratch_projects
from support.suite_differential import compare
from support.suite_subjects import SUBJECTS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runners", nargs="+", choices=SUBJECTS)
    parser.add_argument("--mutations", type=int, default=200, help="for each runner")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print_head("Runner", "Mutations", "Failed anew", "Passed", "Of those, not `ok`", "Differences")
    differences = 0
    for name in arguments.runners:
        with scratch_projects() as projects:
            found = compare(projects, name, arguments.seed, arguments.mutations, show)
        print_row(
            name, found.mutations, found.newly_failed, found.passed, found.doubted, len(found.differences)
        )
        differences += len(found.differences)
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
