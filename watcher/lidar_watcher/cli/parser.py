"""Finds the command, and turns a user's mistake into a message and exit status 2.

Each command is a module with `configure(parser)` and `run(arguments) -> int`, imported only when named.
"""

import argparse
import sys
from importlib import import_module

from lidar_engine import __version__
from lidar_engine.errors import UserError
from lidar_engine.text import printable

COMMANDS = {
    "watch": "show the live dashboard",
    "mcp": "serve the MCP tools on stdio",
    "check": "check once, for people and CI",
    "review": "review the change for security, correctness and style",
    "gates": "run the quality gates",
    "guard": "run a command, and roll it back unless the gates pass",
    "install": "register the server and hooks with an agent client",
    "uninstall": "remove what install added",
    "hook": "answer an agent client's hook event",
    "status": "show the project's daemon",
    "stop": "end the project's daemon",
    "doctor": "show what was detected and why, and how to mend problems",
}


def run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="lidar-harness")
    parser.add_argument("--version", action="version", version=f"lidar-harness {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if argv[:1] == [name]:
            module = import_module(f"lidar_watcher.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except UserError as error:
        print("lidar-harness:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 2
