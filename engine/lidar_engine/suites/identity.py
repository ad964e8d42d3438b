"""Which of a run's failures an earlier run had too, in the same way; and which tests have stopped running."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace

from lidar_engine.matching.outputs import made_alike, summary, unseen
from lidar_engine.suites.model import COMMAND, Cause, Failure, SuiteRun

_KIND = re.compile(r"\b[A-Z]?[A-Za-z]{0,60}?(?:Error|Exception|Failure)\b|^panic\b")
_ASSERTION = re.compile(r"$|Error$|.*(?:Assert|FailureComparison)")
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}+|@[0-9a-f]{6,8}\b")
_VALUE = re.compile(r"""(?<![\w.])-?\d[\d.]*+|"[^"\n]{0,200}"|'[^'\n]{0,200}'""")
_ORDINAL = re.compile(r" ?#\d+|\d+")
_FAILED_COUNT = re.compile(r"\b(\d{1,9}) (?:\w++ )?fail|\bfail\w*+[:=]? ?(\d{1,9})\b", re.IGNORECASE)
_LONGEST_COMPARED = 2000


@dataclass(slots=True)
class FailureComparison:
    known: set[str] = field(default_factory=set)
    # Failures that the earlier run had for other causes, with only what is new.
    retold: dict[str, Failure] = field(default_factory=dict)
    # The ids of tests that ran there.
    skipped: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)


def compare(now: SuiteRun, then: SuiteRun, has_statement: Callable[[str, str], bool]) -> FailureComparison:
    """`has_statement` says whether a file of the present tree holds a line."""
    found, left = FailureComparison(), {name: each for name, each in then.failures.items() if name != COMMAND}

    def pair(key: Callable[[Failure], Hashable], is_same: Callable[[Failure, Failure], bool]) -> None:
        """Each earlier failure excuses at most one."""
        by_key: dict[Hashable, list[Failure]] = {}
        for old in left.values():
            by_key.setdefault(key(old), []).append(old)
        for name, failure in now.failures.items():
            candidates = [] if name in found.known else by_key.get(key(failure), [])
            same = next((old for old in candidates if is_same(failure, old)), None)
            if same is not None:
                found.known.add(name)
                candidates.remove(same)
                del left[same.id]

    def new_causes(failure: Failure, old: Failure) -> list[Cause]:
        return _new_causes(failure, old, has_statement)

    present, regrouped = now.ids, _regrouped(now, then)
    pair(lambda each: (each.id, _texts(each)), lambda failure, old: not new_causes(failure, old))
    # A file that moved, or a row that was added above it, changes a test's id and nothing else.
    pair(
        lambda each: (_bare_title(each.title), _texts(each)),
        lambda new, old: (old.id not in present or _family(old.id) in regrouped) and not new_causes(new, old),
    )
    pair(lambda each: each.id, lambda failure, old: not new_causes(failure, old))
    # A moved test's message may name its file, or have another wrong value too.
    pair(
        lambda each: each.title.rpartition("::")[2],
        lambda new, old: old.id not in present and old.file != new.file and not new_causes(new, old),
    )
    for name in (now.failures.keys() & left.keys()) - found.known:
        found.retold[name] = replace(
            now.failures[name], causes=tuple(new_causes(now.failures[name], left[name]))
        )

    if then.status == 0 and now.status:
        found.known.clear()  # the command passed over them then, and fails for them now
    if COMMAND in now.failures and COMMAND in then.failures:
        _compare_output(now.failures[COMMAND], then.failures[COMMAND], found)
    ran = (then.passed | then.failures.keys()) - then.uncounted - {COMMAND}
    ran -= {name for name, failure in then.failures.items() if failure.is_load or name not in left}
    found.skipped = sorted((ran & now.skipped) - _renumbered_skips(now, then, regrouped))
    found.gone = _without_successors(ran - present, present - then.ids)
    return found


def _texts(failure: Failure) -> tuple[str, ...]:
    return tuple(_ADDRESS.sub("", cause.text[:_LONGEST_COMPARED]) for cause in failure.causes)


def _new_causes(failure: Failure, old: Failure, has_statement: Callable[[str, str], bool]) -> list[Cause]:
    left, new = list(old.causes), []
    for cause in failure.causes:
        # A statement that was reworded, as by a formatter or a rename, may still be the same one.
        places = [
            each
            for each in left
            if each.statement == cause.statement or not has_statement(failure.file, each.statement)
        ]
        alike = [each for each in places if each.text == cause.text] or [
            each for each in places if _is_same_fault(cause.text, each.text)
        ]
        if alike:
            left.remove(alike[0])
        else:
            new.append(cause)
    return new


def _is_same_fault(text: str, old: str) -> bool:
    """An assertion may get another wrong value, but what it wants stays. So one end of its values does."""
    text, old = (_ADDRESS.sub("", each[:_LONGEST_COMPARED]) for each in (text, old))
    kind, old_kind = ("".join(_KIND.findall(each.partition("\n")[0][:200])[:1]) for each in (text, old))
    if not (_ASSERTION.match(kind) and _ASSERTION.match(old_kind)):
        return made_alike(text.partition("\n")[0]) == made_alike(old.partition("\n")[0])
    values, old_values = _values(text), _values(old)
    return (
        len(values) < 2 or len(old_values) < 2 or values[0] == old_values[0] or values[-1] == old_values[-1]
    )


def _values(text: str) -> list[str]:
    """Of the first lines that have any: later ones explain them."""
    values: list[str] = []
    for line in text.split("\n"):
        values += _VALUE.findall(line)
        if len(values) > 1:
            break
    return values


def _compare_output(failure: Failure, old: Failure, found: FailureComparison) -> None:
    lines = unseen(failure.output, old.output, lambda _: False)
    if not lines and _failed_count(failure.output) > _failed_count(old.output):
        lines = [line for line in failure.output if _FAILED_COUNT.search(line[:_LONGEST_COMPARED])]
    if lines:
        found.retold[COMMAND] = replace(failure, causes=(Cause(summary(lines), failure.line),))
    else:
        found.known.add(COMMAND)


def _failed_count(output: Collection[str]) -> int:
    counts = (found for line in output for found in _FAILED_COUNT.findall(line[:_LONGEST_COMPARED]))
    return sum(int(before or after) for before, after in counts)


def _family(name: str) -> str:
    """The same for the rows of one table."""
    return _ORDINAL.sub("", name)


def _bare_title(title: str) -> str:
    """Without a row's number, and without the module or class that it may have been moved from."""
    return _family(title.rpartition("::")[2].rpartition(".rs ")[2])


def _regrouped(now: SuiteRun, then: SuiteRun) -> set[str]:
    """The tables that have gained or lost a row."""
    return {_family(name) for name in now.ids ^ then.ids}


def _renumbered_skips(now: SuiteRun, then: SuiteRun, regrouped: set[str]) -> set[str]:
    before, after = Counter(map(_family, then.skipped)), Counter(map(_family, now.skipped))
    return {
        name
        for name in now.skipped
        if _family(name) in regrouped and after[_family(name)] <= before[_family(name)]
    }


def _without_successors(gone: Collection[str], new: Collection[str]) -> list[str]:
    """A test that has only moved, or has another number, still runs."""
    successors, left = Counter(_bare_title(name.partition(" ")[2]) for name in new), []
    for name in sorted(gone):
        title = _bare_title(name.partition(" ")[2])
        successors[title] -= 1
        if successors[title] < 0:
            left.append(name)
    return left
