"""Which checkers a project gets: from its config, its scripts, a session's commands, or detection."""

from collections.abc import Sequence
from dataclasses import dataclass

from lidar_engine.checkers.base import Spec
from lidar_engine.checkers.project import Project
from lidar_engine.checkers.registry import TOOLS
from lidar_engine.errors import UserError


class RefusedCommand(UserError):
    """A command from a model is not one that we run."""


@dataclass(frozen=True, slots=True)
class Plan:
    specs: tuple[Spec, ...]  # with unique names
    # Short sentences on what was left out: formatters, and checkers that `commands` replaced.
    notes: tuple[str, ...] = ()


def make_plan(project: Project, commands: Sequence[str] | None = None) -> Plan:
    return Plan(tuple(spec for tool in TOOLS for spec in tool.detect(project)))
