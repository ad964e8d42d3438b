"""`lidar-harness status`."""

import argparse
import json

from lidar_engine.core.places import find_root
from lidar_engine.core.text import plural, printable
from lidar_watcher import client
from lidar_watcher.cli.parser import add_folder_argument
from lidar_watcher.protocol.answers import DaemonStatus
from lidar_watcher.protocol.requests import GetStatus


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    root = find_root(arguments.folder)
    try:
        status: DaemonStatus | None = client.ask(root, GetStatus(), start=False, timeout=60)
    except client.NotRunning:
        status = None
    if arguments.format == "json":
        print(json.dumps(status or {"pid": None, "root": root}))
    else:
        print(*map(printable, _lines(status) if status else [f"No daemon is running for {root}."]), sep="\n")
    return 0


def _lines(status: DaemonStatus) -> list[str]:
    watcher = status["watcher"]
    return [
        f"Daemon {status['pid']} (version {status['version']}) serves {status['root']}",
        f"  {plural(status['clients'], 'client')} connected",
        f"  {plural(watcher['files'], 'file')} watched by {watcher['mode']}",
        *([f"  {watcher['problem']}"] if watcher["problem"] else []),
        *(f"  {row['name']}: {row['state']} {row['message']}".rstrip() for row in status["checkers"]),
        f"  log: {status['log']}",
    ]
