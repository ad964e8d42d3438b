"""Loads the ast-grep rules in `rules/`, and runs them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import yaml
from ast_grep_py import SgNode

from lidar_engine.review.catalogue import Hit
from lidar_engine.review.conditions import CONDITIONS
from lidar_engine.review.values import Values
from lidar_engine.source.lines import squeeze
from lidar_engine.source.syntax import SCRIPTS, Tree, lines_of

MESSAGES = {
    "eval": "A variable is run as code. Parse the data instead.",
    "shell-injection": "A shell command is built from a variable. Pass a list of arguments, with no shell.",
    "sql-injection": "SQL is built from a variable. Pass it as a query parameter.",
    "tls-off": "TLS certificate checks are switched off. Trust the server's CA instead.",
    "unsafe-deserialization": "Unsafe deserialisation: crafted data can run code. Use a data-only format.",
    "raw-html": "A variable goes into HTML unescaped. Set it as text, or escape it.",
    "skipped-test": "A test is skipped.",
    "focused-test": "A test is focused, so the others do not run.",
    "empty-handler": "An empty handler swallows the error. Handle it, or say in a comment why not.",
    "stub": "A stub is left in place of the code.",
    "debugger": "A debugger statement is left in.",
}
# Not a finding: it matches each test, so that a deleted one is missed.
TEST = "test"


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    # The rule is tried only where the text near a change has this. Compiling it costs more than a search.
    hint: re.Pattern[str]
    config: Any  # for ast-grep
    when: str = ""  # a name in CONDITIONS, for the string that the rule captures as $VALUE
    needs: re.Pattern[str] | None = None  # something that the file must have, such as an import


@cache
def rules_for(language: str) -> tuple[Rule, ...]:
    name = "javascript" if language in SCRIPTS else language
    folder = resources.files("lidar_engine.review") / "rules"
    source = "".join((folder / f"{part}.yml").read_text("utf-8") for part in ("shared", name))
    entries = yaml.load(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["rules"]
    return tuple(
        Rule(
            entry["id"],
            re.compile(entry["hint"]),
            {key: entry[key] for key in ("rule", "constraints") if key in entry},
            entry.get("when", ""),
            re.compile(entry["needs"]) if "needs" in entry else None,
        )
        for entry in entries
        if language in entry.get("grammars", [language])
    )


def rule_hits(tree: Tree, text: str, rules: list[Rule]) -> list[Hit]:
    values = Values(tree.root)
    hits: dict[tuple[str, int], Hit] = {}
    for rule in rules:
        if rule.needs is None or rule.needs.search(text):
            for node in tree.root.find_all(rule.config):
                if hit := _hit(rule, node, values):
                    hits.setdefault((hit.rule, hit.line), hit)
    # A long concatenation matches at each of its operators, and a query both where it is built and run.
    distinct = {(hit.rule, hit.also[-1:] or hit.line): hit for hit in reversed(hits.values())}
    return sorted(distinct.values(), key=lambda hit: hit.line)


def tests_in(tree: Tree) -> Iterator[tuple[str, str]]:
    """Each test's name and code."""
    return ((node["NAME"].text().strip("\"'`"), node.text()) for node in nodes_of_tests(tree))


def nodes_of_tests(tree: Tree) -> Iterator[SgNode]:
    for rule in rules_for(tree.language):
        yield from tree.root.find_all(rule.config) if rule.id == TEST else ()


def _hit(rule: Rule, node: SgNode, values: Values) -> Hit | None:
    also: tuple[int, ...] = ()
    if rule.when:
        value = node.get_match("VALUE") or node
        rest = [argument for argument in node.get_multiple_matches("FORMATTED") if argument.is_named()]
        hole = CONDITIONS[rule.when](values.formatted(value, rest) if rest else values.parts(value))
        if hole is None:
            return None
        also = (lines_of(hole.node)[0],)
    first, last = lines_of(node)
    code = squeeze(node.text()).replace("\n", "")
    return Hit(rule.id, MESSAGES[rule.id], first, last, code, also)
