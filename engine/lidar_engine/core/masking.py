"""Hides secrets in text that is about to be shown, stored or logged. It is quick to import and to run."""

import re
from collections.abc import Iterator
from functools import lru_cache

from lidar_engine.core import secret_shapes as shapes
from lidar_engine.core.given_secrets import given_secrets

MASK = "[masked]"

_LONG_RUN = re.compile(r"[A-Za-z0-9_+/=-]{20,}")
_KEY_BODY = re.compile(r"(?:[\w+/=\s]|\\+[nr]){16,}")
_QUOTES = ("'", '"', "`")
_CUT = ("...", "…")
_CUT_BEFORE_TEXT = re.compile(r"(?:\.\.\.|…)(?=[^\s.])")
# This much of a generated secret is recognised wherever in it the piece comes from.
_PIECE = 8

Span = tuple[int, int]


def mask(text: str, source_line: str = "") -> str:
    """`text` without its secrets, and without those that `source_line` holds, even cut short."""
    spans = list(_secret_spans(text))
    for secret in (*given_secrets(), *(_secrets_of(source_line) if source_line else ())):
        spans += _echoes(secret, text)
    return _without(text, spans)


def _without(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    parts: list[str] = []
    shown_to = 0
    for start, end in sorted(spans):
        if start > shown_to or not parts:
            parts += [text[shown_to:start], MASK]
        shown_to = max(shown_to, end)
    return "".join(parts) + text[shown_to:]


@lru_cache(maxsize=64)
def _secrets_of(line: str) -> tuple[str, ...]:
    return tuple({line[start:end] for start, end in _secret_spans(line)})


def _secret_spans(text: str) -> Iterator[Span]:
    for named in shapes.assignments(text):
        if _is_secret(named, text):
            yield named.start, named.start + len(named.value)
    for url in (*shapes.url_passwords(text), *shapes.connection_passwords(text)):
        if not shapes.is_placeholder(url["value"]):
            yield url.span("value")
    if "PRIVATE KEY" in text:
        for header in shapes.PRIVATE_KEY_HEADER.finditer(text):
            if body := _KEY_BODY.match(text, header.end()):
                yield body.span()
    if runs := list(_LONG_RUN.finditer(text)):
        yield from (found.span() for found in shapes.ISSUED.finditer(text) if not _is_words(found[0]))
        yield from (run.span() for run in runs if _is_loose_token(run))


def _is_secret(given: shapes.Assignment, text: str) -> bool:
    """More eager than the review: a needless mask costs less than a needless alarm."""
    value = given.value
    if value == MASK or not shapes.could_be_secret(value):
        return False
    if shapes.looks_random(value.rstrip(",)}"), 12):
        return True
    if given.kind == "vague":
        return False
    if given.form == "bare":
        in_code = re.search(r"[(\[<]|[,)}]$|^[A-Za-z_]\w*\.", value)
        setting = given.name.isupper() and text[given.start - 1] == "=" and given.kind == "password"
        return not in_code and (setting or shapes.looks_like_password(value))
    names_itself = value.lower().replace("-", "_") in given.name.lower() or shapes.kind_of_name(value)
    is_worded_secret = given.kind == "password" and given.form == "quoted" and not names_itself
    return is_worded_secret or shapes.looks_like_password(value)


def _is_words(token: str) -> bool:
    return token.startswith("sk-") and not shapes.looks_random(token)


def _is_loose_token(run: re.Match[str]) -> bool:
    """A generated value with no name beside it. Hashes in paths, and commit ids, are none."""
    value, text = run[0], run.string
    before, after = text[max(0, run.start() - 1) : run.start()], text[run.end() : run.end() + 3]
    mixed_case = value != value.lower() and value != value.upper()
    if before in _QUOTES and after.startswith((*_QUOTES, *_CUT, "\\")):
        plain = mixed_case or (len(value) >= 32 and value.isalnum())
        return plain and not value.startswith("/") and shapes.looks_random(value)
    in_path = before == "." or value.startswith("/") or re.match(r"\.\w", after)
    if "/" in value and len(value) < 40:
        return False
    return mixed_case and not in_path and shapes.looks_random(value, 24)


def _echoes(secret: str, text: str) -> Iterator[Span]:
    start = text.find(secret[:3])
    while start >= 0:
        end = start
        while end < len(text) and end - start < len(secret) and text[end] == secret[end - start]:
            end += 1
        if end - start == len(secret) or text.startswith(_CUT, end):
            yield start, end
        start = text.find(secret[:3], end)
    # What is left of it after a cut in its middle.
    for cut in _CUT_BEFORE_TEXT.finditer(text) if secret[-3:] in text else ():
        sizes = range(min(len(secret), 512), 2, -1)
        if size := next((size for size in sizes if text.startswith(secret[-size:], cut.end())), 0):
            yield cut.end(), cut.end() + size
    for piece in _pieces_of(secret):
        if piece in text:
            yield from (found.span() for found in re.finditer(re.escape(piece), text))


@lru_cache(maxsize=256)
def _pieces_of(secret: str) -> tuple[str, ...]:
    if not (shapes.looks_random(secret, 12) or shapes.looks_like_password(secret)):
        return ()
    pieces = (secret[offset : offset + _PIECE] for offset in range(min(len(secret), 512) - _PIECE + 1))
    # A piece that is a plain word may be the name of the variable.
    return tuple(each for each in pieces if not (each.isalpha() and each[1:].islower() and len(secret) < 24))
