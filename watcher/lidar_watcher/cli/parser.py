"""Finds the command, and turns whatever goes wrong into a message and an exit status that is never 1.

Each command is a module with `configure(parser)` and `run(arguments) -> int`, imported only when named.
`configure` may replace the examples by setting `parser.epilog`.
"""

import argparse
import contextlib
import io
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

from lidar_engine import __version__
from lidar_engine.core.errors import UserError, first_cause
from lidar_engine.core.text import for_log, printable

# name -> what it does, then examples of its arguments
COMMANDS = {
    "demo": ("show how it works, in a temporary project", "", "--plain"),
    "watch": ("show the live dashboard", "", "~/code/shop --plain", "--all"),
    "mcp": ("serve the MCP tools on stdio", "", "--root ~/code/shop"),
    "check": ("check once, for people and CI", "", "--since origin/main --format github"),
    "review": ("review the change for security, correctness and style", "", "--since origin/main"),
    "tests": ("run the project's tests, and list all failures or only new ones", "", "--since origin/main"),
    "gates": ("run the quality gates", "", "--only test --format json"),
    "guard": ("run a command, and roll it back unless the gates pass", "-- ./codemod.sh", "--undo"),
    "install": ("register the server and hooks with an agent client", "", "claude", "codex --user"),
    "uninstall": ("remove what install added", "claude"),
    "trust": ("let an install made with --user check the projects in a folder", "", "~/code", "--list"),
    "hook": ("answer an agent client's hook event", "claude < event.json"),
    "status": ("show the project's daemon", "", "--format json", "--all"),
    "stop": ("end the project's daemon", "", "~/code/shop", "--all"),
    "doctor": ("show what was detected and why, and how to mend problems", "", "~/code/shop"),
}
_EPILOG = """\
examples:
  lidar-harness demo                       see it at work, with nothing to set up
  lidar-harness install claude             tell Claude Code about each new error
  lidar-harness watch                      follow the errors as files change
  lidar-harness check --since origin/main  fail only on errors that this branch brought
  lidar-harness COMMAND --help             a command's options

exit status:
  0  fine
  1  findings, or a failed gate
  2  could not tell: bad usage, bad config, or a checker that failed"""
COULD_NOT_TELL = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def run(argv: list[str]) -> int:
    _make_streams_forgiving()
    try:
        try:
            return _dispatch(argv)
        finally:
            sys.stdout.flush()
    except SystemExit:
        raise
    except BaseException as error:
        return _explain(error)


def complain(text: str) -> None:
    """Says on stderr what went wrong."""
    with contextlib.suppress(OSError):
        lines = "\n".join(map(printable, text.split("\n")))
        print(for_log(f"lidar-harness: {lines}"), file=sys.stderr, flush=True)


def add_folder_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default=".", metavar="DIR", help="a folder in the project (default: this one)"
    )


def _dispatch(argv: list[str]) -> int:
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        prog="lidar-harness",
        description="Warm type checks and lint for coding agents: only the new errors, at once.",
        epilog=_EPILOG,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"lidar-harness {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands", metavar="COMMAND")
    for name, (summary, *examples) in COMMANDS.items():
        lines = "".join(f"\n  lidar-harness {name} {example}".rstrip() for example in examples)
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, epilog=f"examples:{lines}", formatter_class=layout
        )
        if argv[:1] == [name]:
            module = import_module(f"lidar_watcher.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    if not argv:
        parser.print_help(sys.stderr)
        return COULD_NOT_TELL
    if argv[0] not in COMMANDS and not argv[0].startswith("-"):
        raise UserError(_unknown_command(argv[0]))
    arguments = parser.parse_args(argv)
    return int(arguments.run(arguments))


def _unknown_command(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, COMMANDS, 1)
    advice = f"did you mean `{close[0]}`?" if close else "`lidar-harness --help` lists them"
    return f"{name!r} is not a command; {advice}"


def _make_streams_forgiving() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:  # closed by the caller, as with `>&-`
            setattr(sys, name, open(os.devnull, mode, errors="replace"))  # noqa: SIM115
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _explain(error: BaseException) -> int:
    cause = first_cause(error)
    if isinstance(cause, KeyboardInterrupt):
        return 128 + signal.SIGINT
    if isinstance(cause, OSError):
        _drop_unwritable_output()
    if isinstance(cause, BrokenPipeError):
        return 128 + signal.SIGPIPE
    if isinstance(cause, FileNotFoundError) and _working_folder_is_gone():
        complain("the current folder no longer exists; change to the project, or name it by its full path")
    elif isinstance(cause, UserError | OSError):
        complain(str(cause))
    else:
        from traceback import format_exception

        complain(f"internal error; please report it with this text:\n{''.join(format_exception(error))}")
    return COULD_NOT_TELL


def _drop_unwritable_output() -> None:
    """Python flushes again as it exits, and would replace our status with its own."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _working_folder_is_gone() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False
