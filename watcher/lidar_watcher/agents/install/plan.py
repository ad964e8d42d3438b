"""Works out every change of an install or an uninstall before any is made.

Uninstall takes out our entries. While nobody has edited a file since the install, a receipt's few edits
then bring back its very bytes. The receipt has no copy of the file, which may hold the user's keys.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from rapidfuzz.distance import Levenshtein

from lidar_engine.config import Config, load_config
from lidar_engine.core.errors import ConfigError
from lidar_engine.core.paths import is_within, relative_within
from lidar_watcher.agents import CLIENTS, Agent
from lidar_watcher.agents.install.changes import Change, read, unusable
from lidar_watcher.agents.install.entries import Target
from lidar_watcher.agents.install.setup import ClientInstall, launcher_script

_BOM = "\ufeff"


class _Original(BaseModel):
    installed: str  # the digest of what install made of the file
    # Each is a start, an end and the text for between them, in the file with our entries taken out.
    edits: list[tuple[int, int, str]] | None = None
    # Format 1 has the whole file in their place. With neither, there was no such file.
    text: str | None = None

    @classmethod
    def of(cls, target: Target, original: str | None, installed: str) -> "_Original":
        if original is None:
            return cls(installed=_digest(installed))
        steps = Levenshtein.opcodes(_edited(target, installed, "remove"), original, score_hint=0)
        changed = (step for step in steps if step.tag != "equal")
        edits = [
            (each.src_start, each.src_end, original[each.dest_start : each.dest_end]) for each in changed
        ]
        return cls(installed=_digest(installed), edits=edits)

    @property
    def had_file(self) -> bool:
        return self.edits is not None or self.text is not None

    def restored(self, target: Target, installed: str) -> str | None:
        if self.edits is None:
            return self.text
        text = _edited(target, installed, "remove")
        for start, end, new in reversed(self.edits):
            text = text[:start] + new + text[end:]
        return text


class _Receipt(BaseModel):
    format: Literal[1, 2] = 2
    files: dict[str, _Original] = {}  # by path from the root
    kept_folders: list[str] = []  # those that were there before


@dataclass
class InstallPlan:
    changes: list[Change] = field(default_factory=list)  # with those that change nothing
    folders_to_prune: list[Path] = field(default_factory=list)
    approvals: list[str] = field(default_factory=list)


def plan_install(agent: Agent, project: str | None) -> InstallPlan:
    """With no project, for the user."""
    config = Config() if project is None else load_config(Path(project))
    # A stop waits for the checkers, and then for the tests.
    at_stop = config.wait + (config.tests_wait if config.tests.enabled else 0)
    setup = ClientInstall(agent, project, max(at_stop, config.hook_wait))
    root, (receipt_path, receipt), shared = str(setup.root), _read_receipt(setup), _others_files(setup)
    plan = InstallPlan(approvals=list(agent.approvals))
    for target in (target for target in setup.targets.values() if target.wanted):
        name = os.path.relpath(target.path, root)
        before = read(target.path)
        after = _edited(target, target.blank if before is None else before, "add")
        original = _original(target, before, receipt.files.get(name) or shared.get(name))
        if name not in receipt.files and original is None:
            empty = (f for f in _folders_of(target, root) if f.is_dir() and not any(f.iterdir()))
            receipt.kept_folders += sorted(os.path.relpath(folder, root) for folder in empty)
        receipt.files[name] = _Original.of(target, original, after)
        plan.changes.append(Change(target.path, before, after, target.mode, ours=_our_part(target)))
        if name.endswith(".json") and not agent.allows_comments and not _is_plain_json(after):
            plan.approvals.insert(0, f"Take comments and trailing commas out of {name}, or it is ignored.")
    if setup.git_folder:
        plan.changes.append(
            Change(setup.launcher, read(setup.launcher), launcher_script(), 0o700, ours=launcher_script())
        )
    receipt.format = 2
    plan.changes.append(
        Change(receipt_path, read(receipt_path), receipt.model_dump_json(), 0o600, shown=False)
    )
    plan.changes.append(Change(setup.missing_note, read(setup.missing_note), None, shown=False))
    return plan


def plan_uninstall(agent: Agent, project: str | None) -> InstallPlan:
    setup = ClientInstall(agent, project)
    root, (receipt_path, receipt), shared = str(setup.root), _read_receipt(setup), _others_files(setup)
    others = [path for path in setup.folder.glob("*.json") if path != receipt_path]
    plan = InstallPlan(folders_to_prune=[setup.folder])
    # The git folder is shared with the repository's other work trees.
    used_elsewhere = any(other.name.startswith(agent.name) for other in others)
    for target in setup.targets.values():
        if used_elsewhere and setup.git_folder and is_within(target.path, setup.git_folder):
            continue
        if os.path.relpath(target.path, root) in shared:
            continue
        before = read(target.path)
        after = _original(target, before, receipt.files.get(os.path.relpath(target.path, root)))
        plan.changes.append(Change(target.path, before, after, ours=_our_part(target)))
        if before is not None and after is None:
            folders = _folders_of(target, root)
            plan.folders_to_prune += [
                f for f in folders if os.path.relpath(f, root) not in receipt.kept_folders
            ]
    if not others:
        plan.changes.append(Change(setup.launcher, read(setup.launcher), None, 0o700))
        plan.changes.append(Change(setup.missing_note, read(setup.missing_note), None, shown=False))
    plan.changes.append(Change(receipt_path, read(receipt_path), None, 0o600, shown=False))
    return plan


def _original(target: Target, text: str | None, recorded: _Original | None) -> str | None:
    """The file without our entries; None if nothing else calls for it."""
    if text is None:
        return None
    if recorded and recorded.installed == _digest(text):
        original = recorded.restored(target, text)
    else:
        original = _edited(target, text, "remove")
        bare = "".join(original.removeprefix(_BOM).split()) in ("", "{}", "".join(target.blank.split()))
        if bare and original != text and not (recorded and recorded.had_file):
            original = None
    return _edited(target, text, "remove") if original is None and target.path.is_symlink() else original


def _edited(target: Target, text: str, action: Literal["add", "remove"]) -> str:
    body = text.removeprefix(_BOM)
    try:
        for entry in target.entries:
            body = entry.add(body) if action == "add" else entry.remove(body)
    except ConfigError as error:
        raise unusable(target.path, error) from error
    return (_BOM if text.startswith(_BOM) else "") + body


def _our_part(target: Target) -> str:
    return _edited(target, target.blank, "add")


def _is_plain_json(text: str) -> bool:
    try:
        json.loads(text.removeprefix(_BOM))
    except ValueError:
        return False
    return True


def _folders_of(target: Target, root: str) -> list[Path]:
    return [folder for folder in target.path.parents if relative_within(folder, root)]


def _others_files(setup: ClientInstall) -> dict[str, _Original]:
    """Those that the installs for other clients have our entries in."""
    others = (_read_receipt(setup, name)[1] for name in CLIENTS if name != setup.agent.name)
    return {name: original for receipt in others for name, original in receipt.files.items()}


def _read_receipt(setup: ClientInstall, client: str = "") -> tuple[Path, _Receipt]:
    # Relative, so that it still fits after the repository is moved.
    place = os.path.relpath(setup.root, setup.git_folder or setup.root)
    path = setup.folder / f"{client or setup.agent.name}-{_digest(place)[:12]}.json"
    try:
        return path, _Receipt.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return path, _Receipt()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
