"""Finds the code in which only the compiler sees a mistake: vet accepts these two, whatever they say."""

import re

from ast_grep_py import Config, Relation, Rule, SgRoot

# Such as a `//go:embed` without its import.
_DIRECTIVE = re.compile(r"//go:(?!build|generate)")
_FUNCTION = Rule(any=[Rule(kind="function_declaration"), Rule(kind="method_declaration")])
_WITHOUT_A_BODY = Config(rule=Rule(all=[_FUNCTION, {"not": Rule(has=Relation(kind="block", field="body"))}]))


def needs_the_compiler(source: str) -> bool:
    return bool(_DIRECTIVE.search(source) or SgRoot(source, "go").root().find(_WITHOUT_A_BODY))
