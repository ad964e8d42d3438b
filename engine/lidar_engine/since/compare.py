"""Sets the work tree's errors against the base's, and says where that can't be trusted."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.checking.trust import may_hide_effects
from lidar_engine.config import Config
from lidar_engine.core.model import SavedTree, Sighting
from lidar_engine.core.text import decode, read_source
from lidar_engine.git.command import git
from lidar_engine.git.history import files_between, uncommitted_files
from lidar_engine.oneshot import Checked, introduced
from lidar_engine.since.base import BaseTree, Checking, errors_of
from lidar_engine.since.results import BaseResult
from lidar_engine.since.unchecked import name_unchecked

_DEPENDENCY_LIST = re.compile(
    r"package\.json|pyproject\.toml|requirements.*\.txt|.*\.lockb?|.*-lock\.(?:json|yaml)"
)
_MISSING_IMPORT = frozenset(
    ["TS2307", "TS7016", "import-not-found", "reportMissingImports", "unresolved-import", "missing-import"]
)
_QUOTED_PACKAGE = re.compile(r"""['"`](@[\w.-]+/[\w.-]+|\w[\w-]*)""")


@dataclass(slots=True)
class SinceBase:
    # The work tree's results, with only the sightings that the base did not have.
    checked: list[Checked]
    older: int = 0
    # Why the verdict can't be trusted, and what a reader should merely know.
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


async def compare(
    root: Path,
    commit: str,
    now: Sequence[Checked],
    config: Config,
    caches: Path,
    environ: Mapping[str, str] = os.environ,
) -> SinceBase:
    """`now` is a scan of `root`. No other process may be using `caches`."""
    changed = await files_between(str(root), commit, "HEAD") | await uncommitted_files(str(root))
    result = SinceBase(list(now))
    if now and (unread := await run_sync(name_unchecked, root, changed, now, config)):
        result.notes.append(unread)
    for checked in now:
        inputs, is_lint = checked.spec.inputs, checked.spec.kind == "lint"
        touched = inputs.select(changed)
        if may_hide_effects(checked.run, touched, per_file=is_lint, is_environment=inputs.is_environment):
            result.doubts.append(
                f"{checked.spec.name} stopped early, so new errors may be hidden: {checked.run.message}"
            )
    # A tool that finds nothing now has nothing to excuse, and need not run on the base.
    tools = {checked.spec.tool for checked in now if checked.sightings}
    if not tools:
        return result
    base = await BaseTree.of(root, SavedTree(commit), changed)
    how = Checking(config, caches, environ, [checked.spec.name for checked in now])
    found = await errors_of(base, [checked for checked in now if checked.spec.tool in tools], how)
    before = list({each.name: each for results in found.values() for each in results}.values())
    lists = sorted(path for path in changed if _DEPENDENCY_LIST.fullmatch(posixpath.basename(path)))
    dropped = await _dropped_names(root, commit, lists)
    # By tool, not by checker: a package that was moved or split gives its checker another name.
    for tool in tools:
        old = _distinct(s for c in before if c.tool == tool for s in c.sightings if not _misses(s, dropped))
        standing = _distinct(s for c in now if c.spec.tool == tool for s in c.sightings)
        new = {sighting.diagnostic for sighting in introduced(old, standing, root, changed)}
        result.older += sum(not (s.diagnostic.is_suppressed or s.diagnostic in new) for s in standing)
        result.checked = [
            replace(c, sightings=tuple(s for s in c.sightings if s.diagnostic in new))
            if c.spec.tool == tool
            else c
            for c in result.checked
        ]
    _add_caveats(result, base, before, lists)
    return result


def _distinct(sightings: Iterable[Sighting]) -> tuple[Sighting, ...]:
    return tuple({sighting.diagnostic: sighting for sighting in sightings}.values())


async def _dropped_names(root: Path, commit: str, lists: Sequence[str]) -> set[str]:
    """Words that left a list of dependencies. The copy lacks such a package, though the base had it."""
    dropped: set[str] = set()
    for path in lists:
        before = decode(await git(root, "cat-file", "blob", f"{commit}:./{path}", ok=(0, 128)))
        dropped |= _package_names(before) - _package_names(read_source(root / path) or "")
    return dropped


def _package_names(text: str) -> set[str]:
    words = re.findall(r"[@\w/.-]+", text)
    return {word.lower().replace("-", "_").removeprefix("@types/") for word in words}


def _misses(sighting: Sighting, packages: Collection[str]) -> bool:
    found = sighting.diagnostic
    named = _QUOTED_PACKAGE.search(found.message) if found.code in _MISSING_IMPORT else None
    return named is not None and any(name in packages for name in _package_names(named[1]))


def _add_caveats(
    result: SinceBase, base: BaseTree, before: Sequence[BaseResult], lists: Sequence[str]
) -> None:
    listed = {checked.spec.name: checked.sightings for checked in result.checked}
    for earlier in before:
        if all(earlier.run.covers(each.diagnostic.file) for each in listed.get(earlier.name, ())):
            continue
        if earlier.run.outcome == "failed":
            why, where = "failed", result.doubts
        else:
            why, where = "stopped early", result.notes
        where.append(f"{earlier.name} {why} on the base, so old errors may be listed: {earlier.run.message}")
    if base.withheld and any(listed.values()):
        folders = ", ".join(str(folder.relative_to(base.root)) for folder in base.withheld)
        result.notes.append(
            f"the base was checked without {folders}, so old errors in its users may be listed"
        )
    if lists and result.older:
        result.notes.append(
            f"{lists[0]} changed, and the base was checked with the packages installed now, "
            "so an error that an upgrade causes counts as old"
        )
