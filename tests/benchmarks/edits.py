"""Generated edits to real code, in which every line remembers where it came from."""

import posixpath
import re
from dataclasses import dataclass, replace

from ast_grep_py import SgRoot

MOVED = "_moved"  # ends the name of each file that code moves to

# Names of definitions that can't be replaced wherever they occur.
_RESERVED = re.findall(
    r"\w+",
    "constructor init from of get set catch default delete return throw null void function in type enum",
)


@dataclass(frozen=True)
class Line:
    text: str
    origin: tuple[str, int] | None = None  # None: written by an edit


@dataclass(frozen=True)
class Syntax:
    language: str
    comment: str
    blocks: tuple[str, ...]
    definitions: tuple[str, ...]
    imports: tuple[str, ...]
    wrong: str
    corrected: str
    harmless: str
    guard: tuple[str, ...]


TYPESCRIPT = Syntax(
    "typescript",
    "//",
    ("statement_block",),
    ("function_declaration", "method_definition", "class_declaration"),
    ("import_statement",),
    'Math.max(Number.MIN_SAFE_INTEGER, "planted", Number.EPSILON);',
    "Math.max(Number.MIN_SAFE_INTEGER, 12345, Number.EPSILON);",
    "Math.abs(1);",
    ("if (Math.random() >= 0) {", "}"),
)
PYTHON = Syntax(
    "python",
    "#",
    ("block",),
    ("function_definition", "class_definition"),
    ("import_statement", "import_from_statement"),
    'sorted(["first value", "second value"], reverse=undefined_flag, key=len)',
    'sorted(["first value", "second value"], reverse=True, key=len)',
    "abs(1)",
    ("if abs(1):",),
)


def text_of(lines):
    return "\n".join(line.text for line in lines)


def written(lines):
    return [Line(line.text) for line in lines]


def indentation(line):
    return line.text[: len(line.text) - len(line.text.lstrip())]


