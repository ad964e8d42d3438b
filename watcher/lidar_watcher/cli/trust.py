"""`lidar-harness trust`."""

import argparse
import os
from pathlib import Path

from filelock import FileLock

from lidar_engine.config import exemptions, load_config
from lidar_engine.core.errors import ConfigError, UserError
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import find_root, make_private, state_home
from lidar_engine.core.text import printable
from lidar_watcher.agents.hooks.trusted import as_stored, trust_file, trusted_folders, trusting_folder
from lidar_watcher.agents.install import changes


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        default=".",
        metavar="DIR",
        help="a project, or a folder of them (default: this one)",
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--remove", action="store_true", help="trust it no longer")
    action.add_argument("--list", action="store_true", help="show the trusted folders")


def run(arguments: argparse.Namespace) -> int:
    if arguments.list:
        lines = trusted_folders()
    else:
        make_private(state_home())
        with FileLock(f"{trust_file()}.lock"):
            lines = _remove(arguments.folder) if arguments.remove else _add(arguments.folder)
    for line in lines:
        print(printable(line))
    return 0


def _add(given: str) -> list[str]:
    folder = find_root(given)
    _store(sorted({*trusted_folders(), folder}))
    lines = [
        f"Trusted {folder}: every project in it, now or later, and their linked worktrees.",
        "Checking runs their own tools and configs, which can read whatever you can.",
    ]
    try:
        asked = exemptions.asked_for(load_config(Path(folder)))
    except ConfigError as error:
        return [*lines, f"No setting is approved, since the config can't be used: {error}"]
    _store_approvals(exemptions.stored_approvals() | {folder: sorted(asked)})
    for table in asked.values():
        lines.append(f"Approved {table} as it stands now. It runs outside the sandbox.")
    return lines


def _remove(given: str) -> list[str]:
    folders, folder = trusted_folders(), os.path.realpath(os.path.expanduser(given))
    if folder not in folders and os.path.isdir(folder):  # one that is gone can be removed too
        folder = find_root(given)
    _store([each for each in folders if each != folder])
    approvals = exemptions.stored_approvals()
    _store_approvals({root: each for root, each in approvals.items() if not is_within(root, folder)})
    if above := trusting_folder(folder):
        raise UserError(f"{folder} is still trusted through {above}; remove that one")
    return [f"{folder} is no longer trusted." if folder in folders else f"{folder} was not trusted."]


def _store(folders: list[str]) -> None:
    path = Path(trust_file())
    changes.apply([changes.Change(path, changes.read(path), as_stored(folders), 0o600)])


def _store_approvals(projects: dict[str, list[str]]) -> None:
    path, kept = exemptions.approvals_file(), {root: each for root, each in projects.items() if each}
    if kept or path.exists():
        changes.apply([changes.Change(path, changes.read(path), exemptions.as_stored(kept), 0o600)])
