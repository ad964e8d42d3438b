"""The guard's built-in gate: no error that the tree did not have before."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from anyio.to_thread import run_sync

from lidar_engine import oneshot
from lidar_engine.checking.trust import unreached
from lidar_engine.config import Config
from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.places import cache_folder, make_private
from lidar_engine.core.stamps import digest
from lidar_engine.core.text import one_line
from lidar_engine.gates.commands import Ended
from lidar_engine.gates.guard import Say
from lidar_engine.gates.output import HEAD_CHARACTERS, shorten
from lidar_engine.gates.running import InProcessGate
from lidar_engine.oneshot import Checked
from lidar_engine.since.unchecked import name_unchecked
from lidar_engine.source.languages import source_language
from lidar_engine.source.tree import list_files

NAME = "pgo"


@dataclass(frozen=True)
class Scan:
    checked: dict[str, Checked]
    # The digest of every source file, whether or not a checker has it among its inputs.
    sources: dict[str, str | None] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    @classmethod
    async def of(cls, root: Path, config: Config, say: Say, said: tuple[str, ...] = ()) -> Self:
        warnings: list[str] = []

        def warn(text: str) -> None:
            warnings.append(text)
            if text not in said:
                say(text)

        caches = Path(make_private(f"{cache_folder(root)}/guard"))
        checked = {each.spec.name: each for each in await oneshot.scan(root, config, caches, warn=warn)}
        return cls(checked, await run_sync(_source_digests, root) if checked else {}, tuple(warnings))

    @property
    def failures(self) -> list[str]:
        return [f"{name}: {c.run.message}" for name, c in self.checked.items() if c.run.outcome == "failed"]


def pgo_gate(root: Path, config: Config, before: Scan, say: Say) -> InProcessGate:
    """`config` is the one from before the command, which can't switch a checker off this way."""

    async def test() -> Ended:
        try:
            after = await Scan.of(root, config, say, before.warnings)
        except UserError as error:
            return Ended(2, f"the checkers could not run: {error}\n")
        changed = [path for path, now in after.sources.items() if before.sources.get(path) != now]
        if unread := await run_sync(name_unchecked, root, changed, after.checked.values(), config):
            say(unread)
        lines = [one_line(mask(line), 500) for line in _problems(root, config, before, after)]
        return Ended(int(bool(lines)), shorten("".join(f"{line}\n" for line in lines), HEAD_CHARACTERS))

    return InProcessGate(NAME, "no new errors", test=test)


def _source_digests(root: Path) -> dict[str, str | None]:
    return {path: digest(f"{root}/{path}") for path in list_files(str(root)) if source_language(path)}


def _problems(root: Path, config: Config, before: Scan, after: Scan) -> Iterator[str]:
    own = {name for name, now in after.checked.items() if not now.spec.is_built_in}
    for name, earlier in before.checked.items():
        # A built-in checker gives way to the project's own, but can't take the place of one.
        if not (after.checked if earlier.spec.is_built_in else name in own):
            yield f"{name} is no longer detected, so it can't vouch for the change"
    for name, now in after.checked.items():
        was = before.checked.get(name)
        if now.run.outcome == "failed":
            yield f"{name} failed: {now.run.message}"
            continue
        # Its reach may be as short as it was, but not over anything that the command touched.
        changed = (
            path
            for path in {*now.snapshot, *(was.snapshot if was else ())}
            if was is None or was.run.covers(path) or was.snapshot.get(path) != now.snapshot.get(path)
        )
        if missed := unreached(now.run, changed):
            more = f" and {len(missed) - 3} more" if len(missed) > 3 else ""
            yield f"{name} could not check {', '.join(missed[:3])}{more}: {now.run.message}"
        edited = [path for path, held in now.snapshot.items() if was and was.snapshot.get(path) != held]
        for sighting in oneshot.introduced(was.sightings if was else (), now.sightings, root, edited):
            found = sighting.diagnostic
            if found.fails(config.fail_on):
                unsure = "" if was and was.run.covers(found.file) else " (not checked before the command)"
                yield f"{found.file}:{found.line}:{found.column} {found.code} {found.message}{unsure}"
