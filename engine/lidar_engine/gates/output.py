"""Keeps the head and the tail of long output, where the first error and the summary are."""

import codecs

HEAD_CHARACTERS = 16_000
TAIL_CHARACTERS = 48_000


class HeadAndTail:
    """Takes any amount of bytes in bounded memory. It cuts between characters, never inside one."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = ""
        self._tail = ""
        self._dropped = 0

    def add(self, chunk: bytes, *, final: bool = False) -> None:
        text = self._decoder.decode(chunk, final)
        room = HEAD_CHARACTERS - len(self._head)
        self._head += text[:room]
        self._tail += text[room:]
        if len(self._tail) > TAIL_CHARACTERS:
            self._dropped += len(self._tail) - TAIL_CHARACTERS
            self._tail = self._tail[-TAIL_CHARACTERS:]

    def text(self) -> str:
        self.add(b"", final=True)
        gap = f"\n[… {self._dropped} characters left out …]\n" if self._dropped else ""
        return self._head + gap + self._tail


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters: a third from the start and the rest from the end."""
    gap = "\n[…]\n"
    if len(text) <= limit:
        return text
    if limit <= len(gap):
        return ""
    head = (limit - len(gap)) // 3
    return text[:head] + gap + text[head + len(gap) - limit :]


def with_note(output: str, note: str) -> str:
    """`output`, and our own remark on a line after it."""
    separator = "\n" if output and not output.endswith("\n") else ""
    return f"{output}{separator}[{note}]\n"
