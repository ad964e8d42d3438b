"""`lidar-harness guard`: runs a command, and rolls it back unless the gates pass."""

import argparse
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio
from rich.filesize import decimal

from lidar_engine.core.errors import UserError
from lidar_engine.core.places import find_root
from lidar_engine.core.text import one_line, plural
from lidar_engine.gates.attempts import GuardedCommand
from lidar_engine.gates.guard import guarded_top, undo
from lidar_engine.gates.model import GateResult, is_dry_run
from lidar_engine.gates.rollback.locked_tree import lock_tree
from lidar_watcher.cli.gates import add_gate_options, describe_event, describe_failures, on_stop_signal
from lidar_watcher.cli.parser import complain

_SAVED_BY = {"rollback": "a rollback", "undo": "an undo", "killed": "a killed guard"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [DIR] [options] -- CMD...\n"
        "       %(prog)s [DIR] --undo [--state N] | --clear [--state N] | --list"
    )
    add_gate_options(parser)
    parser.add_argument("--allow-dirty", action="store_true", help="start on uncommitted changes")
    parser.add_argument(
        "--attempts",
        type=int,
        default=1,
        metavar="N",
        help="run CMD up to N times; LIDAR_FAILURE_CONTEXT names a file on the last failure",
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--undo", action="store_true", help="bring back what the last rollback removed")
    instead.add_argument("--list", action="store_true", help="list the saved states, with their sizes")
    instead.add_argument("--clear", action="store_true", help="delete the saved states, for good")
    parser.add_argument("--state", type=int, metavar="N", help="with --undo or --clear: this saved state")
    parser.epilog = f"{parser.epilog}\n\nexit status: 0 kept, 1 rolled back, 2 refused or not fully restored"
    _take_command_after_dashes(parser)


def run(arguments: argparse.Namespace) -> int:
    root = Path(find_root(arguments.folder))
    if arguments.state is not None and not (arguments.undo or arguments.clear):
        raise UserError("--state goes with --undo or --clear")
    if arguments.undo or arguments.list or arguments.clear:
        if arguments.cmd:
            raise UserError("--undo, --list and --clear take no command")
        if arguments.clear:
            return anyio.run(_clear, root, arguments.state)
        return anyio.run(_undo, root, arguments.state) if arguments.undo else anyio.run(_list, root)
    if arguments.attempts < 1:
        raise UserError("--attempts must be 1 or more")
    # The command owns stdout, so all that we say goes to stderr.
    guarded = GuardedCommand(
        root,
        os.path.realpath(os.path.expanduser(arguments.folder)),
        arguments.cmd,
        say=complain,
        on_event=lambda event: complain(describe_event(event)),
        on_results=_show_failures,
        allow_dirty=arguments.allow_dirty,
        attempts=arguments.attempts,
        names=arguments.only,
        parallel=arguments.parallel,
    )
    return anyio.run(_guard, guarded)


def _take_command_after_dashes(parser: argparse.ArgumentParser) -> None:
    """argparse drops the `--`, and would then take the command's first word for DIR."""
    parse = parser.parse_known_args

    def parse_ours(args: Sequence[str], namespace: Any = None) -> tuple[Any, list[str]]:
        split = args.index("--") if "--" in args else len(args)
        parsed, unknown = parse(args[:split], namespace)
        parsed.cmd = list(args[split + 1 :])
        if not (parsed.cmd or parsed.undo or parsed.list or parsed.clear):
            parser.error("name the command after `--`, as in: lidar-harness guard -- ./codemod.sh")
        return parsed, unknown

    parser.parse_known_args = parse_ours  # type: ignore[method-assign, assignment]


async def _guard(guarded: GuardedCommand) -> int:
    with anyio.CancelScope() as scope:
        on_stop_signal(scope.cancel)
        if not await guarded.run():
            return 1
        complain("kept")
        return 0
    if not guarded.started:
        raise UserError("interrupted before the command had started")
    return 1


async def _undo(root: Path, number: int | None) -> int:
    on_stop_signal(lambda: complain("the undo is being finished first"))
    outcome = await undo(root, number, complain)
    if is_dry_run():
        print("Dry run: nothing is brought back.")
    elif outcome.changed:
        print("Brought back. What that replaced is saved: another `--undo` returns to it.")
    else:
        print("The tree already holds all that was saved.")
    return 0


async def _list(root: Path) -> int:
    with lock_tree(await guarded_top(root)) as tree:
        records, sizes = tree.saved_states(), tree.sizes()
    for record in reversed(records):
        paths = sorted(path for path in record.move.paths if not os.path.isabs(path))
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record.time))
        files = (
            one_line(f"{plural(len(paths), 'path')}: {', '.join(paths[:20])}", 80) if paths else "git only"
        )
        size = decimal(sizes[record.id])
        print(f"{record.id:>4}  {when}  {size:>9}  before {_SAVED_BY[record.move.kind]}  {files}")
    if not records:
        print("No saved states.")
    return 0


async def _clear(root: Path, number: int | None) -> int:
    with lock_tree(await guarded_top(root)) as tree:
        cleared = tree.clear(number)
        if owed := [record.id for record in tree.saved_states() if number in (None, record.id)]:
            raise UserError(f"saved state {owed[0]} is kept: the tree still lacks files that it holds")
    if number is not None and not cleared:
        raise UserError(f"no saved state is {number}")
    print(f"Deleted {plural(len(cleared), 'saved state')}.")
    return 0


def _show_failures(results: Sequence[GateResult]) -> None:
    if lines := describe_failures(results):
        complain("\n".join(["the failed gates said:", *lines]))
