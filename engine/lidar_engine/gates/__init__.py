"""Quality gates, and a guard whose rollback can be undone. This module is public; those in it are not."""

from lidar_engine.core.errors import ConfigError
from lidar_engine.gates.context import read_and_consume_failure_context, write_failure_context
from lidar_engine.gates.guard import capture_baseline, with_self_mod_guard
from lidar_engine.gates.loading import load_gates, merge_gates
from lidar_engine.gates.model import Gate, GateError, GateEvent, GateResult, GuardError, is_dry_run
from lidar_engine.gates.running import run_gate, run_gates

__all__ = [
    "ConfigError",
    "Gate",
    "GateError",
    "GateEvent",
    "GateResult",
    "GuardError",
    "capture_baseline",
    "is_dry_run",
    "load_gates",
    "merge_gates",
    "read_and_consume_failure_context",
    "run_gate",
    "run_gates",
    "with_self_mod_guard",
    "write_failure_context",
]
