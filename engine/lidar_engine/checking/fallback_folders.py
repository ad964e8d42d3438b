"""Folders in which confined tools can make new files, where their usual ones are only partly writable.

Nothing new can be made in a folder that has a protected one below it, as `~/.cache` has ours.
"""

import os
import stat
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lidar_engine.core.paths import is_within
from lidar_engine.core.places import cache_home, make_private
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.storage import write_atomically
from lidar_engine.process import sandbox


def fallback_folders(
    rules: sandbox.Rules, temporary: Sequence[str], caches: Mapping[str, str]
) -> dict[str, str]:
    """Maps variables to the folders that they should name. `temporary` begins with the usual one."""
    found = {}
    if not is_open(temporary[0], rules) and (private := _private_temporary_folder(temporary, rules)):
        found["TMPDIR"] = private
    for variable, folder in caches.items():
        if not is_open(folder, rules):
            with suppress(OSError):
                fallback = _fallback_for(folder)
                _link_entries(folder, fallback, rules.protected)
                found[variable] = fallback
    return found


def hook_store_fallback(environ: Mapping[str, str]) -> dict[str, str]:
    """Returns the variable for a user who has moved pre-commit's store out of the cache folder."""
    if store := environ.get("PRE_COMMIT_HOME"):
        with suppress(OSError):
            _copy_hook_index(store, fallback := _fallback_for(store))
            return {"PRE_COMMIT_HOME": fallback}
    return {}


def is_open(folder: str, rules: sandbox.Rules) -> bool:
    return folder in rules.shared and not any(is_within(path, folder) for path in rules.protected)


def _fallback_for(folder: str) -> str:
    return os.path.realpath(make_private(f"{cache_home()}/tools/{digest_of(os.fsencode(folder))[:8]}"))


def _private_temporary_folder(temporary: Sequence[str], rules: sandbox.Rules) -> str | None:
    """Returns a temporary folder of the user's own. Its path is short, since tools make sockets there."""
    for parent in temporary:
        folder = f"{parent}/lidar-harness-{os.getuid()}"
        if parent in rules.shared:
            with suppress(OSError):
                status = os.lstat(make_private(folder))
                if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid():
                    return folder
    return None


def _link_entries(folder: str, fallback: str, protected: Collection[str]) -> None:
    """Links a folder's entries into its fallback, so that a tool still finds what it has cached there."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    for name in names:
        entry, link = f"{folder}/{name}", f"{fallback}/{name}"
        if name == "pre-commit":
            _copy_hook_index(entry, make_private(link))
        elif entry not in protected and any(is_within(path, entry) for path in protected):
            if os.path.islink(link):
                os.unlink(link)
            _link_entries(entry, make_private(link), protected)
        elif not os.path.lexists(link):
            with suppress(FileExistsError):
                os.symlink(entry, link)
    for name in os.listdir(fallback):
        if not os.path.exists(f"{fallback}/{name}"):
            os.unlink(f"{fallback}/{name}")  # the user has cleared that cache


def _copy_hook_index(store: str, fallback: str) -> None:
    """pre-commit writes in its index at each run. A copy leads to the same environments."""
    with suppress(OSError):
        write_atomically(Path(fallback, "db.db"), Path(store, "db.db").read_bytes())
