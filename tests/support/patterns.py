"""Finds the source's regular expressions, and makes the texts on which each is likely to be slowest."""

import ast
import importlib
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from re import _constants as op
from re import _parser

import lidar_engine
import lidar_watcher
from lidar_engine.tools import registry

_ANCHORED = {"match", "fullmatch"}
_FUNCTIONS = {"compile", "search", "findall", "finditer", "sub", "subn", "split", *_ANCHORED}
_CHARACTERS = "aA1 ./:-_\"'(){}[]<>=,;\\*#@$!\t\n"
_REPEATS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)
_CATEGORIES = {
    op.CATEGORY_DIGIT: r"\d",
    op.CATEGORY_NOT_DIGIT: r"\D",
    op.CATEGORY_SPACE: r"\s",
    op.CATEGORY_NOT_SPACE: r"\S",
    op.CATEGORY_WORD: r"\w",
    op.CATEGORY_NOT_WORD: r"\W",
}


@dataclass(frozen=True)
class Use:
    place: str
    pattern: re.Pattern
    # "match", "fullmatch", or "finditer" for all that try each position.
    method: str

    def run(self, text):
        given = text.encode() if isinstance(self.pattern.pattern, bytes) else text
        found = getattr(self.pattern, self.method)(given)
        return list(found) if self.method == "finditer" else found


class _Names(dict):
    """A module's names. A local one stands for a plain word, as an escaped name would be."""

    def __missing__(self, name):
        return __builtins__.get(name, "name")


def _modules():
    for package in (lidar_engine, lidar_watcher):
        top = Path(package.__file__).parent
        for file in sorted(top.rglob("*.py")):
            tree = ast.parse(file.read_bytes())
            yield ".".join(file.relative_to(top.parent).with_suffix("").parts).removesuffix(".__init__"), tree


def _calls_of_re(tree):
    for node in ast.walk(tree):
        is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        if is_method and getattr(node.func.value, "id", "") == "re" and node.func.attr in _FUNCTIONS:
            yield node


def _methods_by_name(tree):
    """What is done with each name. A name that is passed on may be used in any way."""
    methods, receivers = defaultdict(set), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            receivers[node.value] = node.attr
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            methods[getattr(node, "id", "") or node.attr].add(receivers.get(node, "finditer"))
    return methods


def _compiled(call, names):
    def value_of(node):
        return eval(compile(ast.Expression(node), "", "eval"), _Names(names), _Names(names))

    flags = [
        each
        for each in (*call.args[1:], *call.keywords)
        if re.match(r"(flags=)?re\.[A-Z]", ast.unparse(each))
    ]
    try:
        return re.compile(
            value_of(call.args[0]),
            *(value_of(getattr(f, "value", f) if isinstance(f, ast.keyword) else f) for f in flags),
        )
    except (AttributeError, LookupError, NameError, SyntaxError, TypeError):
        return None  # it is made from a value that only a call has


def every_use():
    modules = dict(_modules())
    methods = {name: _methods_by_name(tree) for name, tree in modules.items()}
    for name, tree in modules.items():
        assigned = {
            n.value: n.targets[0].id
            for n in tree.body
            if isinstance(n, ast.Assign) and isinstance(n.targets[0], ast.Name)
        }
        for call in _calls_of_re(tree):
            if (pattern := _compiled(call, vars(importlib.import_module(name)))) is None:
                continue
            used = {call.func.attr}
            if variable := assigned.get(call):
                readers = [methods[name]] if variable.startswith("_") else methods.values()
                used = {method for each in readers for method in each[variable]} - {"pattern"}
            for method in used if used <= _ANCHORED else ["finditer"]:
                yield Use(f"{name}:{call.lineno}", pattern, method)
    for tool in registry.BY_NAME.values():
        for directive in tool.suppressions:
            yield Use(f"{tool.name}: {directive.how}", re.compile(directive.pattern), "finditer")


def hard_texts(pattern, seed):
    """Triples of a start, a piece to repeat and an end, from random walks through the pattern."""
    tree, found = _parser.parse(pattern.pattern, pattern.flags), set()
    chance = random.Random(seed)
    for _ in range(24):
        marks = []
        text = _walk(tree, "", chance, marks)
        for start, end in marks:
            before, piece = text[:start], text[start:end]
            found.update([(before, piece), ("", text[:end]), ("", before)])
        if len(marks) > 1:
            first, last = sorted(chance.sample([place for mark in marks for place in mark], 2))
            found.add((text[:first], text[first:last]))
    return [(start, piece, end) for start, piece in sorted(found) if piece for end in ("", "\0\n\0")]


def _walk(items, text, chance, marks):
    """Adds a text that the items match. `marks` gets the span of each repeated piece."""
    for kind, value in items:
        if kind is op.LITERAL:
            text += chr(value)
        elif kind in (op.NOT_LITERAL, op.ANY, op.IN):
            text += chance.choice(_members(kind, tuple(value) if kind is op.IN else value))
        elif kind is op.BRANCH:
            text = _walk(chance.choice(value[1]), text, chance, marks)
        elif kind in (op.SUBPATTERN, op.ATOMIC_GROUP):
            text = _walk(value[-1] if kind is op.SUBPATTERN else value, text, chance, marks)
        elif kind in _REPEATS:
            least, most, body = value
            start = len(text)
            for _ in range(min(least, 100) or chance.choice((0, 1, 1))):
                text = _walk(body, text, chance, marks)
            if most > 1:
                marks.append((start, len(text)))
    return text


@cache
def _members(kind, value):
    if kind is not op.IN:
        return _CHARACTERS.replace("\n" if kind is op.ANY else chr(value), "")
    parts = {
        op.NEGATE: lambda _: "^",
        op.LITERAL: lambda code: re.escape(chr(code)),
        op.RANGE: lambda ends: "-".join(re.escape(chr(code)) for code in ends),
        op.CATEGORY: _CATEGORIES.get,
    }
    members = re.compile(f"[{''.join(parts[part](what) for part, what in value)}]")
    return members.findall(_CHARACTERS) or members.findall("".join(map(chr, range(0x10000))))[:1] or ["a"]
