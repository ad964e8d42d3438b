"""Random changes to a project's syntax trees and files, aimed at nothing."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from ast_grep_py import SgRoot


@dataclass(frozen=True)
class Language:
    # Words that may be put before a declaration, and that count as nodes where they stand.
    modifiers: tuple[str, ...]
    # Under which names a file may appear again, from its own path without the extension.
    siblings: tuple[str, ...]


_SCRIPT = Language(
    (
        *("export", "export default", "declare", "abstract", "async", "static", "readonly", "override"),
        *("private", "protected", "public", "const", "let", "type", "get", "?", "*", "..."),
    ),
    ("{}.ts", "{}.tsx", "{}.d.ts", "{}.js", "{}/index.ts", "{}_copy.ts"),
)
_PYTHON = Language(
    ("async", "not", "await", "*", "**"), ("{}.py", "{}.pyi", "{}/__init__.py", "{}_copy.py", "{}/notes.txt")
)
_GO = Language(("*", "&", "go", "defer"), ("{}.go", "{}_test.go", "{}_plan9.go", "{}/inner.go", "{}_copy.go"))
_GRAMMARS = {
    ".go": ("go", _GO),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", _SCRIPT)),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), ("javascript", _SCRIPT)),
    **dict.fromkeys((".py", ".pyi"), ("python", _PYTHON)),
    ".tsx": ("tsx", _SCRIPT),
    ".json": ("json", Language((), ("{}_copy.json",))),
}
_ROLES = ("statement", "declaration", "definition", "expression", "type", "identifier", "signature")
_LITERALS = ("number", "integer", "string", "true", "false", "null", "none", "array", "object", "list")
_MOST_CHANGED_FILES = 3


@dataclass(frozen=True)
class _Node:
    kind: str
    start: int
    end: int
    parent: int


@lru_cache(maxsize=2048)
def _nodes(grammar, language, text):
    """None if the text does not parse."""
    nodes, pending = [], [(SgRoot(text, grammar).root(), -1)]
    for number, (node, parent) in enumerate(pending):
        span = node.range()
        if node.kind() == "ERROR" or (number and span.start.index == span.end.index):
            return None
        if number and (node.is_named() or node.kind() in language.modifiers):
            nodes.append(_Node(node.kind(), span.start.index, span.end.index, parent))
        pending += [(child, number) for child in node.children()]
    return nodes


def _role(kind):
    """Nodes of one role can often stand in for each other."""
    return "expression" if kind in _LITERALS else next((role for role in _ROLES if kind.endswith(role)), kind)


class Mutator:
    """Each step changes one thing, and often takes an older change back, so the project stays alive."""

    def __init__(self, files, chance):
        self._original = {path: text for path, text in files.items() if self._grammar(path)}
        self._files, self._chance = dict(self._original), chance
        self._changed = {}  # in the order of their last change
        self._by_kind, self._by_role = defaultdict(list), defaultdict(list)
        for path, text in self._original.items():
            language = self._grammar(path)[1]
            for node in self._parse(path, text) or ():
                if node.end - node.start < 400:
                    self._by_kind[language, node.kind].append(text[node.start : node.end])
                    self._by_role[language, _role(node.kind)].append(text[node.start : node.end])

    def step(self):
        """What was done, in words, and the files to write: path -> text, or None to delete it."""
        before, chance = dict(self._files), self._chance
        for path in list(self._changed):
            unparsed = path in self._files and self._parse(path, self._files[path]) is None
            if unparsed or len(self._changed) > _MOST_CHANGED_FILES or chance.random() < 0.2:
                self._set(path, self._original.get(path))
        restored = dict(self._files)
        while self._files in (before, restored):
            # People go on editing the same file.
            recent = [path for path in self._sources() if path in self._changed]
            path = chance.choice(recent if recent and chance.random() < 0.25 else self._sources())
            done = self._change_file(path) if chance.random() < 0.08 else self._change_syntax(path)
        paths = sorted(before.keys() | self._files.keys())
        return f"{path}: {done}", {
            p: self._files.get(p) for p in paths if self._files.get(p) != before.get(p)
        }

    def _sources(self):
        return sorted(filter(self._grammar, self._files))

    def _set(self, path, text):
        self._files.pop(path, None)
        self._changed.pop(path, None)
        if text is not None:
            self._files[path] = text
        if text != self._original.get(path):
            self._changed[path] = True

    def _change_file(self, path):
        chance, text = self._chance, self._files[path]
        language = self._grammar(path)[1]
        other = chance.choice([each for each in self._sources() if self._grammar(each)[1] is language])
        stem = posixpath.splitext(other)[0].removesuffix(".d")
        elsewhere = posixpath.join(posixpath.dirname(path), posixpath.basename(stem))
        target = chance.choice(language.siblings).format(
            chance.choice([stem, stem, posixpath.dirname(stem) or stem, elsewhere])
        )
        action = chance.choice(["delete", "empty", "copy", "copy", "move", "swap"])
        if action == "swap":
            self._set(path, self._files[other])
            self._set(other, text)
            return f"swap with {other}"
        if action != "copy" and len(self._files) > 2:
            self._set(path, "" if action == "empty" else None)
        if action in ("copy", "move"):
            self._set(target, text)
            return f"{action} to {target}"
        return action

    def _change_syntax(self, path):
        chance, text = self._chance, self._files[path]
        if not (nodes := self._parse(path, text)):
            return ""
        # By kind first, or names would be nearly all that changes.
        kind = chance.choice(sorted({node.kind for node in nodes}))
        node = chance.choice([each for each in nodes if each.kind == kind])
        language, old = self._grammar(path)[1], text[node.start : node.end]
        indent = "\n" + " " * (node.start - text.rfind("\n", 0, node.start) - 1)
        alike = self._by_kind[language, kind] or [old]
        siblings = [each for each in nodes if each.parent == node.parent and each.start >= node.end]
        end, action = (
            node.end,
            chance.choice(["delete", "delete", "change", "change", "swap", "add", "modify"]),
        )
        if action == "delete":
            new = ""
        elif action == "change":
            new = chance.choice(chance.choice([alike, self._by_role[language, _role(kind)] or alike]))
        elif action == "swap" and siblings:
            last = chance.choice(siblings)
            end, new = last.end, text[last.start : last.end] + text[node.end : last.start] + old
        elif action == "modify" and language.modifiers:
            word = chance.choice(language.modifiers)
            new = chance.choice([f"{word} {old}", f"{old}{word}", word])
        else:
            new = chance.choice(alike) + chance.choice([indent, indent, ", ", " | "]) + old
        changed = text[: node.start] + new + text[end:]
        # A syntax error hides all else from most tools, so only a few get through.
        if self._parse(path, changed) is not None or chance.random() < 0.01:
            self._set(path, changed)
        return f"{action} {kind} {text[node.start : end][:80]!r} -> {new[:80]!r}"

    def _parse(self, path, text):
        return _nodes(*self._grammar(path), text) if self._grammar(path) else []

    @staticmethod
    def _grammar(path):
        return _GRAMMARS.get(posixpath.splitext(path)[1])
