"""The `lidar-harness` command."""

import sys


def main() -> int:
    # A hook runs after every edit, so it skips argparse and all that comes with it.
    if len(sys.argv) == 3 and sys.argv[1] == "hook" and not sys.argv[2].startswith("-"):
        from lidar_watcher.agents.hooks import run_hook

        return run_hook(sys.argv[2])

    from lidar_watcher.cli.parser import run

    return run(sys.argv[1:])
