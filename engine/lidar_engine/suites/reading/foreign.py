"""Notices tests that ran another tree's sources, as in a worktree that borrows the main tree's packages."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping

from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.stamps import digest
from lidar_engine.core.text import read_source
from lidar_engine.source.jsonc import read_table
from lidar_engine.source.manifests import PYTHON_MANIFESTS
from lidar_engine.suites.model import SuiteJob


def why_foreign(job: SuiteJob, modules: Mapping[str, str]) -> str:
    """Empty unless the other tree's sources differ from ours. `modules` are those that Python imported."""
    for name, place, own in (*_python_copies(job, modules), *_node_copies(job)):
        if any(digest(f"{job.root}/{path}") != digest(other) for path, other in own.items()):
            return f"it takes {name} from {place}, which differs from this tree's own"
    return ""


def _python_copies(job: SuiteJob, modules: Mapping[str, str]) -> Iterator[tuple[str, str, dict[str, str]]]:
    files = set(job.files)
    manifests = [path for path in job.files if posixpath.basename(path) in PYTHON_MANIFESTS]
    homes = {"", *map(posixpath.dirname, manifests)}
    named = " ".join(
        name
        for path in manifests
        for name in re.findall(r"""\bname ?= ?["']?([\w.-]+)""", _text(job, path))[:1]
    )
    own_names = named.lower().replace("-", "_").split()
    for name, file in modules.items():
        place = os.path.realpath(file)
        is_installed = "-packages/" in place
        if not file.endswith(".py") or (is_within(place, os.path.realpath(job.root)) and not is_installed):
            continue
        if is_within(file, job.cache):
            continue  # our own
        if is_installed and name.partition(".")[0].lower() not in own_names:
            continue
        ending = name.replace(".", "/") + ("/__init__.py" if file.endswith("/__init__.py") else ".py")
        for twin in (posixpath.join(home, below, ending) for home in homes for below in ("", "src", "lib")):
            if twin in files and place.endswith(f"/{ending}") and not ending.endswith("version.py"):
                yield name, place, {twin: place}


def _node_copies(job: SuiteJob) -> Iterator[tuple[str, str, dict[str, str]]]:
    """A workspace's package is a link in node_modules. In a borrowed one, it leads to the owner's tree."""
    folders = [posixpath.dirname(path) for path in job.files if path.endswith("/package.json")]
    borrowing = [folder for folder in folders if (job.root / folder / "node_modules").is_symlink()]
    for folder in folders:
        name = read_table(_text(job, f"{folder}/package.json")).get("name")
        links = (job.root / user / "node_modules" / str(name) for user in {*upward(folder), *borrowing})
        for place in {os.path.realpath(link) for link in links if link.is_symlink()}:
            if not is_within(place, os.path.realpath(job.root)) and place.endswith(f"/{folder}"):
                own = (path for path in job.files if is_within(path, folder))
                yield str(name), place, {path: f"{place}/{path.removeprefix(folder)}" for path in own}


def _text(job: SuiteJob, path: str) -> str:
    return read_source(job.root / path) or ""
