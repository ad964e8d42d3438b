"""`doctor`: what was detected and why, how the watcher fares, and a fix for each problem."""

import argparse

from lidar_engine.core.places import find_root
from lidar_engine.core.text import for_log, plural, printable
from lidar_watcher.cli.parser import COULD_NOT_TELL, add_folder_argument, complain


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument("--run", dest="tries", action="store_true", help="also run each checker once")


def run(arguments: argparse.Namespace) -> int:
    from lidar_watcher.cli.examination import examine

    examination = examine(find_root(arguments.folder), complain if arguments.tries else None)
    for title, facts in examination.sections:
        print(for_log(printable(title)))
        for label, value in facts:
            print(for_log(printable(f"  {label:<10} {value}")))
        print()
    for problem, fix in examination.problems:
        print(for_log(printable(f"problem: {problem}")))
        if fix:
            print(for_log(printable(f"    fix: {fix}")))
    count = plural(len(examination.problems), "problem") if examination.problems else "No problems"
    print(f"{count}." if arguments.tries else f"{count} found without running a checker; `--run` tries each.")
    return COULD_NOT_TELL if examination.problems else 0
