"""The guard's built-in gate: no error that the tree did not have before."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from anyio.to_thread import run_sync

from lidar_engine.checking.trust import is_left_alone
from lidar_engine.compare.comparison import compare
from lidar_engine.compare.results import BaseResult
from lidar_engine.compare.scan import Checked, scan
from lidar_engine.compare.unchecked import name_unchecked
from lidar_engine.config import Config
from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.notices import CheckerFailed, CheckerLost, CheckNotRun, Notice
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import cache_folder, make_private
from lidar_engine.core.stamps import digest
from lidar_engine.core.text import one_line
from lidar_engine.gates.commands import Ended
from lidar_engine.gates.guard import Say
from lidar_engine.gates.output import HEAD_CHARACTERS, shorten
from lidar_engine.gates.running import InProcessGate
from lidar_engine.report.notices import describe, describe_all
from lidar_engine.source.languages import source_language
from lidar_engine.source.tree import list_files

NAME = "pgo"


@dataclass(frozen=True)
class Scan:
    checked: dict[str, Checked]
    # The digest of each checker's input, and of every source file whether or not a checker reads it.
    digests: dict[str, str | None] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()

    @classmethod
    async def of(cls, root: Path, config: Config, say: Say, said: tuple[Notice, ...] = ()) -> Self:
        warnings: list[Notice] = []
        caches = Path(make_private(f"{cache_folder(root)}/guard"))
        checked = {each.spec.name: each for each in await scan(root, config, caches, warn=warnings.append)}
        for each in checked.values():
            if each.run.is_not_run and not each.spec.origin.is_guess:
                warnings.append(CheckNotRun(each.spec.name, each.spec.origin.reason, each.run.message))
        for warning in warnings:
            if warning not in said:
                say(describe(warning))
        digests = await run_sync(_source_digests, root) if checked else {}
        for each in checked.values():
            digests |= each.snapshot
        return cls(checked, digests, tuple(warnings))

    @property
    def failures(self) -> list[CheckerFailed]:
        failed = (
            each for each in self.checked.values() if each.run.outcome == "failed" and not each.run.is_not_run
        )
        return [CheckerFailed(each.spec.name, each.run.message) for each in failed]

    @property
    def has_checker(self) -> bool:
        return not all(each.run.is_not_run for each in self.checked.values())

    def failures_since(self, before: "Scan", changed: Collection[str]) -> list[CheckerFailed]:
        """Without the checkers that were broken before, in a folder that the command left alone."""
        broken = {each.checker for each in before.failures}
        is_working = len(self.failures) < len(self.checked)
        return [
            each
            for each in self.failures
            if not (
                is_working
                and each.checker in broken
                and is_left_alone(self.checked[each.checker].spec, changed)
            )
        ]


def pgo_gate(root: Path, config: Config, before: Scan, say: Say) -> InProcessGate:
    """`config` is the one from before the command, which can't switch a checker off this way."""

    async def test() -> Ended:
        try:
            after = await Scan.of(root, config, say, before.warnings)
        except UserError as error:
            return Ended(2, f"the checkers could not run: {error}\n")
        changed = {path for path, _ in before.digests.items() ^ after.digests.items()}
        earlier, now = list(map(BaseResult.of, before.checked.values())), list(after.checked.values())
        result = await run_sync(compare, earlier, now, root, changed)
        for note in await run_sync(name_unchecked, root, changed, now, config):
            say(describe(note))

        lines = []
        for checked in result.checked:
            for found in (sighting.diagnostic for sighting in checked.sightings):
                if found.fails(config.fail_on):
                    lines.append(f"{found.file}:{found.line}:{found.column} {found.code} {found.message}")
        notes = result.notes if lines else []
        lines[:0] = describe_all(
            [*_lost(before, after, changed), *after.failures_since(before, changed), *result.doubts, *notes]
        )
        output = "".join(f"{one_line(mask(line), 500)}\n" for line in lines)
        return Ended(int(bool(lines)), shorten(output, HEAD_CHARACTERS))

    return InProcessGate(NAME, "no new errors", test=test)


def _source_digests(root: Path) -> dict[str, str | None]:
    return {path: digest(f"{root}/{path}") for path in list_files(str(root)) if source_language(path)}


def _lost(before: Scan, after: Scan, changed: Collection[str]) -> Iterator[Notice]:
    # A built-in checker gives way to the project's own, but can't take the place of one.
    own = {name: now for name, now in after.checked.items() if not now.spec.origin.is_built_in}
    for name, earlier in before.checked.items():
        if (
            earlier.spec.origin.is_built_in or earlier.spec.origin.is_guess or earlier.run.is_not_run
        ) and after.checked:
            continue
        successors = [now for now in own.values() if now.spec.tool == earlier.spec.tool]
        if name not in own and not (
            successors and _went_with_its_package(earlier, successors, after, changed)
        ):
            yield CheckerLost(name)


def _went_with_its_package(
    earlier: Checked, successors: list[Checked], after: Scan, changed: Collection[str]
) -> bool:
    """Whether each of its source files was deleted, or was moved to where the same tool checks it."""
    sources = {
        path: content
        for path, content in earlier.snapshot.items()
        if source_language(path) and is_within(path, earlier.spec.folder)
    }
    contents = set(sources.values())
    moved = [path for path in changed if after.digests.get(path) in contents]
    is_still_checked = all(any(path in each.snapshot for each in successors) for path in moved)
    return bool(sources) and sources.keys().isdisjoint(after.digests) and is_still_checked
