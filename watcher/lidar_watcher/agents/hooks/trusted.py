"""The folders in which the user lets a user-wide install run the projects' own tools and configs."""

import json
import os

from lidar_engine.core.errors import UserError
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import state_home
from lidar_watcher.agents.hooks.projects import in_main_checkout

_FORMAT = 1


def trust_file() -> str:
    return os.path.join(state_home(), "trusted.json")


def trusted_folders() -> list[str]:
    """Real paths."""
    try:
        with open(trust_file(), encoding="utf-8-sig") as file:
            stored = json.load(file)
        folders = stored["folders"]
        if stored["format"] == _FORMAT and isinstance(folders, list) and all(map(os.path.isabs, folders)):
            return folders
    except FileNotFoundError:
        return []
    except (ValueError, LookupError, TypeError):
        pass
    raise UserError(f"{trust_file()} is damaged, or was written by a newer version; mend or remove it")


def as_stored(folders: list[str]) -> str:
    return json.dumps({"format": _FORMAT, "folders": folders}, indent=2) + "\n"


def trusting_folder(project: str) -> str | None:
    """The trusted folder that holds the project, or the checkout of which it is a linked worktree."""
    places = (project, in_main_checkout(project))
    return next((each for each in trusted_folders() if any(is_within(p, each) for p in places)), None)
