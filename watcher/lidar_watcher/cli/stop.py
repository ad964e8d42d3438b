"""`lidar-harness stop`."""

import argparse
from contextlib import suppress

from lidar_engine.core.places import find_root
from lidar_engine.core.text import printable
from lidar_watcher import client
from lidar_watcher.cli.daemons import add_all_argument, running_daemons
from lidar_watcher.cli.parser import COULD_NOT_TELL, add_folder_argument
from lidar_watcher.protocol.requests import Stop


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    add_all_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.all:
        _stop(find_root(arguments.folder))
        return 0
    answers = list(running_daemons())
    for status in filter(None, answers):
        _stop(status["root"])
    if not answers:
        print("No daemon is running.")
    return 0 if all(answers) else COULD_NOT_TELL


def _stop(root: str) -> None:
    reached: list[client.Connection] = []
    # A frozen daemon is killed on the way, and is then found to be gone.
    with suppress(client.NotRunning):
        client.exchange(root, Stop().as_message(), start=False, timeout=60, on_connect=reached.append)
    print(printable(f"Stopped the daemon of {root}." if reached else f"No daemon is running for {root}."))
