"""Reads compile_commands.json, and takes out of each command what writes, caches or shapes the output."""

import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from lidar_engine.core.errors import UserError
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import decode, read_source

SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".m", ".mm")
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc", "buildcache")
_DROPPED_VALUED = re.compile(
    r"-o|--output|-M[FTQJ]|-dump(?:dir|base|base-ext)|-aux-info|--?serialize-diagnostics|-index-store-path"
    r"|-include-pch|-dependency-file"
)
_DROPPED = re.compile(
    r"-[cSEHv]|-o(?!bj).+|--output=.*|-M.*|-Wp,-M.*|--?save-(?:temps|stats).*|-f(?:no-)?(?:color-|ansi-|caret-).*"
    r"|-f(?:no-)?(?:diagnostics-|show-column|message-length|max-errors|error-limit).*|-Wfatal-errors|-Winvalid-pch"
    r"|-f(?:dump-|opt-info|time-|profile-note|(?:save-)?optimization-record|proc-stat-report|crash-diagnostics).*"
    r"|-fmodules-(?:ts|cache-path=.*)|-f(?:prebuilt-)?module-(?:mapper|output|file|path).*|-fdeps-.*|-fpch-.*"
)
_MODULE = re.compile(r"^(?:export\s+)?(?:import|module)\b[\s\w.:<>\"/]{0,255}+;", re.MULTILINE)
# Clang's call to itself, and the making of a precompiled header.
_NO_COMPILATION = frozenset({"-cc1", "c-header", "c++-header"})
_DEEPEST = 8


@dataclass(frozen=True, slots=True)
class Unit:
    """One compilation of one source file. Paths are absolute."""

    file: str
    folder: str
    argv: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Database:
    units: Sequence[Unit]
    # Absolute: itself, and the response files that it names.
    files: frozenset[str]
    # Where the project was when the database was written, if not where it is now.
    moved_from: str


def read_database(path: str, root: str) -> Database:
    """Only the project's own C and C++ files. Raises UserError. It blocks."""
    name = os.path.relpath(path, root)
    try:
        with open(path, "rb") as file:
            entries = [_entry(each, os.path.dirname(path)) for each in json.loads(decode(file.read()))]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UserError(f"{name} is no compilation database ({error}); write it again") from None
    old = _earlier_root([source for source, _, _ in entries], root)
    # After a flag such as -I, or `=`, but not within a longer path.
    mention = re.compile(rf"""(^-?[a-zA-Z]*@?|[=,"']){re.escape(old)}(?![^/"'])""")

    def moved(text: str) -> str:
        return mention.sub(lambda found: found[1] + root, text) if old else text

    files, units = {path}, []
    for source, folder, argv in entries:
        source, folder = os.path.realpath(moved(source)), moved(folder)
        # CMake puts the projects that it downloads in `_deps`.
        is_own = is_within(source, root) and "/_deps/" not in source[len(root) :]
        if is_own and source.endswith(SUFFIXES) and _NO_COMPILATION.isdisjoint(argv):
            words = [moved(word) for word in _expanded(map(moved, argv), folder, files, _DEEPEST)]
            units.append(Unit(source, folder, tuple(_harmless(words))))
    if not units:
        raise UserError(f"{name} lists no C or C++ file of this project; write it again")
    return Database(list(dict.fromkeys(units)), frozenset(files), old)


def is_module(source: str) -> bool:
    """A C++ module, or a file that imports one, compiles only against what a build has written."""
    return not source.endswith(".c") and bool(_MODULE.search(read_source(source) or ""))


def without_precompiled_headers(words: Sequence[str]) -> Iterator[str]:
    """Clang's driver would swap the file of an `-include` for one, which may be older than its sources."""
    for second_last, last, word in zip(("", "", *words), ("", *words), words, strict=False):
        if (word == "-include" and last != "-Xclang") or (last == "-include" and second_last != "-Xclang"):
            yield "-Xclang"
        yield word


def _entry(entry: Any, home: str) -> tuple[str, str, list[str]]:
    folder = os.path.normpath(os.path.join(home, entry["directory"]))
    argv = [*map(str, entry["arguments"])] if "arguments" in entry else shlex.split(str(entry["command"]))
    while os.path.basename(argv[0]) in _LAUNCHERS:
        del argv[0]
    return os.path.normpath(os.path.join(folder, entry["file"])), folder, argv


def _earlier_root(sources: Sequence[str], root: str) -> str:
    """A database names files by absolute paths, which in a copy of the project lead to the original."""
    if any(is_within(os.path.realpath(source), root) for source in sources):
        return ""
    roots = Counter(
        str(parent)
        for source in sources
        for parent in PurePath(source).parents[:-1]
        if os.path.isfile(root + source.removeprefix(str(parent)))
    )
    return min(roots, key=lambda each: (-roots[each], len(each)), default="")


def _expanded(argv: Iterable[str], folder: str, files: set[str], depth: int) -> Iterator[str]:
    for word in argv:
        if not (word.startswith("@") and depth):
            yield word
        elif not word.endswith(".modmap"):
            files.add(path := os.path.normpath(os.path.join(folder, word[1:])))
            text = read_source(path)
            yield from [word] if text is None else _expanded(shlex.split(text), folder, files, depth - 1)


def _harmless(argv: Sequence[str]) -> Iterator[str]:
    yield argv[0]
    rest = iter(argv[1:])
    for word in rest:
        passed_on = [word] if word in ("-Xclang", "-Xpreprocessor", "-mllvm") else []
        flag = next(rest, "") if passed_on else word
        if _DROPPED_VALUED.fullmatch(flag):
            for _ in (*passed_on, flag):
                next(rest, None)
        elif not _DROPPED.fullmatch(flag):
            yield from (*passed_on, flag)
