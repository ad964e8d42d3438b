"""All of the user's daemons, for `status --all` and `stop --all`."""

import argparse
from collections.abc import Iterator

from lidar_watcher import client
from lidar_watcher.cli.parser import complain
from lidar_watcher.protocol.answers import DaemonStatus
from lidar_watcher.protocol.requests import GetStatus

_SILENCE_SECONDS = 15


def add_all_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="every daemon of yours, whichever its project")


def running_daemons() -> Iterator[DaemonStatus | None]:
    """None for one that does not answer, which is named on stderr."""
    for folder in client.daemon_folders():
        try:
            with client.Connection("", GetStatus().as_message(), start=False, folder=folder) as connection:
                yield connection.receive(_SILENCE_SECONDS)["result"]
        except (client.NotRunning, client.ConnectionLost):
            continue
        except client.DaemonError as error:
            complain(f"the daemon that logs to {folder}/daemon.log gave no status: {error}")
            yield None
