"""The format, lint and test gates that a project's manifests suggest. They run only when named."""

import os
from collections.abc import Sequence
from pathlib import Path

from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.core.errors import UserError
from lidar_engine.gates.loading import merge_gates
from lidar_engine.gates.model import Gate
from lidar_engine.tools.registry import ECOSYSTEMS

_NAMES = ("format", "lint", "test")


def builtin_gates(root: Path) -> list[Gate]:
    """In a project with several languages, a gate runs each one's command."""
    project = Project(root, set(os.listdir(root)), Config(), os.environ)
    offers = [each.gates(project) for each in ECOSYSTEMS if each.packages(project)]
    commands = {name: [offer[name] for offer in offers if name in offer] for name in _NAMES}
    return [Gate(name, " && ".join(found), cwd=str(root)) for name, found in commands.items() if found]


def select_gates(root: Path, configured: Sequence[Gate], names: Sequence[str] | None) -> list[Gate]:
    """The configured gates, or else those named, built-in ones included. Raises UserError."""
    if not names:
        return list(configured)
    unconfigured = [gate for gate in builtin_gates(root) if gate.name not in {g.name for g in configured}]
    # The project's own order holds, since its later gates may rely on earlier ones.
    offered = merge_gates(unconfigured, configured)
    known = [gate.name for gate in offered]
    for name in names:
        if name not in known:
            hint = f"; {name} compares a tree before and after a command, so only the guard runs it"
            choices = f"the gates are {', '.join(known)}" if known else "this project has none"
            raise UserError(
                f"no gate is called {name!r}; {choices}{hint if name in ('pgo', 'tests') else ''}"
            )
    return [gate for gate in offered if gate.name in names]


def nothing_configured(root: Path) -> str:
    names = ", ".join(gate.name for gate in builtin_gates(root))
    builtin = f", or name a built-in gate: {names}" if names else ""
    return f"no gates are configured, so nothing ran. Add [gates.NAME] to lidar-harness.toml{builtin}."
