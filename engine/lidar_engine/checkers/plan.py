"""Which checkers a project gets: from its config, its scripts, a session's commands, or detection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lidar_engine.checkers.base import DEFAULT_TIMEOUT, Spec
from lidar_engine.checkers.custom import command_spec
from lidar_engine.checkers.project import Project
from lidar_engine.checkers.registry import TOOLS
from lidar_engine.errors import UserError
from lidar_engine.places import CONFIG_NAME


class RefusedCommand(UserError):
    """A command from a model is not one that we run."""


@dataclass(frozen=True, slots=True)
class Plan:
    specs: tuple[Spec, ...]  # with unique names
    # Short sentences on what was left out: formatters, and checkers that `commands` replaced.
    notes: tuple[str, ...] = ()


def make_plan(project: Project, commands: Sequence[str] | None = None) -> Plan:
    specs = {spec.name: spec for tool in TOOLS for spec in tool.detect(project)}
    for name, settings in project.config.checkers.items():
        if not settings.enabled:
            specs.pop(name, None)
        elif settings.command:
            spec = command_spec(
                project,
                name,
                settings.cwd or "",
                settings.command,
                output="pattern" if settings.pattern else settings.format or "gnu",
                pattern=settings.pattern or "",
                config_file=CONFIG_NAME,
                include=settings.include,
                env=settings.env,
                reason=f"[checkers.{name}] in {CONFIG_NAME}",
            )
            specs[name] = replace(spec, timeout=settings.timeout or DEFAULT_TIMEOUT)
    return Plan(tuple(specs.values()))
