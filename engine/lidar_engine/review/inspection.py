"""All that the rules find in one text of a file, and which of that is new."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from lidar_engine.review.catalogue import RULES, SECRET_RULES, Hit
from lidar_engine.review.notes import Notes
from lidar_engine.review.paths import is_generated, is_test
from lidar_engine.review.rulebook import rule_hits, rules_for
from lidar_engine.review.secrets import secret_hits
from lidar_engine.review.work import ChangedFile
from lidar_engine.silencing import suppressions
from lidar_engine.source.lines import squeeze
from lidar_engine.source.syntax import MAX_PARSED_CHARACTERS, grammar_of, parse

# A rule's hint is looked for this many lines around a change.
_CONTEXT = 12
_MARKER = re.compile(
    r"^(?:(?P<start><{7}(?: .*)?)|(?P<middle>={7})|>{7} .*|(?P<fence> *```.*))$", re.MULTILINE
)
_CONFLICT = "An unresolved merge conflict."

NewHit = tuple[ChangedFile, Hit]


class Inspector:
    def __init__(self, rules: Collection[str], notes: Notes) -> None:
        self._rules, self._notes = frozenset(rules), notes

    def new_hits(self, asked: Sequence[ChangedFile], changed: Sequence[ChangedFile]) -> list[NewHit]:
        """Hits on changed lines of `asked`, less those that were only edited, or moved out of `changed`."""
        found = [(file, hit) for file in asked for hit in self._on_changed_lines(file)]
        rules = frozenset(hit.rule for _, hit in found)
        # Each hit that the change touched or removed excuses one that it leaves.
        old: dict[tuple[object, ...], list[tuple[str, Hit]]] = defaultdict(list)
        for file in changed if found else ():
            for hit, signs in _old_hits(file, rules):
                for sign in signs:
                    old[sign].append((file.path, hit))
        signed = [(file, hit, _signs(file, hit, file.lines, is_old=False)) for file, hit in found]
        used: set[tuple[str, Hit]] = set()
        for strength in range(4):
            unexcused = []
            for file, hit, signs in signed:
                twins = old.get(signs[strength], [])
                while twins and twins[-1] in used:
                    twins.pop()
                if twins:
                    used.add(twins.pop())
                else:
                    unexcused.append((file, hit, signs))
            signed = unexcused
        return [(file, hit) for file, hit, _ in signed]

    def _on_changed_lines(self, file: ChangedFile) -> Iterator[Hit]:
        if not file.text or not (file.added or file.gaps):
            return
        if grammar_of(file.path) and is_generated(file.path, file.text):
            self._notes.skip(file.path, "Generated or vendored, so checked for secrets and conflicts only")
        elif grammar_of(file.path) and len(file.text) > MAX_PARSED_CHARACTERS:
            why = "Too large to parse, so checked for secrets and conflicts only"
            self._notes.skip(file.path, why, is_gap=True)
        rules = self._rules if file.added else self._rules - SECRET_RULES
        for hit in _hits(file.path, file.text, _near(file.lines, file.added | file.gaps), rules):
            span = range(hit.line, hit.last + 1)
            was_emptied = RULES[hit.rule] != "security" and not file.gaps.isdisjoint(span[1:])
            if was_emptied or not file.added.isdisjoint((*span, *hit.also)):
                is_sample = hit.gist.startswith("fence ") and int(hit.gist[6:]) in file.added
                if not (hit.rule == "conflict-marker" and is_sample):
                    yield hit


def _old_hits(file: ChangedFile, rules: frozenset[str]) -> Iterator[tuple[Hit, list[tuple[object, ...]]]]:
    if not file.before:
        return
    diff, lines = file.diff, file.before.split("\n")
    touched = diff.removed | diff.old_gaps
    for hit in _hits(file.path, file.before, _near(lines, touched), rules) if touched else ():
        span = range(hit.line, hit.last + 1)
        if not diff.removed.isdisjoint((*span, *hit.also)) or not diff.old_gaps.isdisjoint(span[1:]):
            yield hit, _signs(file, hit, lines, is_old=True)


def _signs(file: ChangedFile, hit: Hit, lines: list[str], *, is_old: bool) -> list[tuple[object, ...]]:
    """What a hit shares with its earlier self, surest first: its line, its hunk, or its neighbours."""
    diff = file.diff
    line = diff.forward(hit.line) if is_old else hit.line
    hunk = diff.old_hunk(hit.line) if is_old else diff.new_hunk(hit.line)
    above = next(filter(None, map(squeeze, reversed(lines[max(0, hit.line - 4) : hit.line - 1]))), "")
    below = next(filter(None, map(squeeze, lines[hit.last : hit.last + 3])), "")
    # A brace is everyone's neighbour; a secret needs none to be known again.
    whole = hit.rule in SECRET_RULES
    own = "" if whole else squeeze(lines[hit.line - 1])
    return [
        ("line", hit.rule, file.path, line, hit.gist if whole or hit.rule == "suppression" else ""),
        ("hunk", hit.rule, file.path, hunk, hit.gist),
        ("above", hit.rule, hit.gist, own, "" if whole else above if len(above) > 3 else is_old),
        ("below", hit.rule, hit.gist, own, below if len(below) > 3 else is_old),
    ]


def _near(lines: list[str], changed: Collection[int]) -> str:
    if len(changed) > len(lines) // 2:
        return "\n".join(lines)
    kept: list[str] = []
    position = 0
    for line in sorted(changed):
        kept += lines[max(position, line - 1 - _CONTEXT) : line + _CONTEXT]
        position = line + _CONTEXT
    return "\n".join(kept)


def _hits(path: str, text: str, near: str, rules: frozenset[str]) -> list[Hit]:
    hits = _conflicts(path, text) if "<<<<<<<" in near or ">>>>>>>" in near else []
    if not rules.isdisjoint(SECRET_RULES):
        hits += secret_hits(path, text)
    language = grammar_of(path)
    if language and not is_generated(path, text):
        # A test's input is its own, and it may well need a server with a self-made certificate.
        wanted = {rule for rule in rules if RULES[rule] != "security" or not is_test(path)}
        listed = enumerate(rules_for(language))
        hinted = tuple(index for index, rule in listed if rule.id in wanted and rule.hint.search(near))
        suppresses = "suppression" in rules and bool(suppressions.HINT.search(near))
        if hinted or suppresses:
            hits += _code_hits(path, text, hinted, suppresses)
    return [hit for hit in hits if hit.rule in rules]


@lru_cache(maxsize=64)
def _code_hits(path: str, text: str, hinted: tuple[int, ...], suppresses: bool) -> list[Hit]:
    tree = parse(path, text)
    if tree is None:
        return []
    hits = rule_hits(tree, text, [rules_for(tree.language)[index] for index in hinted])
    for found in suppressions.suppressions_in(tree, text) if suppresses else ():
        # In a test, it asserts that the types refuse a call.
        if not (found.how == "@ts-expect-error" and is_test(path)):
            message = f"A new `{found.how}` keeps a checker from looking here. Fix the cause instead."
            gist = " ".join((found.how, *found.codes))
            hits.append(Hit("suppression", message, found.line, found.line, gist, is_minor=bool(found.codes)))
    return hits


def _conflicts(path: str, text: str) -> list[Hit]:
    """One for each conflict, also for one whose first or last marker is all that is left."""
    hits: list[Hit] = []
    line, counted_to, fence, is_open = 1, 0, 0, False
    for marker in _MARKER.finditer(text):
        line, counted_to = line + text.count("\n", counted_to, marker.start()), marker.start()
        if marker["fence"]:
            fence = line if not fence and path.endswith((".md", ".mdx")) else 0
        elif marker["middle"]:
            continue  # alone, it underlines a heading
        elif marker["start"] or not is_open:
            # Inside a code block that is itself new, it is a manual's example.
            hits.append(
                Hit("conflict-marker", _CONFLICT, line, line, f"fence {fence}" if fence else marker[0])
            )
            is_open = bool(marker["start"])
        else:
            is_open = False
    return hits
