"""Our entries in one settings file: how each kind is put in and taken out. Text in, text out."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import tomlkit
from tomlkit.exceptions import TOMLKitError

from lidar_engine.core.errors import ConfigError
from lidar_watcher.agents import SERVER_NAME
from lidar_watcher.agents.install.jsonc import Document, Key

SIGNATURE = "Written by `lidar-harness install`"
Fields = Mapping[str, object]


class Entry(Protocol):
    """Both methods are idempotent, and raise ConfigError for text that they can't parse."""

    def add(self, text: str) -> str: ...

    def remove(self, text: str) -> str: ...


@dataclass
class Target:
    """One file, and our entries in it."""

    path: Path
    blank: str = ""  # what a new file starts from
    mode: int = 0o666  # of a new file
    wanted: bool = True  # False: only taken out, in case an earlier install put it there
    entries: list[Entry] = field(default_factory=list)


class _JsonEntry:
    def places(self, document: Document) -> list[list[Key]]:
        raise NotImplementedError

    def remove(self, text: str) -> str:
        while places := self.places(document := Document(text)):
            document.remove(places[-1])
            text = document.text
        return text


@dataclass(frozen=True)
class JsonServer(_JsonEntry):
    """Fields that the user added to our server's entry stay."""

    table: str
    fields: Fields

    def add(self, text: str) -> str:
        document = Document(text)
        if not self.places(document):
            document.set([self.table, SERVER_NAME], self.fields)
        for key, value in self.fields.items():
            document.set([self.table, SERVER_NAME, key], value)
        return document.text

    def places(self, document: Document) -> list[list[Key]]:
        return [] if document.get([self.table, SERVER_NAME]) is None else [[self.table, SERVER_NAME]]


@dataclass(frozen=True)
class JsonListing(_JsonEntry):
    """The server's name in a list."""

    key: str

    def add(self, text: str) -> str:
        document = Document(text)
        if not self.places(document):
            document.append([self.key], SERVER_NAME)
        return document.text

    def places(self, document: Document) -> list[list[Key]]:
        return [[self.key, at] for at, name in enumerate(document.items([self.key])) if name == SERVER_NAME]


@dataclass(frozen=True)
class JsonHooks(_JsonEntry):
    """Each event has a list of handlers, or of groups of them."""

    client: str
    wanted: Mapping[str, Fields]  # event -> our item in its list

    def add(self, text: str) -> str:
        document = Document(text)
        # A hook that is already right stays where it is: a client may tie its trust to the position.
        present = [(place[1], document.get(place[:3])) for place in self.places(document)]
        if len(present) == len(self.wanted) and dict(present) == self.wanted:
            return text
        document = Document(self.remove(text))
        for event, item in self.wanted.items():
            document.append(["hooks", event], item)
        return document.text

    def places(self, document: Document) -> list[list[Key]]:
        """Of each of our handlers, or of its whole group where it is alone there."""
        ours = re.compile(rf"{SERVER_NAME}.* hook {self.client}( --user)?$")
        events = document.get(["hooks"])
        return [
            [
                "hooks",
                event,
                at,
                *(("hooks", index) if handler is not item and len(item["hooks"]) > 1 else ()),
            ]
            for event, items in (events.items() if isinstance(events, dict) else ())
            for at, item in _objects(items)
            for index, handler in _objects(item.get("hooks", [item]))
            if ours.search(str(handler.get("command")))
        ]


@dataclass(frozen=True)
class JsonDefault:
    """A setting that the file must have. It stays, since other entries need it too."""

    key: str
    value: object

    def add(self, text: str) -> str:
        if (document := Document(text)).get([self.key]) is None:
            document.set([self.key], self.value)
        return document.text

    def remove(self, text: str) -> str:
        return text


def _objects(value: object) -> list[tuple[int, dict[str, Any]]]:
    items: Sequence[object] = value if isinstance(value, list) else ()
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)]


