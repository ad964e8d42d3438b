"""Secrets in a text: the scanner's, and those that only a name or a URL gives away."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from urllib.parse import unquote

from lidar_engine.core import secret_shapes as shapes
from lidar_engine.review import scanner
from lidar_engine.review.catalogue import Hit
from lidar_engine.review.paths import holds_samples, is_settings, is_test

_ADVICE = "Read it from the environment, and replace it if it was ever real."
_KEY_BODY = re.compile(r"(?P<value>[A-Za-z0-9+/]{40,})")
# Between a header and its body: fields such as `Proc-Type: 4,ENCRYPTED`, and the quoting of a string.
_KEY_PREAMBLE = re.compile(r"[\w-]{1,60}+: [^\n\\]*|\\+[nr]?|[\s\"'`+,;#*/]")
_AWS_KEY_ID = re.compile(r"A[KS]IA[A-Z2-7]{16}(?![A-Za-z0-9])")
_NOWHERE = re.compile(
    r"localhost|127\.|0\.0\.0\.0|\[|host(?:name)?$|(?:.*\.)?example\.\w+$|.*\.(?:test|invalid|example|local)$",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"\s*(?:#|//|/?\*|--|>>>|\.\.\.|;)")
# The marks of Gitleaks and detect-secrets.
_ALLOWED = re.compile(r"gitleaks:allow|pragma: ?(?:allow|white)list[ -]secret")
_NEXT_ALLOWED = re.compile(r"pragma: ?allowlist[ -]nextline[ -]secret")
_INLINE_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{", re.MULTILINE)
_PASSPHRASE = re.compile(r"[a-z]{3,}(?:[-.][a-z]{3,}){3,}|[a-z]{20,}")
# What people type when they need some password, for a manual or a local database.
_STOCK = re.compile(
    r"(?:my|the|top|super|new|old)?[_-]?(?:p[a@][s$]{2}(?:w[o0]r?d)?|pwd|secret|user|abc|token|key)[_-]?\d?",
    re.IGNORECASE,
)


def secret_hits(path: str, text: str) -> list[Hit]:
    """At most one for a line."""
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    hits: dict[int, Hit] = {}

    def add(rule: str, what: str, line: int, value: str, last: int = 0) -> None:
        if not (_ALLOWED.search(lines[line - 1]) or (line > 1 and _NEXT_ALLOWED.search(lines[line - 2]))):
            hits.setdefault(line, Hit(rule, f"{what}. {_ADVICE}", line, last or line, value))

    for header, body in _private_keys(text):
        first, last = bisect_right(starts, header.start()), bisect_right(starts, body.start("value"))
        add("private-key", "A private key", first, body["value"], last)
    for token in scanner.tokens_in(text):
        if _is_real(token.value):
            add("secret", f"A secret ({token.kind})", token.line, token.value)
    for found in _AWS_KEY_ID.finditer(text):
        if _is_real(found[0]) and not text[found.start() - 1 : found.start()].isalnum():
            add("secret", "An AWS access key id", bisect_right(starts, found.start()), found[0])

    in_samples, in_settings = holds_samples(path), is_settings(path)
    inline_tests = _INLINE_TESTS.search(text) if path.endswith(".rs") else None
    tests_start = 0 if is_test(path) else inline_tests.start() if inline_tests else len(text)

    def is_sample(offset: int, line: int) -> bool:
        return in_samples or offset >= tests_start or bool(_COMMENT.match(lines[line - 1], 0, 200))

    for url in shapes.url_passwords(text):
        line = bisect_right(starts, url.start())
        if _is_password(unquote(url["value"]), url["user"], url["host"], is_sample(url.start(), line)):
            add("url-password", "A URL with a password in it", line, url["value"])
    for found in shapes.connection_passwords(text):
        line = bisect_right(starts, found.start("value"))
        if _is_password(found["value"], "", "", is_sample(found.start(), line)):
            add("url-password", "A connection string with a password in it", line, found["value"])
    for given in shapes.assignments(text):
        line = bisect_right(starts, given.start)
        # Tests are full of made-up tokens and headers. One that names its issuer is still the scanner's.
        is_fixture = given.start >= tests_start and given.kind == "vague"
        if not is_fixture and _is_secret(given, is_sample(given.start, line), in_settings):
            add("secret", f"A secret is written into `{given.name}`", line, given.value)
    # A fixture that a test file repeats is one thing to look at.
    return list(
        {hit.gist: hit for hit in reversed(hits.values())}.values() if is_test(path) else hits.values()
    )


def _private_keys(text: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    """A header alone is what a parser looks for; a key has a body."""
    for header in shapes.PRIVATE_KEY_HEADER.finditer(text):
        body = _KEY_BODY.search(text, header.end(), header.end() + 600)
        if body and len(set(body["value"])) > 12:
            between = text[header.end() : body.start()]
            if not _KEY_PREAMBLE.sub("", between):
                yield header, body


def _is_real(value: str) -> bool:
    """Issued tokens, less the made-up ones of manuals."""
    made_up = re.search(r"(?i)example|placeholder|redacted|x{6}|0{12}|123456789|abcdefg", value)
    return not made_up and len(set(value)) > 7


def _is_password(value: str, user: str, host: str, in_sample: bool) -> bool:
    if shapes.is_placeholder(value) or re.search(r"[{}<>\[\]()\\ ]|^[$%]|^[A-Z_]+$", value):
        return False
    if shapes.looks_random(value, 12):
        return True
    if in_sample or _STOCK.fullmatch(value) or value == user or len(value) < 4:
        return False
    return shapes.looks_like_password(value) or ("." in host and not _NOWHERE.match(host))


def _is_secret(given: shapes.Assignment, in_sample: bool, in_settings: bool) -> bool:
    value = given.value
    if not shapes.could_be_secret(value):
        return False
    if given.form == "bare" and not in_settings:
        # In code an unquoted value is a name or an expression, unless it is plainly neither.
        return value.isalnum() and shapes.looks_random(value, 24) and _is_real(value)
    if shapes.looks_random(value, 20 if in_sample or given.kind == "vague" else 12):
        return _is_real(value)
    if in_sample or given.kind == "vague" or _STOCK.fullmatch(value):
        return False
    if given.form == "bare" and value.startswith(("*", "&", "!", "$", "{")):
        return False  # YAML's aliases, anchors and tags, and the shell's variables
    if given.kind == "key":
        # A key's name also labels where it is kept, as in `secret: tls-cert-v2`.
        is_label = re.fullmatch(r"[A-Za-z]+\d*(?:[-_./:][A-Za-z]*\d{0,2})+|[A-Za-z]+\d{1,3}[A-Za-z]+", value)
        return len(value) >= 10 and not is_label and shapes.looks_like_password(value)
    if shapes.looks_like_password(value) or (_PASSPHRASE.fullmatch(value) and "pass" not in value):
        return True
    in_environment = given.form == "bare" and given.name.isupper() and "PASSWORD" in given.name
    is_word = value.isalpha() and not value.isupper() and "pass" not in value.lower()
    return in_environment and is_word and len(value) >= 10
