"""What the text of a Go source says of how it must be checked."""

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


def package_named_in(source: str) -> str | None:
    clause = _PACKAGE_CLAUSE.match(source)
    return clause[1] if clause else None


def needs_the_compiler(source: str) -> bool:
    """Whether it has one of the two things that vet accepts, whatever they say."""
    return bool(_DIRECTIVE.search(source) or SgRoot(source, "go").root().find(_WITHOUT_A_BODY))
