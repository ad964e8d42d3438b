"""`lidar-harness status`."""

import argparse
import json

from lidar_engine.core.places import find_root
from lidar_engine.core.text import plural, printable
from lidar_engine.process.memory import resident_size
from lidar_watcher import client
from lidar_watcher.cli.daemons import add_all_argument, running_daemons
from lidar_watcher.cli.parser import COULD_NOT_TELL, add_folder_argument
from lidar_watcher.protocol.answers import DaemonStatus
from lidar_watcher.protocol.requests import GetStatus


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    add_all_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.all:
        return _list_all(arguments.format)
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


def _list_all(form: str) -> int:
    answers = list(running_daemons())
    sized = [(each, round(resident_size([each["pid"]]) / 2**20)) for each in answers if each]
    if form == "json":
        print(json.dumps([{**status, "memoryMb": size} for status, size in sized]))
    else:
        for status, size in sized:
            print(printable(f"{status['pid']:>8} {size:>6,} MB  {status['root']}"))
        total = sum(size for _, size in sized)
        print(
            f"{plural(len(sized), 'daemon')}, {total:,} MB with all checkers."
            if sized
            else "No daemon is running."
        )
    return 0 if all(answers) else COULD_NOT_TELL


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
