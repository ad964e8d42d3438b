"""`lidar-harness uninstall`."""

import argparse

from lidar_engine.core.places import find_root
from lidar_engine.core.text import printable
from lidar_watcher.agents.install.plan import plan_uninstall
from lidar_watcher.cli.install import carry_out, configure

__all__ = ["configure", "run"]


def run(arguments: argparse.Namespace) -> int:
    root = find_root(arguments.folder)
    plan = plan_uninstall(arguments.client, root)
    carry_out(plan, root, arguments.dry_run)
    if not plan.changes:
        print(printable(f"Nothing is installed for {arguments.client} in {root}."))
    return 0
