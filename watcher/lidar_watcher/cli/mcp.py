"""`lidar-harness mcp`."""

import argparse
import os

from lidar_engine.core.places import find_root
from lidar_watcher.mcp_server.attachment import Attachment


def configure(parser: argparse.ArgumentParser) -> None:
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--user", action="store_true", help="check only projects that `trust` covers")
    scope.add_argument(
        "--root",
        metavar="DIR",
        help="start checking this project at connect, and refuse any other (default: wait for a tool call)",
    )


def run(arguments: argparse.Namespace) -> int:
    session = f"mcp-{os.urandom(12).hex()}"
    root = None if arguments.root is None else find_root(arguments.root)
    attachment = None if root is None else Attachment(root, session, "MCP client", begin=True)

    # These take a second, which the daemon spends starting.
    import anyio

    from lidar_watcher.mcp_server.server import serve

    anyio.run(serve, session, root, attachment, arguments.user)
    return 0
