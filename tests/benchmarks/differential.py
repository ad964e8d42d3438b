"""The long differential run: random mutations, with warm set against cold after each."""

import argparse
import sys

import anyio

from benchmarks.timing import print_head, print_row, scratch_projects
from support.differential import compare
from support.subjects import all_subjects


def main():
    subjects = all_subjects()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="+", choices=subjects)
    parser.add_argument("--mutations", type=int, default=500, help="for each subject and seed")
    parser.add_argument("--seeds", nargs="+", default=["1"])
    arguments = parser.parse_args()
    columns = ("Distinct answers", "Differences", "In wording only", "Early errors", "Withdrawn")
    print_head("Subject", "Seed", "Mutations", *columns)
    differences = 0
    for name in arguments.subjects:
        for seed in arguments.seeds:
            with scratch_projects() as projects:
                outcome = anyio.run(compare, projects, subjects[name], seed, arguments.mutations, show)
            counts = len(outcome.answers), len(outcome.differences), outcome.reworded
            print_row(name, seed, outcome.mutations, *counts, outcome.early, outcome.withdrawn)
            differences += len(outcome.differences)
    sys.exit(bool(differences))


def show(difference):
    print(difference, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
