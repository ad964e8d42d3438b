"""Which folders get a checker of a Python tool, and under which settings."""

import configparser
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import json5

from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import is_within
from lidar_engine.ecosystems.python.environments import own_environment

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")


@dataclass(frozen=True, slots=True)
class Conventions:
    """How one tool is configured."""

    # Also its table in pyproject.toml.
    name: str
    # In the order in which the tool looks for them.
    config_files: tuple[str, ...]
    # Settings that name what to check, and settings that name more folders to import from.
    target_keys: tuple[str, ...] = ()
    path_keys: tuple[str, ...] = ()
    # Settings that, joined, are the path of an environment or of its interpreter.
    environment_keys: tuple[str, ...] = ()
    other_tables: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Package:
    folder: str
    # Its config file, which a package with only an environment of its own takes from above; or "".
    config: str
    settings: Mapping[str, Any]
    # The folder that the tool runs in.
    home: str
    # The folders of the same tool's other checkers.
    others: tuple[str, ...] = ()

    @property
    def nested(self) -> list[str]:
        return [other for other in self.others if is_within(other, self.folder)]

    @property
    def target(self) -> str:
        """Its folder as seen from where the tool runs."""
        return relative_to(self.folder, self.home)

    @property
    def targets(self) -> tuple[str, ...]:
        """For a tool that, when told of no files, checks all that its config covers."""
        return () if self.folder == self.home else (self.target,)

    def locate(self, path: str) -> str:
        """A path in its settings, as the project names it."""
        return posixpath.normpath(posixpath.join(self.home, path))


def relative_to(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def find_packages(project: Project, tool: Conventions) -> list[Package]:
    """One for each config of the tool, and for each package below one that has its own environment."""
    configured: dict[str, Package] = {}
    found: list[Package] = []
    paths = project.find(*tool.config_files, *MANIFESTS)
    # A folder such as {{name}} belongs to a project template.
    for folder in dict.fromkeys(posixpath.dirname(path) for path in paths if "{{" not in path):
        above = next((configured[parent] for parent in project.upward(folder) if parent in configured), None)
        if own := _configured_in(project, tool, folder):
            configured[folder] = own
            found.append(own)
        elif above and not names_targets(tool, above) and own_environment(project, folder):
            found.append(replace(above, folder=folder))
    folders = [package.folder for package in found]
    return [replace(one, others=tuple(other for other in folders if other != one.folder)) for one in found]


def package_of_command(project: Project, tool: Conventions, folder: str, config: str = "") -> Package:
    """For a command run in `folder`, which reports all that it finds. `config` is one that it names."""
    if config:
        path = posixpath.normpath(posixpath.join(folder, config))
        return Package(folder, path, read_settings(project, tool, path) or {}, folder)
    nearest = next(filter(None, (_configured_in(project, tool, up) for up in project.upward(folder))), None)
    return replace(nearest, folder=folder, home=folder) if nearest else Package(folder, "", {}, folder)


def names_targets(tool: Conventions, package: Package) -> bool:
    return any(package.settings.get(key) for key in tool.target_keys)


def read_settings(project: Project, tool: Conventions, path: str) -> Mapping[str, Any] | None:
    """None if the file does not configure the tool. A broken one does: the tool will say what is wrong."""
    text = project.read(path)
    name = posixpath.basename(path)
    if text is None:
        return None
    if name.endswith(".json"):
        return _lenient_json(text)
    if not name.endswith(".toml"):
        return _ini_section(text, tool.name, shared=name == "setup.cfg")
    document = project.read_toml(path)
    tables = (tool.name, *tool.other_tables)
    if document is None:
        mentioned = re.search(rf"^\s*\[+\s*tool\.({'|'.join(tables)})\b", text, re.MULTILINE)
        return {} if mentioned or name != "pyproject.toml" else None
    section = next((found for table in tables for found in nested_values(document, f"tool.{table}")), None)
    if section is None:
        return None if name == "pyproject.toml" else document
    return section if isinstance(section, dict) else {}


def nested_values(value: Any, key: str) -> Iterator[Any]:
    """What stands at a dotted key. Lists are entered on the way, and `*` is every key."""
    if isinstance(value, list):
        for item in value:
            yield from nested_values(item, key)
    elif not key:
        yield value
    elif isinstance(value, Mapping):
        first, _, rest = key.partition(".")
        for name in value if first == "*" else value.keys() & {first}:
            yield from nested_values(value[name], rest)


def strings_at(value: Any, *keys: str) -> list[str]:
    return [found for key in keys for found in nested_values(value, key) if isinstance(found, str)]


def _configured_in(project: Project, tool: Conventions, folder: str) -> Package | None:
    for name in tool.config_files:
        path = posixpath.join(folder, name)
        if project.has(path) and (settings := read_settings(project, tool, path)) is not None:
            return Package(folder, path, settings, folder)
    return None


def _ini_section(text: str, section: str, *, shared: bool) -> Mapping[str, Any] | None:
    parser = configparser.RawConfigParser()
    try:
        parser.read_string(text)
    except configparser.Error:
        return None if shared and f"[{section}]" not in text else {}
    return dict(parser[section]) if section in parser else None if shared else {}


def _lenient_json(text: str) -> Mapping[str, Any]:
    try:
        document = json5.loads(text)
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}
