"""`lidar-harness install`, and what it shares with `uninstall`."""

import argparse
import difflib
import os
from collections.abc import Callable

from lidar_engine.core.places import find_root
from lidar_engine.core.text import printable
from lidar_watcher.agents import CLIENTS, Agent, agent_named
from lidar_watcher.agents.install import changes
from lidar_watcher.agents.install.plan import InstallPlan, plan_install
from lidar_watcher.cli.parser import add_folder_argument


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", choices=CLIENTS, metavar="CLIENT", help=", ".join(CLIENTS))
    add_folder_argument(parser)
    parser.add_argument("--dry-run", action="store_true", help="show the changes, and make none")


def run(arguments: argparse.Namespace) -> int:
    plan = carry_out(plan_install, arguments, "Already installed")
    print("\nLeft for you to do:", *plan.approvals, sep="\n- ")
    print("\nChecking runs this project's own tools and configs as you, outside the agent's sandbox.")
    return 0


def carry_out(
    make: Callable[[Agent, str], InstallPlan], arguments: argparse.Namespace, idle: str
) -> InstallPlan:
    root, dry_run = find_root(arguments.folder), arguments.dry_run
    plan = make(agent_named(arguments.client), root)
    needed = [change for change in plan.changes if change.before != change.after]
    changes.check_writable(needed)
    if not dry_run:
        changes.apply(needed)
        changes.remove_if_empty(plan.folders_to_prune)
    for change in (shown := [change for change in needed if change.shown]):
        verb = "create" if change.before is None else "remove" if change.after is None else "update"
        name = printable(os.path.relpath(change.path, root))
        print(f"Would {verb} {name}" if dry_run else f"{verb.capitalize()}d {name}")
        if dry_run:
            _print_difference(change)
    if not shown:
        print(printable(f"{idle} for {arguments.client} in {root}."))
    return plan


def _print_difference(change: changes.Change) -> None:
    # No lines of context: the entries of other servers often hold keys.
    before, after = ((text or "").splitlines() for text in (change.before, change.after))
    for line in list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]:
        print("   ", printable(line))
