"""The modules that mypy reads and says nothing about, under `ignore_errors`. Its log does not tell."""

import configparser
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lidar_engine.checking.project import Project
from lidar_engine.ecosystems.python.packages import Package, nested_values, strings_at

_KEY = "ignore_errors"


def ignored_modules(project: Project, package: Package) -> tuple[tuple[str, bool], ...]:
    """For `PythonOptions`."""
    rules = ((name, is_true(value)) for name, value in _rules(project, package))
    return tuple(sorted(rules, key=lambda rule: _strength(rule[0])))


def is_ignored(rules: Sequence[tuple[str, bool]], module: str) -> bool:
    for pattern, ignored in reversed(rules):
        if re.fullmatch(re.escape(f".{pattern}").replace(r"\.\*", r"(?:\..*)?"), f".{module}"):
            return ignored
    return False


def is_true(setting: object) -> bool:
    return str(setting).lower() in ("true", "1", "yes", "on")


def _rules(project: Project, package: Package) -> Iterator[tuple[str, object]]:
    if _KEY in package.settings:
        yield "*", package.settings[_KEY]
    for table in nested_values(package.settings, "overrides"):
        for value in nested_values(table, _KEY):
            yield from ((name, value) for name in strings_at(table, "module"))
    if package.config and not package.config.endswith(".toml"):
        parser = configparser.RawConfigParser()
        with suppress(configparser.Error):
            parser.read_string(project.read(package.config) or "")
        for section, settings in parser.items():
            if section.startswith("mypy-") and _KEY in settings:
                yield from ((name.strip(), settings[_KEY]) for name in section[5:].split(","))


def _strength(pattern: str) -> tuple[int, int]:
    """A name wins over a pattern with a star inside, and that over `package.*`, the longest first."""
    if "*" in pattern[:-1]:
        return 1, 0
    return (0, len(pattern)) if pattern.endswith("*") else (2, 0)
