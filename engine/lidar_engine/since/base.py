"""The errors of the merge base: checked in a temporary copy, then kept."""

import hashlib
import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from lidar_engine import __version__
from lidar_engine.checking.spec import Spec
from lidar_engine.config import Config
from lidar_engine.core.model import Diagnostic, Run, Sighting
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import make_private
from lidar_engine.core.stamps import digest
from lidar_engine.git.export import export
from lidar_engine.oneshot import Checked, scan
from lidar_engine.since.copy import TreeCopy, temporary_copy
from lidar_engine.since.unversioned import add_unversioned, redirected_environment, with_editable_installs

_FORMAT = 1
_RESULTS_KEPT = 16
# Variables that steer a checker, by how their names begin.
_STEERING = ("PATH", "VIRTUAL_ENV", "PYTHON", "MYPY", "RUFF", "NODE_", "ESLINT", "GO", "CGO", "RUST", "JAVA")


@dataclass(frozen=True, slots=True)
class BaseTree:
    root: Path
    top: Path
    commit: str
    ignored: Sequence[Path]  # what git ignores in the work tree
    withheld: Sequence[Path]  # those of them that the copy must not have


@dataclass(frozen=True, slots=True)
class BaseResult:
    """One checker's result on the base, with paths as the project has them."""

    name: str
    tool: str
    run: Run  # without diagnostics
    sightings: tuple[Sighting, ...]


async def errors_of(
    base: BaseTree, now: Sequence[Checked], config: Config, caches: Path, environ: Mapping[str, str]
) -> list[BaseResult]:
    """Runs the tools of `now` on the base, unless a kept result still holds."""
    kept = Path(make_private(str(caches / "results"))) / f"{_key(base, now, config, environ)}.json"
    if (results := _load(kept)) is not None:
        return results
    results = await _check(base, {checked.spec.tool for checked in now}, config, caches, environ)
    if all(result.run.outcome != "failed" for result in results):
        _save(kept, results)
    return results


async def _check(
    base: BaseTree, tools: Collection[str], config: Config, caches: Path, environ: Mapping[str, str]
) -> list[BaseResult]:
    with temporary_copy(base.top, caches / "copy") as tree_copy:
        trees = await export(base.top, base.commit, tree_copy.copy_of(base.top))
        copy = tree_copy.copy_of(base.root)
        if not copy.is_dir():
            return []  # the branch began the project
        await add_unversioned(tree_copy, trees, base.withheld)
        redirected = redirected_environment(tree_copy, environ)

        def adapt(spec: Spec) -> Spec | None:
            return with_editable_installs(tree_copy, spec, copy, redirected) if spec.tool in tools else None

        results = await scan(copy, config, caches / "checkers", redirected, adapt=adapt)
        return [_as_in_project(checked, tree_copy, base.root) for checked in results]


def _as_in_project(checked: Checked, tree_copy: TreeCopy, root: Path) -> BaseResult:
    def moved(found: Diagnostic) -> Diagnostic:
        absolute = tree_copy.as_in_project(os.path.normpath(tree_copy.copy_of(root) / found.file))
        file = os.path.relpath(absolute, root) if found.file.startswith("../") else found.file
        return replace(found, file=file, message=tree_copy.as_in_project(found.message))

    run = replace(checked.run, diagnostics=(), message=tree_copy.as_in_project(checked.run.message))
    sightings = tuple(Sighting(moved(each.diagnostic), each.text) for each in checked.sightings)
    return BaseResult(checked.spec.name, checked.spec.tool, run, sightings)


def _key(base: BaseTree, now: Sequence[Checked], config: Config, environ: Mapping[str, str]) -> str:
    """Of all that the result depends on: the commit, the config, the toolchain and the unversioned inputs."""
    ignored = tuple(f"{path}/" for path in base.ignored)
    unversioned: set[str] = set()
    for checked in now:
        inputs = checked.spec.inputs
        unversioned.update(inputs.installed, checked.spec.argv[:1])
        unversioned.update(f"{base.root}/{path}" for path in checked.snapshot if inputs.is_environment(path))
        for path in (*(f"{base.root}/{path}" for path in checked.snapshot), *checked.run.reads):
            if f"{path}/".startswith(ignored) or not is_within(path, base.top):
                unversioned.add(path)
    facts = (
        (_FORMAT, __version__, base.commit, base.withheld),
        config.model_dump(include={"checkers", "exclude"}),
        [(c.spec.name, c.spec.argv, c.spec.options, c.spec.env) for c in now],
        [(path, digest(path)) for path in sorted(unversioned)],
        sorted(pair for pair in environ.items() if pair[0].startswith(_STEERING)),
    )
    return hashlib.blake2b(ascii(facts).encode(), digest_size=16).hexdigest()


def _save(path: Path, results: Sequence[BaseResult]) -> None:
    texts = {each.diagnostic.file: each.text for result in results for each in result.sightings}
    checkers = [
        {
            "name": result.name,
            "tool": result.tool,
            "outcome": result.run.outcome,
            "message": result.run.message,
            "unreached": sorted(result.run.unreached),
            "reached": sorted(result.run.reached),
            "errors": [astuple(each.diagnostic) for each in result.sightings],
        }
        for result in results
    ]
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps({"format": _FORMAT, "texts": texts, "checkers": checkers}))
    draft.replace(path)
    for old in sorted(path.parent.iterdir(), key=os.path.getmtime, reverse=True)[_RESULTS_KEPT:]:
        old.unlink()


def _load(path: Path) -> list[BaseResult] | None:
    """None if it is missing or damaged."""
    try:
        stored = json.loads(path.read_bytes())
        path.touch()
        return [_restored(entry, stored["texts"]) for entry in stored["checkers"]]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _restored(entry: Mapping[str, Any], texts: Mapping[str, str]) -> BaseResult:
    unreached, reached = frozenset(entry["unreached"]), frozenset(entry["reached"])
    run = Run(entry["outcome"], (), entry["message"], unreached, reached)
    found = (Diagnostic(*fields) for fields in entry["errors"])
    return BaseResult(entry["name"], entry["tool"], run, tuple(Sighting(d, texts[d.file]) for d in found))
