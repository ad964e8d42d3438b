"""`lidar-harness stop`."""

import argparse

from lidar_engine.core.places import find_root
from lidar_engine.core.text import printable
from lidar_watcher import client
from lidar_watcher.cli.parser import add_folder_argument
from lidar_watcher.protocol.requests import Stop


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    root = find_root(arguments.folder)
    try:
        client.ask(root, Stop(), start=False, timeout=60)
    except client.NotRunning:
        print(printable(f"No daemon is running for {root}."))
    else:
        print(printable(f"Stopped the daemon of {root}."))
    return 0
