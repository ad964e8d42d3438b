"""The `lidar-harness` command."""

import os
import sys


def main() -> int:
    _import_only_our_own()
    # A hook runs after every edit, so it skips argparse and all that comes with it.
    command, client, *flags = [*sys.argv[1:], "", ""][: max(2, len(sys.argv) - 1)]
    if command == "hook" and client[:1].isalpha() and flags in ([], ["--user"]):
        from lidar_watcher.agents.hooks import run_hook

        # The hook has flushed its output, and Python's tidying up would take an eighth of its time.
        os._exit(run_hook(client, bool(flags)))

    from lidar_watcher.cli.parser import run

    return run(sys.argv[1:])


def _import_only_our_own() -> None:
    """PYTHONPATH is meant for the user's code, which may have an `mcp` of its own. Checkers still get it."""
    given = os.environ.get("PYTHONPATH")
    if not given:
        return
    ours = (f"{sys.prefix}/lib/", f"{sys.base_prefix}/lib/python{sys.version_info[0]}.{sys.version_info[1]}")
    for folder in map(os.path.abspath, given.split(os.pathsep)):
        holds_us = any(os.path.isdir(f"{folder}/{name}") for name in ("lidar_watcher", "lidar_engine"))
        if folder in sys.path and not holds_us and not folder.startswith(ours):
            sys.path.remove(folder)
