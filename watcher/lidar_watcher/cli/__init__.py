"""The `lidar-harness` command."""

import sys


def main() -> int:
    # A hook runs after every edit, so it skips argparse and all that comes with it.
    command, client, *flags = [*sys.argv[1:], "", ""][: max(2, len(sys.argv) - 1)]
    if command == "hook" and client[:1].isalpha() and flags in ([], ["--user"]):
        from lidar_watcher.agents.hooks import run_hook

        return run_hook(client, bool(flags))

    from lidar_watcher.cli.parser import run

    return run(sys.argv[1:])
