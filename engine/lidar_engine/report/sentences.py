"""The `message` of an answer. Nothing in it changes by itself, so a model's prefix cache keeps hitting."""

from collections import Counter
from collections.abc import Iterable, Sequence

from lidar_engine.checking.trust import Condition, has_checker
from lidar_engine.core.masking import mask
from lidar_engine.core.notices import FilesUnchecked
from lidar_engine.core.text import one_line, plural, some_of
from lidar_engine.delta.session import News, Tracked
from lidar_engine.delta.telling import Told
from lidar_engine.report.notices import describe

NO_CHECKER = "No checker was found, so nothing is checked; `lidar-harness doctor` says why."
REVIEW_DUE = "A review is due: call harness_review."
_MESSAGE_LIMIT, _SENTENCE_LIMIT = 1800, 400
_EXPLAINED = 2
_NAMED_WHILE_WAITING = 2


def join(sentences: Iterable[str]) -> str:
    """One long sentence is cut short, so that it can't crowd out the names of failed checkers."""
    return one_line(" ".join(one_line(each, _SENTENCE_LIMIT) for each in sentences if each), _MESSAGE_LIMIT)


def counts(new: int, news: News, still_open: int) -> str:
    parts = [f"{new} new", f"{news.fixed} fixed"]
    if news.silenced:
        parts.append(f"{news.silenced} silenced (not fixed)")
    if news.moved_away:
        parts.append(f"{news.moved_away} gone with a git move")
    if still_open:
        parts.append(f"{still_open} still open")
    return ", ".join(parts) + "."


def trouble(
    conditions: Sequence[Condition], meaning: str = "this answer may miss the latest edits"
) -> list[str]:
    """Names each checker that the answer can't fully speak for."""
    if not has_checker(conditions):
        return [NO_CHECKER]
    running = [condition for condition in conditions if condition.state == "running"]
    sentences = []
    if running:
        names = some_of([c.name + (f" ({c.message})" if c.message else "") for c in running], 8)
        sentences.append(f"Still checking: {names}; {meaning}.")
    if waiting := [condition.name for condition in conditions if condition.state == "waiting"]:
        sentences.append(f"Yet to run, once nothing else is open: {some_of(waiting)}.")
    for state, verb in (("failed", "failed"), ("partial", "stopped early")):
        affected = [condition for condition in conditions if condition.state == state]
        for condition in affected[:_EXPLAINED]:
            reason = one_line(mask(condition.message), 320).rstrip(".")
            sentences.append(f"{one_line(condition.name, 80)} {verb}{f': {reason}' if reason else ''}.")
        if len(affected) > _EXPLAINED:
            sentences.append(f"Also {verb}: {some_of([c.name for c in affected[_EXPLAINED:]], 8)}.")
    return sentences


def still_checking(conditions: Sequence[Condition]) -> str:
    """For a hook after an edit, which may have to say it many times."""
    return f"Still checking: {some_of([each.name for each in conditions], _NAMED_WHILE_WAITING)}."


def withdrawn(errors: Sequence[Tracked]) -> str:
    if not errors:
        return ""
    places = []
    for error in errors:
        found = error.diagnostic
        places.append(one_line(f"{found.file[-80:]}:{found.line} {found.code}", 110))
    return (
        f"{plural(len(errors), 'early error')} withdrawn, as the full check disagrees: {some_of(places, 3)}."
    )


def unconfirmed(checkers: Sequence[str]) -> str:
    return f"A cold run has yet to confirm {some_of(checkers)}; ask again before you finish."


def unchecked(paths: Sequence[str]) -> str:
    return describe(FilesUnchecked(tuple(paths))) if paths else ""


def explain(told: Told) -> list[str]:
    """Where the new errors come from, when that is not simply an edit to their own file."""
    origins = Counter(error.origin for error in told.errors if error.standing == "joining")
    sentences = [_cause(told.errors)]
    if told.flood == "environment":
        sentences.append("Only the environment changed, so this flood joins the baseline.")
    elif told.flood == "edit":
        sentences.append("This flood follows source edits: it stays open until fixed or harness_reset.")
    if origins["elsewhere"]:
        sentences.append(f"{origins['elsewhere']} came with commits made elsewhere and join the baseline.")
    if origins["surfaced"]:
        sentences.append(f"{origins['surfaced']} were hidden when the baseline was taken and join it.")
    if origins["start"]:
        sentences.append(f"There was no baseline; {origins['start']} older ones now form it.")
    if origins["uncertain"]:
        sentences.append(
            f"{origins['uncertain']} in unchanged files may be your own doing; they join the baseline."
        )
    return sentences


def _cause(errors: Sequence[Tracked]) -> str:
    remote = [e for e in errors if e.origin == "edit" and e.cause and e.cause[0][0] != e.diagnostic.file]
    if not remote:
        return ""
    edited = sorted({path for error in remote for path, _ in error.cause})
    files = plural(len({error.diagnostic.file for error in remote}), "file")
    codes = [code for code, _ in Counter(e.diagnostic.code for e in remote).most_common() if code]
    summary = ", ".join(
        [f"{plural(len(remote), 'error')} in {files}", *([some_of(codes, 2)] if codes else [])]
    )
    return f"These came after the edit to {some_of(edited, 3)}: {summary}."
