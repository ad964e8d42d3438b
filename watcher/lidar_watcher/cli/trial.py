"""`doctor --run`: each checker once, from cold processes of our own, saying how far it is."""

import time
from collections.abc import Callable, Collection
from pathlib import Path

import anyio

from lidar_engine.checking.spec import Spec
from lidar_engine.compare.scan import scan
from lidar_engine.config import Config
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Run
from lidar_engine.core.text import one_line, plural
from lidar_watcher.embedded.oneshot import with_caches

_PROGRESS_SECONDS = 10


class Trial:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._began: dict[str, float] = {}
        self.runs: dict[str, Run] = {}
        self.outcomes: dict[str, str] = {}

    def run(self, root: Path, config: Config, names: Collection[str]) -> None:
        async def work(caches: Path) -> None:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_telling)
                await scan(
                    root,
                    config,
                    caches / "tree",
                    is_wanted=lambda spec: spec.name in names,
                    progress=self._heard,
                )
                tasks.cancel_scope.cancel()

        with_caches(root, self._say, work)

    def _heard(self, spec: Spec, run: Run | None) -> None:
        if run is None:
            self._began[spec.name] = time.monotonic()
            return self._say(one_line(f"running {spec.name} (limit {spec.timeout:g} s)"))
        seconds = time.monotonic() - self._began.pop(spec.name)
        verb = {"complete": "finished", "partial": "stopped early", "failed": "failed"}[run.outcome]
        verb = "could not work here" if run.is_not_run else verb
        count = sum(not found.is_suppressed for found in run.diagnostics)
        found = "" if run.outcome == "failed" else f" with {plural(count, 'finding')}"
        why = f": {mask(run.message)}" if run.message else ""
        self.runs[spec.name], self.outcomes[spec.name] = (
            run,
            one_line(f"{verb} in {seconds:.1f} s{found}{why}"),
        )
        self._say(one_line(f"{spec.name} {self.outcomes[spec.name]}"))

    async def _keep_telling(self) -> None:
        while True:
            await anyio.sleep(_PROGRESS_SECONDS)
            for name, began in self._began.items():
                self._say(one_line(f"{name} is still running after {time.monotonic() - began:.0f} s"))
