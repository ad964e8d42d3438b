"""What the text of a Go source says of how it must be checked."""

import os
import re

from ast_grep_py import Config, Relation, Rule, SgRoot

_COMMENT = r"//[^\n]*+|/\*.*?\*/"
_DECLARATION = r"(?:func|type|var|const)\b"
_HEAD = re.compile(
    rf"""\A(?:[\s;().]|{_COMMENT}|"[^"\\\n]*+"|`[^`]*+`|(?!{_DECLARATION})\w++)*+(?={_DECLARATION}|\Z)""",
    re.DOTALL,
)
_PACKAGE_CLAUSE = re.compile(rf"\A(?:\s|{_COMMENT})*+package\s++(\w++)", re.DOTALL)
# Such as a `//go:embed` without its import.
_DIRECTIVE = re.compile(r"//go:(?!build|generate)")
_FUNCTION = Rule(any=[Rule(kind="function_declaration"), Rule(kind="method_declaration")])
_WITHOUT_A_BODY = Config(rule=Rule(all=[_FUNCTION, {"not": Rule(has=Relation(kind="block", field="body"))}]))


def head_of(source: str) -> str | None:
    """Returns all before the first declaration: build constraints, the package clause and the imports."""
    head = _HEAD.match(source)
    return head[0] if head else None


def package_named_in(head: str) -> str | None:
    clause = _PACKAGE_CLAUSE.match(head)
    return clause[1] if clause else None


def may_be_left_out(path: str, head: str) -> bool:
    """Whether the file's name or head may keep it from the compiler, as on another platform."""
    name = os.path.basename(path)
    if not name.endswith(".go") or name.startswith("."):
        return True
    return "_" in name.removesuffix("_test.go") or "//go:build" in head or "+build" in head


def needs_the_compiler(source: str) -> bool:
    """Whether it has one of the two things that vet accepts, whatever they say."""
    return bool(_DIRECTIVE.search(source) or SgRoot(source, "go").root().find(_WITHOUT_A_BODY))
