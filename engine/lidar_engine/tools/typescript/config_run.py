"""One config's part of a checker's run."""

from collections.abc import Callable
from dataclasses import dataclass

from lidar_engine.checking.checker import Job, NearestResult
from lidar_engine.process import Child
from lidar_engine.tools.typescript.command import TscCommand
from lidar_engine.tools.typescript.early_errors import EarlyErrors
from lidar_engine.tools.typescript.findings import Stage
from lidar_engine.tools.typescript.known_errors import Found
from lidar_engine.tools.typescript.output import Printed


@dataclass(frozen=True, slots=True)
class ConfigRun:
    command: TscCommand
    # Starts the API, where that can stand in for the command.
    launch: Callable[[], Child] | None
    job: Job
    root: str
    folder: str
    # Absolute paths.
    changed: set[str]
    jsx_names: frozenset[str]
    found: Callable[[Stage, str, Printed], Found]
    early: EarlyErrors
    # Whether the project's command reports errors in declarations beside type errors, as 7.0 can.
    reports_both_stages: bool
    # For a first run.
    nearest: NearestResult | None = None
