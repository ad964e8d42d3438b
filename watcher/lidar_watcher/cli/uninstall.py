"""`lidar-harness uninstall`."""

import argparse

from lidar_watcher.agents.install.plan import plan_uninstall
from lidar_watcher.cli.install import carry_out, configure

__all__ = ["configure", "run"]


def run(arguments: argparse.Namespace) -> int:
    carry_out(plan_uninstall, arguments, "Nothing is installed")
    return 0
