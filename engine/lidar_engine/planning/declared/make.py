"""Makefiles: their variables, and the recipes that a target leads to."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.planning.declared.lines import UNKNOWN
from lidar_engine.planning.declared.recipes import Recipe, Recipes

NAMES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*(:{0,3}=|[?+!]=)\s*(.*)")
_RULE = re.compile(r"([^:=]+?)\s*::?(?!=)([^;]*)(?:;(.*))?")
_BUILT_IN = {"MAKE": "make", "CURDIR": ".", "PWD": ".", "RM": "rm -f", "CC": "cc", "CXX": "c++"}
_CLOSERS = {"(": ")", "{": "}"}
_LONGEST = 20_000


@once_per_plan
def read(project: Project, path: str) -> Recipes:
    variables, rules = dict(_BUILT_IN), dict[str, tuple[list[str], list[str]]]()
    current: list[str] = []
    conditions = 0
    for line in _lines(project, path, posixpath.dirname(path), (path,)):
        bare = re.sub(r"(?<!\\)#.*", "", line).strip()
        if line.startswith("\t") and current:
            for name in current:
                rules[name][1].append(line)
        elif re.match(r"(?:ifn?(?:eq|def)|else|endif)\b", bare):
            conditions += bare.startswith("if") - bare.startswith("endif")
        elif assigned := _ASSIGNMENT.fullmatch(bare):
            current = []
            _assign(variables, assigned[1], assigned[2], assigned[3], is_conditional=conditions > 0)
        elif (rule := _RULE.fullmatch(bare)) and "=" not in rule[2]:
            current = _expand(rule[1], variables).split()
            for name in current:
                needs, lines = rules.setdefault(name, ([], []))
                needs += _expand(rule[2], variables).split()
                lines += filter(None, [rule[3]])
    recipes = {
        name: Recipe(
            tuple(needs),
            tuple(_expand(line, variables | {"@": name, "^": " ".join(needs)}) for line in lines),
            is_one_script=".ONESHELL" in rules,
        )
        for name, (needs, lines) in rules.items()
        if not name.startswith(".") and "%" not in name
    }
    return Recipes(path, "target", recipes, variables.get(".DEFAULT_GOAL") or next(iter(recipes), ""))


def _lines(project: Project, path: str, home: str, within: tuple[str, ...]) -> Iterator[str]:
    text = (project.read(path) or "").replace("\r\n", "\n")
    # A generator's targets, such as automake's `check`, are not the project's word.
    if re.search(r"(?im)^#.*\bgenerated (?:by|file)", text[:300]):
        return
    text = re.sub(r"(?ms)^define\b.*?^endef\b", "", re.sub(r"[ \t]*\\\n[ \t]*", " ", text))
    for line in text.split("\n"):
        if included := re.fullmatch(r"[-s]?include\s+([^$*#]+)", line):
            for other in (posixpath.normpath(posixpath.join(home, n)) for n in included[1].split()):
                if other not in within and project.has(other):
                    yield from _lines(project, other, home, (*within, other))
        else:
            yield line


def _assign(variables: dict[str, str], name: str, how: str, value: str, *, is_conditional: bool) -> None:
    """Which branch of a condition is taken we can't know, so an earlier value stands."""
    if name in variables and (how == "?=" or is_conditional):
        return
    if how == "+=":
        value = f"{variables.get(name, '')} {value}".strip()
    elif how == "!=":
        value = f"${UNKNOWN}"
    elif how.startswith(":"):
        value = _expand(value, variables).replace("$", "$$")
    variables[name] = value


def _expand(text: str, variables: Mapping[str, str], within: tuple[str, ...] = ()) -> str:
    done = ""
    while (start := text.find("$")) >= 0 and len(done) < _LONGEST:
        end = _end_of_reference(text, start + 1)
        reference, done, text = text[start + 1 : end], done + text[:start], text[end:]
        name = reference[1:-1] if reference[:1] in _CLOSERS else reference
        if reference == "$":
            done += "$"
        elif name in within or len(within) > 8 or not re.fullmatch(r"[\w.@^-]+", name):
            done += UNKNOWN  # a function, such as $(shell ...) or $(wildcard ...)
        else:
            done += _expand(variables.get(name, ""), variables, (*within, name))
    return done + text


def _end_of_reference(text: str, start: int) -> int:
    opener, depth = text[start : start + 1], 0
    for place in range(start, len(text) if opener in _CLOSERS else start):
        depth += (text[place] == opener) - (text[place] == _CLOSERS[opener])
        if not depth:
            return place + 1
    return start + 1
