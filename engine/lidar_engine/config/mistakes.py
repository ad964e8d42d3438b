"""Telling a user what is wrong in a TOML file: the line, the key and the fix."""

import difflib
import json
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from lidar_engine.core.text import one_line

Key = tuple[str, ...]

_KEY = r"""(?:[\w.\s-]|"(?:\\.|[^"\\])*"|'[^']*')+"""
_DEFINITION = re.compile(rf"\s*+(?:\[\[?(?P<table>{_KEY})\]|(?P<key>{_KEY})=)")
_EXPECTED = {
    "float_type": "a number of seconds, with no quotes or unit",
    "finite_number": "a finite number of seconds",
    "int_type": "a whole number, with no quotes",
    "bool_type": "true or false, with no quotes",
    "string_type": "text in quotes",
    "list_type": 'a list, as in ["a", "b"]',
    "dict_type": "a table",
    "model_type": "a table",
    "literal_error": "{expected}",
    "greater_than": "more than {gt:g}",
    "greater_than_equal": "{ge:g} or more",
}
# What other tools call our keys.
_SYNONYMS = {
    "cmd": "command",
    "args": "command",
    "run": "command",
    "regex": "pattern",
    "files": "include",
    "ignore": "exclude",
    "disabled": "enabled",
    "dir": "cwd",
    "msg": "message",
    "rule": "code",
    "level": "severity",
}
_SYNTAX_FIXES = (
    (r"[“”‘’„]", "use straight quotes"),
    (r"[\u00a0\u200b\u3000＝，：；]", "it has a full-width or invisible character; type it again"),
    (r'=.*"[^"]*\\', "put text with backslashes in 'single quotes'"),
    (r"^\s*\[[^\"']*[:/]", 'put the name in quotes, as in [checkers."tsc:packages/app"]'),
    (r"=\s*(?:True|False|TRUE|FALSE|yes|no|on|off)\s*(?:#|$)", "write true or false"),
    (r"=\s*\d+(?:,\d|[\d.]*\s*[a-z])", "write a plain number, as in 0.5; times are in seconds"),
    (r"=\s*(?:#.*)?$", "give the key a value"),
    (r"=\s*\[?\s*[A-Za-z*./]", "put text in quotes"),
    (r"^```", "remove the Markdown fence"),
    (r"^\s*(?://|;)", "a comment starts with #"),
    (r"^\s*[\w-]+\s*:", "write key = value"),
)


def did_you_mean(word: str, choices: Collection[str], listed_as: str = "") -> str:
    """With nothing close, lists the choices if `listed_as` says what they are; else is empty."""
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", word).lower()
    close = difflib.get_close_matches(_SYNONYMS.get(plain, plain), sorted(choices), n=1, cutoff=0.7)
    if close:
        return f"did you mean `{close[0]}`?"
    return f"{listed_as} are {', '.join(choices)}" if listed_as else ""


def explain(error: Mapping[str, Any], keys: Mapping[str, Sequence[str]]) -> tuple[Key, str]:
    """One of pydantic's errors in a user's words. `keys` has each table's keys; "" is the top."""
    key = tuple(part for part in error["loc"] if isinstance(part, str) and part != "[key]")
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return key, f"unknown key; {_home_of(key, keys)}"
    if kind == "value_error":
        return key, str(context["error"])
    if kind == "model_type" and len(key) == 2 and isinstance(value, bool):
        return key, f"must be a table; write `enabled = {_shown(value)}` under [{_dotted(key)}]"
    if kind not in _EXPECTED:
        return key, str(error["msg"])
    return key, f"must be {_EXPECTED[kind].format(**context)}, not {_shown(value)}"


def describe_mistakes(file: str, text: str, mistakes: Sequence[tuple[Key, str]]) -> str:
    """One line for each, in the file's order."""
    definitions = list(_definitions(text))
    placed = sorted((_line_of(key, definitions), _dotted(key), fault) for key, fault in mistakes)
    return "\n".join(
        one_line(f"{file}{f', line {line}' if line else ''}: {key}: {fault}", 400)
        for line, key, fault in placed
    )


def describe_syntax(file: str, text: str, error: str) -> str:
    lines = text.rstrip().split("\n")
    at = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", error)
    number = min(int(at[1]), len(lines)) if at and at[1] else len(lines)
    line = lines[number - 1]
    cause = error[: at.start()] if at else error
    fix = next((f"; {fix}" for sign, fix in _SYNTAX_FIXES if re.search(sign, line[:400])), "")
    if "twice" in cause or "overwrite" in cause:
        fix = "; it is given twice, so keep one"
    return one_line(f"{file}, line {number}: not valid TOML ({cause}) in `{one_line(line, 80)}`{fix}", 400)


def _home_of(key: Key, keys: Mapping[str, Sequence[str]]) -> str:
    name, table = key[-1], key[0] if len(key) > 1 else ""
    if key == ("tool",):
        return "[tool.lidar-harness] belongs in pyproject.toml, and here its keys stand at the top"
    if table and name in keys[""]:
        return "it belongs at the top, above the first [table]"
    if not table and name in keys["checkers"]:
        return "it belongs under a [checkers.NAME] table"
    return did_you_mean(name, keys[table], "the keys here")


def _definitions(text: str) -> Iterator[tuple[int, Key]]:
    table: Key = ()
    for number, line in enumerate(text.split("\n"), 1):
        found = _DEFINITION.match(line[:400])
        try:
            nested = tomllib.loads(f"{found['table'] or found['key']} = 0") if found else {}
        except tomllib.TOMLDecodeError:
            continue
        key: Key = ()
        while isinstance(nested, dict) and nested:
            name, nested = nested.popitem()
            key += (name,)
        if found and found["table"]:
            table = key
            yield number, table
        elif found:
            yield number, table + key


def _line_of(key: Key, definitions: Sequence[tuple[int, Key]]) -> int:
    """Of the key, or else of the nearest table that holds it; 0 if unknown."""
    related = [
        (-min(len(key), len(defined)), number)
        for number, defined in definitions
        if key[: len(defined)] == defined[: len(key)]
    ]
    return min(related, default=(0, 0))[1]


def _dotted(key: Key) -> str:
    return ".".join(part if re.fullmatch(r"[\w-]+", part, re.ASCII) else _shown(part) for part in key)


def _shown(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False, default=str), 60)
