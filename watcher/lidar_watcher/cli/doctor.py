"""`doctor`: what was detected and why, how the watcher fares, and a fix for each problem."""

import argparse

from lidar_engine.core.places import find_root
from lidar_engine.core.text import plural, printable
from lidar_watcher.cli.parser import COULD_NOT_TELL, add_folder_argument


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from lidar_watcher.cli.examination import examine

    examination = examine(find_root(arguments.folder))
    for title, facts in examination.sections:
        print(printable(title))
        for label, value in facts:
            print(printable(f"  {label:<9} {value}"))
        print()
    for problem, fix in examination.problems:
        print(printable(f"problem: {problem}"))
        if fix:
            print(printable(f"    fix: {fix}"))
    print(f"{plural(len(examination.problems), 'problem')}." if examination.problems else "No problems.")
    return COULD_NOT_TELL if examination.problems else 0