@dataclass(frozen=True)
class TomlServer:
    """As a table at the file's end. tomlkit takes over where the file has another layout."""

    table: str
    fields: Fields

    def add(self, text: str) -> str:
        settings = self._parse(text)
        servers = settings.get(self.table, {})
        wanted = settings | {self.table: servers | {SERVER_NAME: servers.get(SERVER_NAME, {}) | self.fields}}
        if wanted == settings:
            return text
        lines = [f"[{self.table}.{SERVER_NAME}]"]
        lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in self.fields.items()]
        newline = "\r\n" if "\r\n" in text else "\n"
        gap = newline * (1 if text.endswith("\n") else 2) if text else ""
        appended = text + gap + newline.join(lines) + newline
        return appended if self._means(appended, wanted) else self._rewrite(text, wanted)

    def remove(self, text: str) -> str:
        wanted = self._parse(text)
        if wanted.get(self.table, {}).pop(SERVER_NAME, None) is None:
            return text
        # Up to the last line with a value, since comments after that belong to the next table.
        header = rf"[ \t]*\[{self.table}\.\"?{SERVER_NAME}\"?(?:\.[^\]\n]+)?\].*\n?"
        body = r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[].*\n?)*"
        cut = re.sub(rf"(?m)(?:^\r?\n)?^{header}{body}", "", text)
        return cut if self._means(cut, wanted) else self._rewrite(text, wanted)

    def _rewrite(self, text: str, wanted: dict[str, Any]) -> str:
        try:
            document: Any = tomlkit.parse(text)
            servers = document[self.table]
            if SERVER_NAME not in wanted[self.table]:
                del servers[SERVER_NAME]
            elif SERVER_NAME in servers:
                servers[SERVER_NAME].update(self.fields)
            else:
                servers[SERVER_NAME] = tomlkit.inline_table()
                servers[SERVER_NAME].update(self.fields)
            rewritten: str = document.as_string()
        except (TOMLKitError, KeyError, ValueError):
            rewritten = text
        if not self._means(rewritten, wanted):
            raise ConfigError(f"can't edit `{self.table}` as it is laid out; give each server its own table")
        return re.sub(r"\r?\n", "\r\n", rewritten) if "\r\n" in text else rewritten

    def _means(self, text: str, wanted: dict[str, Any]) -> bool:
        try:
            return {self.table: {}} | tomllib.loads(text) == {self.table: {}} | wanted
        except tomllib.TOMLDecodeError:
            return False

    def _parse(self, text: str) -> dict[str, Any]:
        settings = _parse_toml(text)
        servers = settings.get(self.table, {})
        if not isinstance(servers, dict) or not isinstance(servers.get(SERVER_NAME, {}), dict):
            raise ConfigError(f"`{self.table}` must be a table of tables")
        return settings


@dataclass(frozen=True)
class TomlDefault:
    """A top-level setting, unless the file has one. Its comment marks it as ours."""

    key: str
    value: int

    def add(self, text: str) -> str:
        if self.key in _parse_toml(text):
            return text
        newline = "\r\n" if "\r\n" in text else "\n"
        # Before any table. Editors look for a schema in the first line.
        at = text.find("\n") + 1 if text.startswith("#:schema") else 0
        return f"{text[:at]}{self.key} = {self.value}  # {SIGNATURE}.{newline}{text[at:]}"

    def remove(self, text: str) -> str:
        return re.sub(rf"(?m)^{self.key} = {self.value}  # {SIGNATURE}\.\r?\n", "", text)


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(str(error)) from error


@dataclass(frozen=True)
class WholeFile:
    """A file that is all ours, known by the signature."""

    content: str

    def add(self, text: str) -> str:
        if text and SIGNATURE not in text:
            raise ConfigError("this file was not written by lidar-harness; move it away")
        return text if text.replace("\r\n", "\n") == self.content else self.content

    def remove(self, text: str) -> str:
        return "" if SIGNATURE in text else text


@dataclass(frozen=True)
class IgnoreLine:
    """A pattern at the end of one of git's ignore files."""

    pattern: str

    def add(self, text: str) -> str:
        if self.remove(text) != text:
            return text
        return text + ("\n" if text and not text.endswith("\n") else "") + f"# {SIGNATURE}.\n{self.pattern}\n"

    def remove(self, text: str) -> str:
        return text.replace(f"# {SIGNATURE}.\n{self.pattern}\n", "")
