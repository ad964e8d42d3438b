"""The settings that run code outside the sandbox.

An agent can edit the config, so the user must approve them. Each is known by a fingerprint of all that
decides what it runs.
"""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from lidar_engine.config import CONFIG_FILES, CheckerSettings, Config, parse_config, table_of
from lidar_engine.core.errors import UserError
from lidar_engine.core.notices import NeedsTrust
from lidar_engine.core.places import state_home, work_tree_of
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.text import decode, read_source
from lidar_engine.git.command import git
from lidar_engine.git.history import common_folder, linked_worktrees

_FORMAT = 1
_WHAT_RUNS = {"command", "cwd", "env"}


def of_checker(name: str, settings: CheckerSettings) -> str:
    """Empty for a table that keeps the sandbox."""
    return "" if settings.sandbox else _fingerprint("checkers", name, settings.model_dump(include=_WHAT_RUNS))


def of_tests(config: Config) -> str:
    """Empty while tests are off."""
    return (
        _fingerprint("tests", "", config.tests.model_dump(include=_WHAT_RUNS)) if config.tests.enabled else ""
    )


def asked_for(config: Config) -> dict[str, str]:
    """Fingerprint -> the table, as the config names it."""
    tables = {of_checker(name, settings): table_of(name) for name, settings in config.checkers.items()}
    tables[of_tests(config)] = "[tests]"
    tables.pop("", None)
    return tables


def ask_for_trust(config: Config, unapproved: Collection[str]) -> list[NeedsTrust]:
    """One notice, or none."""
    tables = {key: table for key, table in asked_for(config).items() if key in unapproved}
    return [NeedsTrust(tuple(tables), tuple(tables.values()))] if tables else []


def only_approved(config: Config, approved: Collection[str]) -> Config:
    """The config, with the sandbox back on for each checker whose exemption is not approved."""
    checkers = {}
    for name, settings in config.checkers.items():
        is_approved = of_checker(name, settings) in approved
        checkers[name] = settings if is_approved else settings.model_copy(update={"sandbox": True})
    return config.model_copy(update={"checkers": checkers})


async def in_commit(root: str, commit: str) -> frozenset[str]:
    """Those that the config had in this commit. A config that can't be read has none."""
    texts = {}
    try:
        for name in CONFIG_FILES if commit else ():
            if content := await git(root, "cat-file", "blob", f"{commit}:./{name}", ok=(0, 128)):
                texts[name] = decode(content)
        return frozenset(asked_for(parse_config(texts.get)))
    except UserError:
        return frozenset()


def trusted_in(root: str) -> frozenset[str]:
    """Those that `trust` last saw in the project, or in the checkout of which it is a linked worktree."""
    places, top = [root], work_tree_of(root)
    if top in linked_worktrees(root):
        places.append(os.path.dirname(common_folder(root) or "") + root.removeprefix(top))
    stored = stored_approvals()
    return frozenset(fingerprint for place in places for fingerprint in stored.get(place, ()))


def approvals_file() -> Path:
    return Path(state_home(), "approved.json")


def stored_approvals() -> dict[str, list[str]]:
    """Each project's real path -> what `trust` last saw there."""
    if (text := read_source(approvals_file())) is None:
        return {}
    try:
        stored = json.loads(text)
        if stored["format"] == _FORMAT and all(map(os.path.isabs, stored["projects"])):
            return {root: list(prints) for root, prints in stored["projects"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise UserError(f"{approvals_file()} is damaged, or was written by a newer version; mend or remove it")


def as_stored(projects: Mapping[str, list[str]]) -> str:
    return json.dumps({"format": _FORMAT, "projects": projects}, indent=2) + "\n"


def _fingerprint(table: str, name: str, settings: Mapping[str, object]) -> str:
    """It is stored, so it must stay the same from release to release."""
    return digest_of(json.dumps([table, name, settings], sort_keys=True).encode())
