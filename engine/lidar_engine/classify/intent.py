"""Splits a message into sentences, and calls it simple only if none of them may ask for work."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal

from lidar_engine.classify import chinese, english
from lidar_engine.classify.words import Kind

# Beyond these a message is not read: that bounds the time, and few mere questions are so long.
_MAX_CHARACTERS = 20_000
_MAX_UNFENCED = 1500
_MAX_PROSE = 500
_MAX_CLAUSES = 20

_TRACES = (
    "Traceback (most recent",
    "\n    at ",
    "\n  at ",
    "\tat ",
    "panicked at",
    "\ngoroutine ",
    ": error",
    "- error TS",
    "error[E",
    "npm ERR!",
    "\nFAILED ",
)
# Names and quotations are what a sentence is about, never what it asks.
_QUOTED = re.compile(
    r'`[^`\n]*`|"[^"\n]*"|“[^“”\n]*”|「[^「」\n]*」|https?://[!-~]+|\b[a-z_][a-z0-9_.]{0,99}+\(\)'
)
_CODE_LINE = re.compile(
    r"(?:\t|  ).*[^.?\s]|.*[{};]|(?>.*? = ).*[^.?]|(?:def|class) \w.*:|(?:from \S+ )?import \S+"
)
_SENTENCE = re.compile(r"((?:[^.!?。\n]|\.(?=\w))+)([.!?。\n]*)")
_DECORATION = re.compile(r"[^\w ,;:()'/.—–-]+|\b(?:e\.g|i\.e|etc)\.")
_PAUSE = re.compile(r"[,;:()!?。\n]|\. | and | or ")


def classify(message: str) -> Literal["simple", "complex"]:
    """A question, an explanation or a greeting is simple. All else is complex, also when unsure."""
    prose = _prose(message)
    if prose is None:
        return "complex"
    seen: set[Kind] = set()
    for kind in _kinds(prose):
        if kind == "work":
            return "complex"
        seen.add(kind)
    # A bare "ok" or a statement may well approve a plan or report a fault.
    return "simple" if "ask" in seen or seen == {"social"} else "complex"


def _prose(message: str) -> str | None:
    """The writer's own words, in one spelling. None for a stack trace, or if there are too many."""
    if len(message) > _MAX_CHARACTERS or any(trace in message for trace in _TRACES):
        return None
    pieces = message.split("```", 8)
    text = "\n".join(pieces[::2])
    if len(text) > _MAX_UNFENCED:
        return None
    first, *lines = text.strip().split("\n")
    text = "\n".join([first, *(line for line in lines if not _CODE_LINE.fullmatch(line.rstrip()))])
    if len(text) > _MAX_PROSE:
        return None
    text = _QUOTED.sub("x", unicodedata.normalize("NFKC", text).lower().replace("’", "'"))
    return None if len(text) > _MAX_PROSE or len(_PAUSE.findall(text)) > _MAX_CLAUSES else text


def _kinds(prose: str) -> Iterator[Kind]:
    for words, ending in _SENTENCE.findall(prose.replace(" vs. ", " vs ")):
        sentence = " ".join(_DECORATION.sub(" ", words).split())
        if chinese.is_chinese(sentence):
            yield from chinese.kinds(sentence)
        else:
            yield from english.kinds(sentence, "?" in ending)
