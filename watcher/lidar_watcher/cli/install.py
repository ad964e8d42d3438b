"""`lidar-harness install`, and what it shares with `uninstall`."""

import argparse
import os
import shutil
from collections.abc import Callable

from lidar_engine.core.errors import UserError
from lidar_engine.core.places import find_root
from lidar_engine.core.text import printable
from lidar_watcher.agents import CLIENTS, Agent, agent_named
from lidar_watcher.agents.install import changes
from lidar_watcher.agents.install.plan import InstallPlan, plan_install
from lidar_watcher.agents.install.setup import user_folder
from lidar_watcher.cli.parser import add_folder_argument


def configure(parser: argparse.ArgumentParser, *, needs_client: bool = False) -> None:
    parser.add_argument(
        "client",
        nargs=None if needs_client else "?",
        choices=CLIENTS,
        metavar="CLIENT",
        help=", ".join(CLIENTS),
    )
    add_folder_argument(parser)
    parser.add_argument("--user", action="store_true", help="for all of your projects that `trust` covers")
    parser.add_argument("--dry-run", action="store_true", help="show the changes, and make none")


def run(arguments: argparse.Namespace) -> int:
    if arguments.client is None:
        print(*map(printable, _clients_found()), sep="\n")
        return 0
    plan = carry_out(plan_install, arguments, "Already installed")
    trusting = [
        "Run `lidar-harness trust DIR` for your projects. Until then none is checked."
    ] * arguments.user
    print("\nLeft for you to do:", *trusting, *plan.approvals, sep="\n- ")
    print("\nChecking runs a project's own tools and configs as you, outside the agent's sandbox.")
    return 0


def _clients_found() -> list[str]:
    lines = []
    for agent in map(agent_named, CLIENTS):
        signs = (*map(shutil.which, (agent.name, *agent.programs)), user_folder(agent))
        if found := next((sign for sign in signs if sign and os.path.exists(sign)), None):
            lines.append(f"  {agent.name:<9} {found}")
    how = "Run `lidar-harness install CLIENT` in a project, or add --user for all of your projects."
    return (
        ["Found on this machine:", *lines, how]
        if lines
        else [f"None of {', '.join(CLIENTS)} was found.", how]
    )


def carry_out(
    make: Callable[[Agent, str | None], InstallPlan], arguments: argparse.Namespace, idle: str
) -> InstallPlan:
    if arguments.user and arguments.folder != ".":
        raise UserError("--user is for all of your projects, and takes no folder; `trust DIR` chooses them")
    root, dry_run = None if arguments.user else find_root(arguments.folder), arguments.dry_run
    plan = make(agent_named(arguments.client), root)
    needed = [change for change in plan.changes if change.before != change.after]
    changes.check_writable(needed)
    if not dry_run:
        changes.apply(needed)
        changes.remove_if_empty(plan.folders_to_prune)
    for change in (shown := [change for change in needed if change.shown]):
        verb = "create" if change.before is None else "remove" if change.after is None else "update"
        name = printable(os.path.relpath(change.path, root) if root else str(change.path))
        print(f"Would {verb} {name}" if dry_run else f"{verb.capitalize()}d {name}")
        if dry_run:
            _print_entries(change)
    if not shown:
        print(printable(f"{idle} for {arguments.client} in {root or 'your settings'}."))
    return plan


def _print_entries(change: changes.Change) -> None:
    """Never a line of the user's file: even the one that gains a comma may hold a key."""
    for line in change.ours.splitlines():
        print("   ", printable(line))
