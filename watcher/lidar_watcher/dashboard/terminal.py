"""Takes over the terminal, paints lines on it, reads its keys, and always gives it back."""

import codecs
import contextlib
import os
import re
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from typing import Any, Self

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

# The alternate screen, no cursor, and no wrapping: a glyph wider than we think spoils one line only.
_TAKE = "\x1b[?1049h\x1b[?25l\x1b[?7l"
_GIVE_BACK = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l"
_KEY = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|.", re.DOTALL)
_UNFINISHED_KEY = re.compile(r"\x1b(?:\[[0-?]*|O)\Z")
# How long the rest of an arrow key may take to follow its Esc.
_ESCAPE_SECONDS = 0.05
_IN_ASCII = str.maketrans("─░│✓✗▲▸●·…–×↑↓◐◓◑◒▁▂▃▄▅▆▇█", "-.|+x!>*-~-x^v|/-\\_..::||#")


def is_ours() -> bool:
    """Whether a person is at this terminal, and we are the job in its foreground."""
    if os.environ.get("TERM", "dumb") in ("dumb", "unknown", ""):
        return False
    try:
        return all(os.tcgetpgrp(stream.fileno()) == os.getpgrp() for stream in (sys.stdin, sys.stdout))
    except OSError:
        return False


class Terminal:
    def __init__(self) -> None:
        self.keyboard = sys.stdin.fileno()
        self._console = Console(force_terminal=True, legacy_windows=False)
        self._unicode = sys.stdout.encoding.lower().startswith("utf")
        self._saved: list[Any] | None = None
        self._shown: list[Text] = []
        self._typed = ""
        self._decoder = codecs.getincrementaldecoder(sys.stdin.encoding)("replace")

    def __enter__(self) -> Self:
        self.take()
        return self

    def __exit__(self, *_: object) -> None:
        self.give_back()

    def take(self) -> None:
        self._saved = self._saved or termios.tcgetattr(self.keyboard)
        tty.setcbreak(self.keyboard, termios.TCSANOW)
        self.forget()
        self._write(_TAKE)

    def give_back(self) -> None:
        saved, self._saved = self._saved, None
        if saved is None:
            return
        before = signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # we may be in the background by now
        with contextlib.suppress(OSError, termios.error):  # or the terminal may be gone
            termios.tcsetattr(self.keyboard, termios.TCSAFLUSH, saved)
            self._write(_GIVE_BACK)
        signal.signal(signal.SIGTTOU, before)

    @contextlib.contextmanager
    def lent(self) -> Iterator[None]:
        """For a child program. Ctrl-C is then the child's alone, and Ctrl-Z stops us both."""
        self.give_back()
        # A handler, since the child would inherit a signal that is ignored.
        before = {n: signal.signal(n, lambda *_: None) for n in (signal.SIGINT, signal.SIGQUIT)}
        before[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
            self.take()

    def suspend_or_resume(self, *, is_suspended: bool) -> bool:
        """For Ctrl-Z, and for going on afterwards. False if we are in the background now."""
        if is_suspended:
            self.give_back()
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, handler)
        if is_ours():
            self.take()
        return is_ours()

    def forget(self) -> None:
        """The next `paint` draws every line."""
        self._shown = []

    def size(self) -> tuple[int, int]:
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
        return columns or 80, rows or 24

    def paint(self, lines: list[Text]) -> None:
        changed = [
            f"\x1b[{row + 1}H\x1b[2K{self._encoded(line)}"
            for row, line in enumerate(lines)
            if self._shown[row : row + 1] != [line]
        ]
        self._shown = lines
        self._write("".join(changed))

    def keys(self) -> list[str] | None:
        """What was typed; None once the terminal is gone."""
        try:
            read = os.read(self.keyboard, 4096)
            if read.endswith(b"\x1b") and select.select([self.keyboard], [], [], _ESCAPE_SECONDS)[0]:
                read += os.read(self.keyboard, 4096)
        except OSError:
            return None
        if not read:
            return None
        typed = self._typed + self._decoder.decode(read)
        # Over a slow line, the end of an arrow key must not be read as a letter.
        cut = unfinished.start() if (unfinished := _UNFINISHED_KEY.search(typed)) else len(typed)
        self._typed = typed[cut:]
        return _KEY.findall(typed[:cut])

    def _encoded(self, line: Text) -> str:
        with self._console.capture() as captured:
            self._console.print(line, end="", soft_wrap=True)
        if self._unicode:
            return captured.get()
        return "".join(c if c.isascii() else "?" * cell_len(c) for c in captured.get().translate(_IN_ASCII))

    def _write(self, codes: str) -> None:
        sys.stdout.write(codes)
        sys.stdout.flush()
