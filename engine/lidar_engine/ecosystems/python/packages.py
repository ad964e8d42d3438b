"""A folder that a Python tool checks, and the settings that it has there."""

import configparser
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lidar_engine.checking.project import Project
from lidar_engine.core.paths import relative_to
from lidar_engine.source.jsonc import read_table, table


@dataclass(frozen=True, slots=True)
class Package:
    folder: str
    # Its config file, which a package with only an environment of its own takes from above; or "".
    config: str
    settings: Mapping[str, Any]
    # The folder that the tool runs in.
    home: str
    # The folders of all the same tool's checkers, and those of them that lie below this one.
    peers: tuple[str, ...] = ()
    nested: tuple[str, ...] = ()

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


def read_section(project: Project, tables: Sequence[str], path: str) -> Mapping[str, Any] | None:
    """None if the file has none of these tables. A broken one counts: the tool will say what is wrong."""
    text = project.read(path)
    name = posixpath.basename(path)
    if text is None:
        return None
    if name.endswith(".json"):
        return read_table(text)
    if not name.endswith(".toml"):
        return _ini_section(text, tables[0], shared=name == "setup.cfg")
    document = project.read_toml(path)
    if document is None:
        mentioned = re.search(rf"^[ \t]*\[+\s*tool\.({'|'.join(tables)})\b", text, re.MULTILINE)
        return {} if mentioned or name != "pyproject.toml" else None
    section = next((found for key in tables for found in nested_values(document, f"tool.{key}")), None)
    if section is None:
        return None if name == "pyproject.toml" else document
    return table(section)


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


def _ini_section(text: str, section: str, *, shared: bool) -> Mapping[str, Any] | None:
    parser = configparser.RawConfigParser()
    try:
        parser.read_string(text)
    except configparser.Error:
        return None if shared and f"[{section}]" not in text else {}
    return dict(parser[section]) if section in parser else None if shared else {}
