"""A CI check's last few runs, by the content of its inputs. An edit that is undone then costs no run."""

from lidar_engine.core.model import Run
from lidar_watcher.daemon.checks.inputs import InputTracker

_KEPT = 8


class KnownRuns:
    def __init__(self) -> None:
        self._runs: dict[tuple[int, int], Run] = {}

    def of(self, inputs: InputTracker) -> Run | None:
        return self._runs.get((inputs.sources, inputs.environment))

    def keep(self, inputs: InputTracker, run: Run) -> None:
        """Only a run during which no input was touched is of the content that `inputs` has."""
        if run.outcome != "failed" and not inputs.disturbed:
            self._runs[inputs.sources, inputs.environment] = run
            self._runs = dict(list(self._runs.items())[-_KEPT:])

    def clear(self) -> None:
        self._runs.clear()
