"""`lidar-harness hook`. A client's own call takes a shorter way, in `cli.main`."""

import argparse

from lidar_watcher.agents import CLIENTS
from lidar_watcher.agents.hooks import run_hook


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", choices=CLIENTS, metavar="CLIENT", help=", ".join(CLIENTS))
    parser.add_argument("--user", action="store_true", help="check only projects that `trust` covers")


def run(arguments: argparse.Namespace) -> int:
    return run_hook(arguments.client, arguments.user)
