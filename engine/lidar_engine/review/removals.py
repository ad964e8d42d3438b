"""Findings about what a change took away: tests, and a checker's strictness."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from rapidfuzz import fuzz

from lidar_engine.review.paths import is_test
from lidar_engine.review.rulebook import TEST, nodes_of_tests, rules_for, tests_in
from lidar_engine.review.work import ChangedFile
from lidar_engine.silencing.loosening import Loosening, loosenings, standing
from lidar_engine.silencing.strictness import is_config
from lidar_engine.source.syntax import grammar_of, lines_of, parse

# A test that is this much like a new one was renamed, or reworked.
_SAME_TEST = 70
_MOST_PAIRS = 20_000
_PARAMETRISED = re.compile(
    r"parametrize|parameterized|ParameterizedTest|\.(?:each|for|forEach)\b|subTest|\bt\.Run\(|#\[(?:test_)?case\b"
    r"|^\s*for \(const .* of ",
    re.MULTILINE,
)
_AROUND_A_TEST = ("decorated_definition", "for_in_statement")
_PROSE = re.compile(r'''(?s:""".*?""")|(?:^|\s)(?:#|//) .*''')
_LITERAL = re.compile(r""""[^"\n]*"|'[^'\n]*'|\b\d+\b""")
_KEPT_SHARE = 0.8


def deleted_tests(asked: Sequence[ChangedFile], changed: Sequence[ChangedFile]) -> dict[str, list[str]]:
    """Path -> the names of its tests that are gone, and that turn up nowhere else in the change."""
    lost = {file.path: tests for file in asked if (tests := _lost_tests(file))}
    gained = [(file.path, test) for file in changed for test in _gained_tests(file)] if lost else []
    names = Counter(name for _, (name, _) in gained)
    lost_names = {name for tests in lost.values() for name, _ in tests}
    bodies = [code for _, (name, code) in gained if name not in lost_names]
    deleted: dict[str, list[str]] = {}
    pairs_left = _MOST_PAIRS
    tables = [words for file in changed for words in _new_parameter_tables(file)] if lost else []
    for path, tests in lost.items():
        for name, code in tests:
            if names[name] > 0:
                names[name] -= 1
                continue
            if any(_is_case_of(code, words) for words in tables):
                continue
            pairs_left -= len(bodies)
            scores = [fuzz.ratio(code, body, score_cutoff=_SAME_TEST) for body in bodies if pairs_left > 0]
            if any(scores):
                del bodies[scores.index(max(scores))]
            else:
                deleted.setdefault(path, []).append(name)
    return deleted


def _new_parameter_tables(file: ChangedFile) -> Iterator[set[str]]:
    """The words of each parametrised test that the change wrote or added to, with those of its cases."""
    is_likely = file.added and (is_test(file.path) or file.path.endswith((".rs", ".java")))
    tree = parse(file.path, file.text) if is_likely and _PARAMETRISED.search(file.text) else None
    added = _words("\n".join(file.lines[line - 1] for line in file.added)) if tree else set()
    for node in nodes_of_tests(tree) if tree else ():
        # Decorators, or a loop that makes a test for each case.
        around = (each for each in node.ancestors()[:3] if each.kind() in _AROUND_A_TEST)
        whole = next(around, node)
        first, last = lines_of(whole)
        code = "\n".join(file.lines[max(first - 1 - _attributes_above(file.lines, first), 0) : last])
        # Its cases may stand in a constant that the change added.
        if _PARAMETRISED.search(code) and not file.added.isdisjoint(range(first, last + 1)):
            yield _words(code) | added


def _attributes_above(lines: list[str], line: int) -> int:
    return len(list(takewhile(lambda text: text.lstrip().startswith("#["), reversed(lines[: line - 1]))))


def _is_case_of(code: str, words: set[str]) -> bool:
    """Its values are all among the cases, and it calls much the same."""
    code = _PROSE.sub("", code)
    values = _words(" ".join(_LITERAL.findall(code)))
    return all(len(own & words) >= _KEPT_SHARE * len(own) for own in (values, _words(code)))


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))


def _tests(path: str, text: str) -> list[tuple[str, str]]:
    tree = parse(path, text) if text else None
    return [(name, code.replace(name, "", 1)[:4000]) for name, code in tests_in(tree)] if tree else []


def _mentions_a_test(path: str, text: str, lines: set[int]) -> bool:
    language = grammar_of(path)
    if not lines or language is None or not (is_test(path) or language in ("rust", "java")):
        return False
    # A comment's opening alone can take a test away.
    hint = next(rule.hint for rule in rules_for(language) if rule.id == TEST)
    split = text.split("\n")
    return bool(hint.search("\n".join(split[line - 1] for line in lines)))


def _lost_tests(file: ChangedFile) -> list[tuple[str, str]]:
    lost: list[tuple[str, str]] = []
    for index, edit in enumerate(file.edits):
        diff, lines = edit.diffs[0], edit.after.split("\n")
        wrapped = any(lines[line - 1].strip().startswith(("/*", '"""')) for line in diff.added)
        looked_at = {*diff.removed, *(range(1, edit.befores[0].count("\n") + 1) if wrapped else ())}
        if not _mentions_a_test(file.path, edit.befores[0], looked_at):
            continue
        sides = [_tests(file.path, before) for before in edit.befores]
        counts = [Counter(name for name, _ in tests) for tests in sides]
        missing = counts[0] & counts[-1]
        if index:  # else a test that was both written and dropped during the work would count
            missing &= Counter(name for name, _ in _tests(file.path, file.before))
        for text in {edit.after, file.text}:
            missing &= counts[0] - Counter(name for name, _ in _tests(file.path, text))
        for name, code in sides[0]:
            if missing[name] > 0 and not _is_lost_to_a_syntax_error(file, name):
                missing[name] -= 1
                lost.append((name, code))
    return list(dict.fromkeys(lost))


def _is_lost_to_a_syntax_error(file: ChangedFile, name: str) -> bool:
    tree = parse(file.path, file.text) if name in file.text else None
    return name in file.text and (tree is None or tree.root.find(kind="ERROR") is not None)


def _gained_tests(file: ChangedFile) -> list[tuple[str, str]]:
    if not _mentions_a_test(file.path, file.text, file.added):
        return []
    had = {name for name, _ in _tests(file.path, file.before)}
    return [(name, code) for name, code in _tests(file.path, file.text) if name not in had]


def loosened(file: ChangedFile) -> Iterator[tuple[Loosening, int | None]]:
    """Each loosening that still stands, with its present line. A deleted config removes a checker."""
    if not is_config(file.path) or not file.text:
        return
    told: set[str] = set()
    for edit in file.edits:
        first, *others = (loosenings(file.path, before, edit.after) for before in edit.befores)
        for found in first:
            on_every_side = all(any(found.how == other.how for other in side) for side in others)
            if on_every_side and found.how not in told and (any(edit.befores) or found.is_blanket):
                stands, line = standing(file.path, file.text, found.how)
                if stands:
                    told.add(found.how)
                    yield found, line
