"""Reads a checker's config, whatever its format, as a flat list of settings."""

import configparser
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ast_grep_py import SgNode, SgRoot

from lidar_engine.source.jsonc import parse_jsonc

# In a list of tables, these keys say which files or modules a table is about.
_SCOPE_KEYS = ("module", "files", "includes", "include", "root", "path")
_MOST_SETTINGS = 20_000


@dataclass(frozen=True, slots=True)
class Setting:
    """One scalar. A list gives one setting for each of its items, under the same key."""

    key: str  # dotted, as in `compilerOptions.strict`
    name: str  # the last part of the key, which may itself hold dots
    value: str  # booleans are "true" and "false"
    scope: tuple[str, ...] = ()
    position: int = 0  # in its list


def read_settings(path: str, text: str) -> list[Setting] | None:
    """None if the file is broken, as it may be in the middle of an edit."""
    name = path.rpartition("/")[2]
    try:
        if name.endswith("ignore"):
            data: Any = {"ignores": [line for line in text.split() if not line.startswith(("#", "!"))]}
        elif name.endswith(".toml"):
            data = tomllib.loads(text)
        elif name.endswith((".ini", ".cfg", ".flake8", "pylintrc")):
            data = _ini(text)
        elif name.endswith("shellcheckrc"):
            data = {"disable": ",".join(re.findall(r"^[ \t]*disable=(\S+)", text, re.MULTILINE)).split(",")}
        elif name == "staticcheck.conf":
            data = _by_sign("checks", tomllib.loads(text))
        elif name == ".clang-tidy":
            data = _by_sign("Checks", _yaml(text))
        elif name.endswith((".yml", ".yaml")):
            data = _yaml(text)
        elif name.endswith((".xml", ".gradle", ".kts")):
            data = {"flags": re.findall(r"-Werror|-Xlint[:\w,-]*|-nowarn|<failOn(?:Warning|Error)>\w+", text)}
        elif name.endswith(("js", "ts")):
            data = _script(text)
        else:
            data = parse_jsonc(text.strip() or "{}")
        # YAML's aliases can make a few lines stand for any number of settings.
        return [setting for setting, _ in zip(_flatten(data, (), ()), range(_MOST_SETTINGS), strict=False)]
    except (ValueError, RecursionError, configparser.Error):
        return None


def _flatten(data: Any, key: tuple[str, ...], scope: tuple[str, ...], position: int = 0) -> Iterator[Setting]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _flatten(value, (*key, str(name)), scope)
    elif isinstance(data, list):
        for index, item in enumerate(data):
            yield from _flatten(item, key, _scope_of(item) or scope, index)
    elif key and data is not None:
        value = str(data).lower() if isinstance(data, bool) else str(data)
        yield Setting(".".join(key), key[-1], value, scope, position)


def _scope_of(item: Any) -> tuple[str, ...]:
    named: Any = next((item[key] for key in _SCOPE_KEYS if key in item), []) if isinstance(item, dict) else []
    return tuple(part for part in (named if isinstance(named, list) else [named]) if isinstance(part, str))


def _yaml(text: str) -> Any:
    import yaml  # few projects need it, and the daemon loads this module

    from lidar_engine.source.bounded_yaml import load_yaml

    try:
        return load_yaml(text, yaml.BaseLoader)  # all strings: `off` is a level, not a boolean
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def _by_sign(key: str, data: Any) -> dict[str, list[str]]:
    """One list of rules, in which `-` turns a rule off, as two."""
    rules = (
        re.findall(r"[\w*.-]+", str(data.get(key, "")).replace("\\n", " ")) if isinstance(data, dict) else []
    )
    return {
        key: [r for r in rules if r[0] != "-"],
        "disabled": [r[1:] for r in rules if r[0] == "-" and r != "-*"],
    }


def ini_sections(text: str) -> dict[str, dict[str, str]]:
    """None at all if it is broken."""
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def _ini(text: str) -> dict[str, Any]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    data: dict[str, Any] = {"overrides": []}
    for section in parser.sections():
        table = {key: re.findall(r"[^\s,]+", value) for key, value in parser[section].items()}
        if section.startswith("mypy-"):
            data["overrides"].append({"module": section.removeprefix("mypy-").split(","), "mypy": table})
        else:
            data[section] = table
    return data


def _script(text: str) -> Any:
    """The object literals of JavaScript."""
    root = SgRoot(text.encode(errors="replace").decode(), "typescript").root()
    if root.find(kind="ERROR"):
        raise ValueError("broken syntax")
    return _literal(root)


def _literal(node: SgNode) -> Any:
    kind = node.kind()
    if kind in ("string", "template_string"):
        return node.text()[1:-1]
    if kind in ("true", "false", "number"):
        return node.text()
    if kind == "object":
        pairs = ((pair.field("key"), pair.field("value")) for pair in node.named_children())
        return {key.text().strip("\"'"): _literal(value) for key, value in pairs if key and value}
    inner = [value for child in node.named_children() if (value := _literal(child)) is not None]
    if kind == "call_expression" and node.text().startswith("globalIgnores("):
        return {"ignores": inner}
    return inner if kind == "array" else inner[0] if len(inner) == 1 else inner or None
