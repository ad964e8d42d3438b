"""Every tool that is detected without configuration."""

from importlib import import_module

from lidar_engine.checking.tool import Tool

_MODULES = (
    "typescript",
    "eslint",
    "biome",
    "oxlint",
    "stylelint",
    "svelte_check",
    "astro",
    "angular",
    "mypy",
    "ruff",
    "pyright",
    "ty",
    "pyrefly",
    "flake8",
    "pylint",
    "go",
    "golangci_lint",
    "staticcheck",
    "cargo",
    "maven",
    "gradle",
    "cc",
    "clang_tidy",
    "shellcheck",
    "actionlint",
)

TOOLS: tuple[Tool, ...] = tuple(import_module(f"lidar_engine.tools.{name}").TOOL for name in _MODULES)
ECOSYSTEMS = tuple(dict.fromkeys(tool.ecosystem for tool in TOOLS))
BY_PROGRAM = {program: tool for tool in TOOLS for program in tool.programs}
# All that a config may call a tool.
BY_NAME = {tool.name: tool for tool in TOOLS} | BY_PROGRAM


def family(program: str) -> str:
    """The name of its record. The programs of one, such as tsc and vue-tsc, find the same errors."""
    return BY_PROGRAM[program].name if program in BY_PROGRAM else program
