"""Every tool that is detected without configuration."""

from importlib import import_module
from typing import cast

from lidar_engine.checking.checker import Tool

_MODULES = (
    "typescript",
    "eslint",
    "biome",
    "oxlint",
    "mypy",
    "ruff",
    "pyright",
    "ty",
    "pyrefly",
    "go",
    "cargo",
    "maven",
    "gradle",
)

TOOLS = tuple(cast(Tool, import_module(f"lidar_engine.tools.{name}")) for name in _MODULES)
BY_PROGRAM = {program: tool for tool in TOOLS for program in tool.PROGRAMS}
