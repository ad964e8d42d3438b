"""Reading source files, and showing untrusted text."""

import codecs
import os
import re
import stat
from collections.abc import Sequence

MAX_SOURCE_BYTES = 16 * 1024 * 1024

_ESCAPES = re.compile(r"\x1b(?:\(B|\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """Text as editors save it: any byte-order mark, any line end. Lines end in a bare newline."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if utf16 else "utf-8-sig", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_source(path: str | os.PathLike[str]) -> str | None:
    """None if there is no such file; "" if it is unreadable or too large to be source."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_SOURCE_BYTES:
        return ""
    try:
        with open(path, "rb") as file:
            return decode(file.read())
    except OSError:
        return ""


def strip_escapes(text: str) -> str:
    """Without terminal colours and links."""
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """One line that no terminal acts on and any encoder accepts. Spacing is kept."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", strip_escapes(text))


def one_line(text: str, limit: int | None = None) -> str:
    """`printable`, with runs of white space folded, cut to `limit` characters with a mark."""
    line = printable(" ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def for_log(lines: str) -> str:
    """GitHub Actions obeys a line of output that starts with "::", or has "##[" anywhere."""
    return re.sub(r"^([^\S\n]*:)(?=:)|(#)(?=#\[)", r"\1\2 ", lines, flags=re.MULTILINE)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], shown: int = 4) -> str:
    listed = ", ".join(one_line(name, 80) for name in names[:shown])
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown} more"
