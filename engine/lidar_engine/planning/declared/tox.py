"""The commands of tox's environments, in any of its four files."""

import configparser
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from lidar_engine.checking.project import Project
from lidar_engine.planning.declared.lines import (
    UNKNOWN,
    Line,
    Unreadable,
    items,
    names_a_check,
    names_formatting,
    names_other_work,
)
from lidar_engine.source.jsonc import table

_Sections = Mapping[str, Mapping[str, str]]
_PLACES = {"toxinidir": ".", "toxroot": ".", "envpython": "python", "envbindir": ".venv/bin", "/": "/"}
_FACTORS = re.compile(r"([\w!,{}.-]+):\s+(.*)")


def lines(project: Project, folder: str) -> Iterator[Line]:
    """Raises Unreadable."""
    for name in ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"):
        if not project.has(path := posixpath.join(folder, name)):
            continue
        settings = table(project.read_toml(path)) if name.endswith(".toml") else {}
        if name == "pyproject.toml":
            settings = table(table(settings.get("tool")).get("tox"))
        text = str(settings.get("legacy_tox_ini", "")) if name.endswith(".toml") else project.read(path) or ""
        found = _from_ini(path, text) if "[testenv" in text else _from_toml(settings)
        for env, moved_to, command in found:
            is_check = names_a_check(env)
            if is_check or not (names_other_work(env) or names_formatting(env)):
                command = f"cd {moved_to} && {command.lstrip('-! ')}" if moved_to else command
                origin = f"the `{env}` environment in {path}"
                yield Line(command.lstrip("-! "), origin, folder, is_check, not command.startswith("-"))


def _from_ini(path: str, text: str) -> Iterator[tuple[str, str, str]]:
    parser = configparser.RawConfigParser(strict=False, delimiters=("=",))
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise Unreadable(path, f"it can't be parsed ({type(error).__name__})") from None
    sections = {name: dict(parser[name]) for name in parser}
    for name, section in sections.items():
        if name.partition(":")[0] == "testenv":
            moved_to = section.get("changedir", section.get("change_dir", ""))
            commands = _substitute(section.get("commands", ""), sections).replace("\\\n", " ")
            for line in filter(None, commands.split("\n")):
                env = name.partition(":")[2] or name
                if conditional := _FACTORS.fullmatch(line):
                    env, line = conditional[1] if name == "testenv" else env, conditional[2]
                yield env, _substitute(moved_to, sections), line


def _from_toml(settings: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    for env, section in {"env_run_base": settings.get("env_run_base"), **table(settings.get("env"))}.items():
        moved_to = _substitute(str(table(section).get("change_dir", "")), {})
        for command in items(table(section).get("commands")):
            words = (_substitute(word, {}) for part in items(command) for word in _words_of(part))
            yield env, moved_to, " ".join(w if UNKNOWN in w else shlex.quote(w) for w in words if w)


def _words_of(part: Any) -> list[str]:
    if isinstance(part, str):
        return [part]
    is_usual = table(part).get("replace") == "posargs"
    return [*map(str, items(part.get("default")))] if is_usual else [UNKNOWN]


def _substitute(text: str, sections: _Sections) -> str:
    def value(found: re.Match[str]) -> str:
        name, *rest = found[1].split(":", 2 if found[1].startswith("env:") else 1)
        if reference := re.fullmatch(r"\[(.+)\](.+)", found[1]):
            return sections.get(reference[1], {}).get(reference[2].lower(), "\0")
        if name == "posargs":
            return "".join(rest)
        return rest[1] if name == "env" and len(rest) > 1 else _PLACES.get(name.replace("_", ""), "\0")

    for _ in range(5):  # innermost first
        text = re.sub(r"\{([^{},]+)\}", value, text[:20_000])
    return text.replace("\0", UNKNOWN)