class Editor:
    """Edits one file. `extra` holds the files that its edits create."""

    def __init__(self, syntax, path, text, random):
        self.syntax, self.path, self.random = syntax, path, random
        self.lines = [Line(line, (path, number)) for number, line in enumerate(text.split("\n"), 1)]
        self.extra = {}

    def insert_lines(self):
        for start, _ in reversed(self._some(self._statements(), 3)):
            indent = indentation(self.lines[start])
            added = [f"{indent}{self.syntax.comment} note", "", indent + self.syntax.harmless]
            self.lines[start:start] = map(Line, added)
        self.lines[:0] = [Line(f"{self.syntax.comment} header")] * self.random.randint(1, 30)
        return True

    def reindent(self):
        self.lines = [replace(line, text=indentation(line) + line.text) for line in self.lines]
        return True

    def put_in_a_block(self):
        for start, stop in self._some(self._statements(), 1):
            indent = indentation(self.lines[start])
            opening, *closing = (Line(indent + text) for text in self.syntax.guard)
            inner = [replace(line, text=f"    {line.text}") for line in self.lines[start:stop]]
            self.lines[start:stop] = [opening, *inner, *closing]
            return True

    def edit_a_flagged_line(self):
        for index in self._some(self._planted(), 1):
            text = self.lines[index].text.replace("EPSILON", "MAX_VALUE").replace("key=len", "key=str")
            self.lines[index] = replace(self.lines[index], text=f"{text}  {self.syntax.comment} later")
            return True

    def reorder(self):
        families = {}
        for node, span in self._definitions():
            families.setdefault(node.parent().range().start.index, []).append(span)
        for spans in self._some([spans for spans in families.values() if len(spans) > 1], 1):
            pieces = [self.lines[start:stop] for start, stop in spans]
            self.random.shuffle(pieces)
            for (start, stop), piece in reversed(list(zip(spans, pieces, strict=True))):
                self.lines[start:stop] = piece
            return True

    def rename_a_definition(self):
        for node, _ in self._some(self._definitions(), 1):
            self.lines = _renamed(self.lines, _name(node), "Renamed")
            return True

    def split(self):
        top = [span for node, span in self._definitions() if node.parent().parent() is None]
        stem, extension = posixpath.splitext(self.path)
        if not top or self.extra:
            return False
        imports = [self._span(n) for n in self._root().children() if n.kind() in self.syntax.imports]
        moved = [line for span in filter(None, imports) for line in written(self.lines[slice(*span)])]
        chosen = self._some(top, max(1, len(top) // 2))
        moved += [line for start, stop in chosen for line in (Line(""), *self.lines[start:stop])]
        for start, stop in reversed(chosen):
            del self.lines[start:stop]
        self.extra[f"{stem}_part{MOVED}{extension}"] = [*moved, Line("")]
        return True

    def plant(self):
        """The same statement stands elsewhere already, so this adds a twin."""
        spans = [span for span in self._statements() if not self._is_beside_a_twin(span[0])]
        for start, _ in self._some(spans, 1):
            self.lines.insert(start, Line(indentation(self.lines[start]) + self.syntax.wrong))
            return True

    def fix_one_and_plant_its_twin(self):
        for index in self._some(self._planted(), 1):
            fixed = self.lines[index]
            if self.plant():
                index = next(i for i, line in enumerate(self.lines) if line is fixed)
                self.lines[index] = replace(fixed, text=indentation(fixed) + self.syntax.corrected)
                return True

    def copy_a_definition(self):
        for node, (start, stop) in self._some(self._definitions(), 1):
            at = self.random.choice([start, stop])
            self.lines[at:at] = _renamed(written(self.lines[start:stop]), _name(node), "Copy")
            return True

    def copy_the_file(self):
        if not self.extra:
            self.extra["_copy".join(posixpath.splitext(self.path))] = written(self.lines)
            return True

    def _some(self, items, count):
        return [items[i] for i in sorted(self.random.sample(range(len(items)), min(count, len(items))))]

    def _root(self):
        return SgRoot(text_of(self.lines), self.syntax.language).root()

    def _span(self, node):
        """Its lines, if it has them to itself."""
        start, end = node.range().start, node.range().end
        alone = not self.lines[start.line].text[: start.column].strip()
        alone = alone and not self.lines[end.line].text[end.column :].strip(" ;")
        return (start.line, end.line + 1) if alone else None

    def _statements(self):
        blocks = self._root().find_all(any=[{"kind": kind} for kind in self.syntax.blocks])
        nodes = (node for block in blocks for node in block.named_children() if node.kind() != "comment")
        spans = (self._span(node) for node in nodes if not node.text().startswith(('"""', "super(")))
        return sorted(filter(None, spans))

    def _definitions(self):
        found = []
        for node in self._root().find_all(any=[{"kind": kind} for kind in self.syntax.definitions]):
            if node.parent().kind() in ("export_statement", "decorated_definition"):
                node = node.parent()
            if (span := self._span(node)) and _name(node).strip("_") not in _RESERVED:
                found.append((node, span))
        return found

    def _planted(self):
        return [
            i for i, line in enumerate(self.lines) if line.origin and line.text.strip() == self.syntax.wrong
        ]

    def _is_beside_a_twin(self, index):
        """Unless some of the library's own code lies between two twins, nobody can say which was added."""
        start = self.syntax.wrong[:12]
        for side in (reversed(self.lines[:index]), self.lines[index:]):
            for line in side:
                text = line.text.strip()
                if text.startswith(start):
                    return True
                if line.origin and text and not text.startswith((self.syntax.comment, "*", "/*")):
                    break
        return False


KEEPING = (
    "insert_lines",
    "reindent",
    "put_in_a_block",
    "edit_a_flagged_line",
    "reorder",
    "rename_a_definition",
    "split",
)
# If code is both copied and renamed or moved, either of the two could be called the copy.
COPYING = ("copy_a_definition", "copy_the_file")
RELOCATING = ("rename_a_definition", "split")
BREAKING = ("plant", "fix_one_and_plant_its_twin", *COPYING)


def _name(node):
    inner = node.field("declaration") or node.field("definition") or node
    name = inner.field("name")
    return name.text() if name else "constructor"


def _renamed(lines, name, suffix):
    word = re.compile(rf"(?<![\w$/]){re.escape(name)}(?![\w$])")
    return [replace(line, text=word.sub(lambda _: name + suffix, line.text)) for line in lines]


def rename_files(files, paths):
    """Renames these files and mends the imports of them. `files` maps paths to lines."""
    stems = "|".join(sorted({re.escape(posixpath.splitext(posixpath.basename(p))[0]) for p in paths}))
    packages = "|".join(sorted({path.partition("/")[0] for path in files}))
    in_import = re.compile(
        rf"""(from ['"]\.[^'"]*/|^\s*from (?:{packages})?\.)({stems})(?=(?:\.js)?['"]| import)"""
    )
    names = {path: MOVED.join(posixpath.splitext(path)) for path in paths}
    return names, {
        names.get(path, path): [
            replace(line, text=in_import.sub(rf"\1\2{MOVED}", line.text)) for line in lines
        ]
        for path, lines in files.items()
    }
