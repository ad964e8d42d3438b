"""Which projects an event is about.

Checking runs a project's own code. So only the project that the client was started in is checked, with
the other work trees of its repository: never a stranger's repository that the agent wandered into.
"""

from __future__ import annotations

import os

from lidar_engine.core.errors import UserError
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import CONFIG_NAME, find_root, is_work_tree


def project_at(path: str) -> str | None:
    """The project that holds `path`, which need not exist; None if nothing above marks one."""
    while not os.path.isdir(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    try:
        root = find_root(path)
    except UserError:
        return None
    return root if is_work_tree(root) or os.path.isfile(os.path.join(root, CONFIG_NAME)) else None


def checked_as(project: str, home: str) -> str | None:
    """The root whose daemon covers `project` for a client started in `home`; None if it is a stranger."""
    tree, home_tree = _work_tree(project), _work_tree(home)
    if tree == home_tree and is_within(project, home):
        return home
    if tree is None:
        return None
    if home_tree and _repository(tree) == _repository(home_tree):
        return project
    # A `.git` file that is no linked work tree marks a submodule, which is checked with its parent.
    parent = project_at(os.path.dirname(tree)) if os.path.isfile(_repository(tree)) else None
    return checked_as(parent, home) if parent else None


def in_main_checkout(project: str) -> str:
    """Where a project in a linked worktree lies in its repository's own checkout. Else the project."""
    tree = _work_tree(project)
    top, name = os.path.split(_repository(tree)) if tree else ("", "")
    return top + project[len(tree) :] if tree and name == ".git" else project


def _work_tree(folder: str) -> str | None:
    while folder != os.path.dirname(folder):
        if is_work_tree(folder):
            return folder
        folder = os.path.dirname(folder)
    return None


def _repository(tree: str) -> str:
    """The git folder that a repository's work trees share."""
    marker = os.path.join(tree, ".git")
    try:
        own = _follow(marker, "gitdir: ")
        # Anyone can point at a repository, but only its real work trees are pointed back at.
        if _follow(os.path.join(own, "gitdir")) == marker:
            return _follow(os.path.join(own, "commondir"))
    except (OSError, ValueError):
        pass
    return marker


def _follow(pointer: str, prefix: str = "") -> str:
    with open(pointer, "rb") as file:
        target = os.fsdecode(file.read(4096)).rstrip("\r\n").removeprefix(prefix)
    return os.path.realpath(os.path.join(os.path.dirname(pointer), target))
