"""Which lines of a failed command's output are new, where the output has no findings that we can read.

Such a failure is one diagnostic. Its `output` has the command on the first line, and then what it printed.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import one_line, plural

_TEMPORARY_PATH = re.compile(r"(?<![\w.])(?:/var)?/(?:tmp|folders)/\S++")
_HASH = re.compile(r"\b(?=[a-f]{0,63}\d)[0-9a-f]{7,64}\b")
# A number with its unit, unless it is part of a name such as `menu2` or `E501`.
_NUMBER = re.compile(
    r"(?<![^\W\d_])(?<!\d)\d[\d.,:TZ]*+(?: ?(?:[mµun]?s|secs?|seconds?|min|m|h|[kKMG]?i?B))?(?!\w)"
)
_NUMBERS = re.compile(r"0(?: ?0)++")
_COUNTED_NOUN = re.compile(r"(0 (?:\w++ )?\w+?)s\b")
_PATH = re.compile(r"(?<![\w@./-])(?=[\w@-]*+[./])[\w@./-]*+(?<=\w)")
_FILE_NAME = re.compile(r"\w\.[A-Za-z]{1,6}\b")
COMPLAINT = re.compile(
    r"error|fail|broken|invalid|cannot|can't|not |missing|unused|violat|must|should|expected|[✖✗×❌]", re.I
)
# What a runner adds to the words of the command that failed.
_RUNNERS_WORDS = re.compile(
    r"g?make(?:\[\d+\])?: |npm (?:error|ERR!)|\s*ELIFECYCLE|error: (?:Recipe|script) "
    r"|> \S|\$ \S|index \w+\.\.|\[(?:STARTED|COMPLETED|SKIPPED|FAILED)\] "
    r"|\s*+[\w.-]++: (?:commands\[|exit \d+ \(|FAIL code|OK \(|skip building|freeze>|[\w.-]++(?:==| @ ))"
    r"|\s*+evaluation failed|nox > "
)
_MOST_LINES, _LONGEST_LINE, _LONGEST_MESSAGE = 8, 200, 470
_LONGEST_COMPARED = 20_000


def made_alike(line: str) -> str:
    """A line without what differs from run to run: times, counts, hashes and temporary paths."""
    line = _TEMPORARY_PATH.sub("TMP", " ".join(line[:_LONGEST_COMPARED].split()))
    line = _NUMBERS.sub("0", _NUMBER.sub("0", _HASH.sub("0", line)))
    return _COUNTED_NOUN.sub(r"\1", line)


def lines_of(failure: Diagnostic) -> list[str]:
    return failure.output.split("\n")[1:]


def with_lines(failure: Diagnostic, lines: Sequence[str], usual: Collection[str] = ()) -> Diagnostic:
    """The failure with this output. Its message passes over the `usual` lines, which are made alike."""
    command = failure.output.partition("\n")[0]
    unusual = [line for line in lines if made_alike(line) not in usual] if usual else lines
    message = f"`{one_line(mask(command), 80)}` fails: {summary(unusual or lines)}"
    return replace(failure, message=message, output="\n".join([command, *lines]))


def said_anew(
    failure: Diagnostic, known: Sequence[Diagnostic], has_new_findings: bool, is_gone: Callable[[str], bool]
) -> Diagnostic | None:
    """The failure with only the lines that the `known` ones lack, or None if there is no such line.

    It is suppressed if the findings that were read beside it explain it.
    """
    lines = unseen(lines_of(failure), (line for each in known for line in lines_of(each)), is_gone)
    if known and not lines:
        return None
    is_explained = failure.is_suppressed and (has_new_findings or not known)
    return replace(with_lines(failure, lines) if known else failure, is_suppressed=is_explained)


def unseen(lines: Sequence[str], earlier: Iterable[str], is_gone: Callable[[str], bool]) -> list[str]:
    """The lines that `earlier` lacks. A line about a file that `is_gone` may be about its successor now."""
    left = Counter(map(made_alike, earlier := list(earlier)))
    lines = _without(lines, left, made_alike)
    if not lines:
        return []
    moved = Counter[str]()
    for line in earlier:
        if left[alike := made_alike(line)] > 0 and any(map(is_gone, _PATH.findall(line))):
            left[alike] -= 1
            moved[_without_paths(line)] += 1
    return _without(lines, moved, _without_paths) if moved else lines


def _without(lines: Sequence[str], counts: Counter[str], key: Callable[[str], str]) -> list[str]:
    """The lines that are left once each of `counts` has taken one. It uses `counts` up."""
    kept = []
    for line in lines:
        if counts[alike := key(line)] > 0:
            counts[alike] -= 1
        else:
            kept.append(line)
    return kept


def _without_paths(line: str) -> str:
    return _PATH.sub("PATH", made_alike(line))


def summary(lines: Sequence[str]) -> str:
    """The few lines that tell the most, in their order."""
    lines = [line for line in lines if not _RUNNERS_WORDS.match(line)] or lines
    chosen = range(len(lines))[-_MOST_LINES:]
    if len(lines) > _MOST_LINES:
        telling = [at for at, line in enumerate(lines) if COMPLAINT.search(line) or _FILE_NAME.search(line)]
        # A complaint often goes on in the next line.
        with_next = sorted({at + step for at in telling[:_MOST_LINES] for step in (0, 1)} - {len(lines)})
        shown = with_next if len(with_next) <= _MOST_LINES else telling[:_MOST_LINES]
    else:
        shown = []
    shown = shown or list(chosen)
    text = " | ".join(one_line(mask(lines[at][:_LONGEST_COMPARED]), _LONGEST_LINE) for at in shown)
    left_out = f" (and {plural(len(lines) - len(shown), 'more line')})" if len(shown) < len(lines) else ""
    return one_line(text, _LONGEST_MESSAGE) + left_out
