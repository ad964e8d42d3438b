"""A program in a pseudo-terminal, and the screen that a person would see."""

import contextlib
import fcntl
import os
import select
import signal
import struct
import subprocess
import sys
import termios
import time

import psutil
import pyte

_ALTERNATE_SCREEN = 1049 << 5
# Becomes the terminal's session leader, with the signal handling that a login shell would give it.
_LOGIN = """\
import os, signal, sys
os.login_tty(0)
for name in ("SIGINT", "SIGQUIT", "SIGHUP", "SIGPIPE"):
    signal.signal(getattr(signal, name), signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])
"""


class Screen(pyte.Screen):
    """pyte has no faint text, so that is recorded as italics."""

    def select_graphic_rendition(self, *codes, **options):
        super().select_graphic_rendition(*(3 if code == 2 else code for code in codes), **options)


class Terminal:
    def __init__(self, argv, cwd, columns=80, rows=24, env=None):
        self._master, self._slave = os.openpty()
        self.screen = Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.resize(columns, rows)
        self._settings = termios.tcgetattr(self._slave)
        inherited = {name: value for name, value in os.environ.items() if "COLOR" not in name}
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", _LOGIN, *map(str, argv)],
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | (env or {}),
            stdin=self._slave,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            for child in psutil.Process(self.process.pid).children():
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.send_signal(signal.SIGKILL)
            self.process.kill()
            self.process.wait()
        self.hang_up()
        os.close(self._slave)

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self._master, keys.encode())

    def read(self, seconds=0.05):
        """Takes in what arrives, until there is a pause of `seconds`."""
        while select.select([self._master], [], [], seconds)[0]:
            chunk = os.read(self._master, 65536)
            self.output += chunk
            self._stream.feed(chunk)

    @property
    def text(self):
        cells = self.screen.buffer
        columns = range(self.screen.columns)
        return "\n".join("".join(cells[y][x].data for x in columns) for y in range(self.screen.lines))

    def until(self, holds, seconds=60):
        give_up = time.monotonic() + seconds
        while not holds():
            assert time.monotonic() < give_up, f"the screen stayed at:\n{self.text}"
            self.read()

    def expect(self, *phrases):
        self.until(lambda: all(phrase in self.text for phrase in phrases))

    def exit_status(self):
        self.until(lambda: self.process.poll() is not None)
        self.read()
        return self.process.returncode

    @property
    def taken_over(self):
        return _ALTERNATE_SCREEN in self.screen.mode

    @property
    def restored(self):
        wraps = pyte.modes.DECAWM in self.screen.mode
        same = termios.tcgetattr(self._slave) == self._settings
        return same and wraps and not self.taken_over and not self.screen.cursor.hidden
