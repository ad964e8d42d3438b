"""`lidar-harness uninstall`."""

import argparse

from lidar_watcher.agents.install.plan import plan_uninstall
from lidar_watcher.cli import install


def configure(parser: argparse.ArgumentParser) -> None:
    install.configure(parser, needs_client=True)


def run(arguments: argparse.Namespace) -> int:
    install.carry_out(plan_uninstall, arguments, "Nothing is installed")
    return 0
