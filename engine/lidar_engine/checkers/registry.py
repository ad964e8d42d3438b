"""Every tool that is detected without configuration."""

from importlib import import_module
from importlib.util import find_spec
from typing import cast

from lidar_engine.checkers.base import Tool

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

_NAMES = [f"lidar_engine.checkers.{name}" for name in _MODULES]
TOOLS = tuple(cast(Tool, import_module(name)) for name in _NAMES if find_spec(name))
