"""Parsing a file for the review's rules."""

import re
from dataclasses import dataclass

from ast_grep_py import SgNode, SgRoot

from lidar_engine.source.languages import source_language
from lidar_engine.source.symbols import language_of

MAX_PARSED_CHARACTERS = 1024 * 1024
SCRIPTS = ("typescript", "tsx", "javascript")
LANGUAGES = (*SCRIPTS, "python", "go", "rust", "java")

_COMMENTS_ONLY = {"shell": "bash", "c": "cpp"}
_COMPONENTS = (".vue", ".svelte")
_SCRIPT_BLOCK = re.compile(
    r"^(<script\b(?:(?!\n<script)[^>])*+>)(.*?)(?=</script>|\Z)", re.DOTALL | re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Tree:
    language: str
    root: SgNode


def grammar_of(path: str) -> str | None:
    language = "typescript" if path.endswith(_COMPONENTS) else language_of(path)
    return language if language in LANGUAGES else None


def parse(path: str, text: str) -> Tree | None:
    """None for a language that has no rules, and for a file too large to parse in good time."""
    language = grammar_of(path)
    if language is None or len(text) > MAX_PARSED_CHARACTERS:
        return None
    if path.endswith(_COMPONENTS):
        # Markup, the opening tag and the script come in turns. Blanks keep the script in its place.
        pieces = _SCRIPT_BLOCK.split(text)
        text = "".join(piece if index % 3 == 2 else _blank(piece) for index, piece in enumerate(pieces))
    return Tree(language, SgRoot(text.encode(errors="replace").decode(), language).root())


def parse_comments(path: str, text: str) -> Tree | None:
    """As `parse`, and also for the languages in which we read only comments."""
    language = _COMMENTS_ONLY.get(source_language(path) or ("shell" if text.startswith("#!") else ""))
    if language is None or len(text) > MAX_PARSED_CHARACTERS:
        return parse(path, text)
    return Tree(language, SgRoot(text.encode(errors="replace").decode(), language).root())


def lines_of(node: SgNode) -> tuple[int, int]:
    """Its first and last line, from 1."""
    span = node.range()
    ends_with_newline = span.end.column == 0 and span.end.line > span.start.line
    return span.start.line + 1, span.end.line + (0 if ends_with_newline else 1)


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
