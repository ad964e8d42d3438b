"""The `message` of an answer. Nothing in it changes by itself, so a model's prefix cache keeps hitting."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from lidar_engine.checking.trust import Condition, State, has_checker
from lidar_engine.core.masking import mask
from lidar_engine.core.notices import FilesUnchecked
from lidar_engine.core.text import one_line, plural, some_of
from lidar_engine.delta.session import News
from lidar_engine.delta.telling import Told
from lidar_engine.delta.tracks import Origin, Tracked, by_file
from lidar_engine.report.notices import describe

NO_CHECKER = "No checker was found, so nothing is checked; `lidar-harness doctor` says why."
REVIEW_DUE = "A review is due: call harness_review."
# An answer gives the cause for so many checkers that failed, and for so many that stopped early.
MOST_EXPLAINED = 2

_MESSAGE_LIMIT = 1800
_SENTENCE_LIMIT = 400
_NAMED_WHILE_WAITING = 2
_WHY_JOINING: dict[Origin, str] = {
    "elsewhere": "{count} came with commits made elsewhere and join the baseline.",
    "surfaced": "{count} were hidden when the baseline was taken and join it.",
    "start": "There was no baseline; {count} older ones now form it.",
    "uncertain": "{count} in unchanged files may be your own doing; they join the baseline.",
}


def join(sentences: Iterable[str]) -> str:
    """Joins sentences. A long one is cut short, so that it can't crowd out the names of failed checkers."""
    shortened = []
    for sentence in sentences:
        if sentence:
            shortened.append(one_line(sentence, _SENTENCE_LIMIT))
    return one_line(" ".join(shortened), _MESSAGE_LIMIT)


def counts(new: int, news: News, still_open: int) -> str:
    parts = [f"{new} new", f"{news.fixed} fixed"]
    if news.silenced:
        parts.append(f"{news.silenced} silenced (not fixed)")
    if news.moved_away:
        parts.append(f"{news.moved_away} gone with a git move")
    if still_open:
        parts.append(f"{still_open} still open")
    return ", ".join(parts) + "."


def in_state(conditions: Iterable[Condition], *states: State) -> list[Condition]:
    return [condition for condition in conditions if condition.state in states]


def names_of(conditions: Iterable[Condition]) -> list[str]:
    return [condition.name for condition in conditions]


def trouble(
    conditions: Sequence[Condition],
    meaning: str = "this answer may miss the latest edits",
    *,
    known_failures: Collection[str] = (),
) -> list[str]:
    """Names each checker that the answer can't fully speak for.

    `known_failures` are the checkers whose cause of failure the reader has heard already.
    """
    if not has_checker(conditions):
        return [NO_CHECKER]
    sentences = []
    if running := in_state(conditions, "running"):
        names = some_of(list(map(_name_with_reason, running)), 8)
        sentences.append(f"Still checking: {names}; {meaning}.")
    if waiting := in_state(conditions, "waiting"):
        sentences.append(f"Yet to run, once nothing else is open: {some_of(names_of(waiting))}.")

    failed_anew = []
    failed_as_before = []
    for condition in in_state(conditions, "failed"):
        if condition.name in known_failures:
            failed_as_before.append(condition.name)
        else:
            failed_anew.append(condition)
    sentences += _with_causes(failed_anew, "failed")
    if failed_as_before:
        sentences.append(f"{some_of(failed_as_before, 8)} failed as before; `lidar-harness status` says why.")
    return sentences + _with_causes(in_state(conditions, "partial"), "stopped early")


def still_checking(conditions: Sequence[Condition]) -> str:
    """The short form, for a hook after an edit, which may have to say it many times."""
    return f"Still checking: {some_of(names_of(conditions), _NAMED_WHILE_WAITING)}."


def withdrawn(errors: Sequence[Tracked]) -> str:
    if not errors:
        return ""
    places = []
    for error in errors:
        found = error.diagnostic
        places.append(f"{found.file[-50:]}:{found.line} {found.code}")
    count = plural(len(errors), "early error")
    return f"{count} withdrawn, as the full check disagrees: {some_of(places, 3)}."


def unconfirmed(checkers: Sequence[str]) -> str:
    return f"A cold run has yet to confirm {some_of(checkers)}; ask again before you finish."


def unchecked(paths: Sequence[str]) -> str:
    if not paths:
        return ""
    return describe(FilesUnchecked(tuple(paths)))


def explain(told: Told) -> list[str]:
    """Says where the new errors come from, when that is not simply an edit to their own file."""
    sentences = [_edits_elsewhere(told.errors)]
    if told.flood == "environment":
        sentences.append("Only the environment changed, so this flood joins the baseline.")
    elif told.flood == "edit":
        sentences.append("This flood follows source edits: it stays open until fixed or harness_reset.")
    joining = Counter(error.origin for error in told.errors if error.standing == "joining")
    for origin, sentence in _WHY_JOINING.items():
        if joining[origin]:
            sentences.append(sentence.format(count=joining[origin]))
    return sentences


def _name_with_reason(condition: Condition) -> str:
    if condition.message:
        return f"{condition.name} ({condition.message})"
    return condition.name


def _with_causes(conditions: Sequence[Condition], verb: str) -> list[str]:
    sentences = []
    for condition in conditions[:MOST_EXPLAINED]:
        sentence = f"{one_line(condition.name, 80)} {verb}"
        if cause := one_line(mask(condition.message), 320).rstrip("."):
            sentence += f": {cause}"
        sentences.append(f"{sentence}.")
    if others := conditions[MOST_EXPLAINED:]:
        sentences.append(f"Also {verb}: {some_of(names_of(others), 8)}.")
    return sentences


def _edits_elsewhere(errors: Sequence[Tracked]) -> str:
    """Names the edits that broke files other than those edited."""
    remote = []
    edited: set[str] = set()
    codes: Counter[str] = Counter()
    for error in errors:
        if error.origin == "edit" and error.cause and error.cause[0][0] != error.diagnostic.file:
            remote.append(error)
            edited.update(dict(error.cause))
            if error.diagnostic.code:
                codes[error.diagnostic.code] += 1
    if not remote:
        return ""
    summary = f"{plural(len(remote), 'error')} in {plural(len(by_file(remote)), 'file')}"
    if codes:
        most_common_first = list(dict(codes.most_common()))
        summary += f", {some_of(most_common_first, 2)}"
    return f"These came after the edit to {some_of(sorted(edited), 3)}: {summary}."
