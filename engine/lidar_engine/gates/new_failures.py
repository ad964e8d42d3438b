"""The guard's gate for tests: no failure that the tree did not have before."""

import os
from pathlib import Path

from lidar_engine.config import Config
from lidar_engine.gates.commands import Ended
from lidar_engine.gates.output import HEAD_CHARACTERS, shorten
from lidar_engine.gates.running import InProcessGate
from lidar_engine.suites.start import save_now
from lidar_engine.suites.tester import Tester, caches_of
from lidar_engine.suites.verdict import entry

NAME = "tests"


async def tests_gate(root: Path, config: Config) -> InProcessGate:
    """Made before the command runs. `config` is from then too, so the command can't switch tests off."""
    caches = caches_of(root)
    start = await save_now(root, caches / "saved", "the tree before the command")

    async def test() -> Ended:
        verdict = await Tester(root, caches).until_valid(config, dict(os.environ), start)
        lines = [*map(entry, verdict.new), *verdict.doubts, *verdict.notes]
        return Ended(int(not verdict.ok), shorten("".join(f"{line}\n" for line in lines), HEAD_CHARACTERS))

    return InProcessGate(NAME, "no new test failures", test=test)
