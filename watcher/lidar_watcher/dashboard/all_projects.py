"""`watch --all`: a row for each project and worktree, on the screen or as plain lines."""

import errno
import signal
import threading
import time
from typing import Literal

from lidar_engine.core.text import printable
from lidar_watcher.dashboard import project_table
from lidar_watcher.dashboard.events import ENDINGS, Inbox, Readable, Redraw
from lidar_watcher.dashboard.keys import ENTER, LINES
from lidar_watcher.dashboard.projects import ProjectRow, all_projects
from lidar_watcher.dashboard.terminal import Terminal

_POLL_SECONDS = 1.0


class AllProjects:
    """It asks the daemons from a thread. It starts none, and keeps none alive."""

    def __init__(self) -> None:
        self.inbox = Inbox()
        self._rows: list[ProjectRow] | None = None
        self._selected = ""
        self._is_shown = threading.Event()
        threading.Thread(target=self._poll, daemon=True).start()

    def choose(self) -> ProjectRow | Literal["quit", "backgrounded"]:
        """Shows the table until the user opens a row."""
        self._is_shown.set()
        terminal = Terminal()
        try:
            with self.inbox.receiving(*ENDINGS, signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT), terminal:
                return self._loop(terminal)
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            return "quit"  # the terminal was closed
        finally:
            self._is_shown.clear()

    def print_changes(self) -> None:
        """A line for each row, and another whenever more than its memory changes."""
        self._is_shown.set()
        printed: dict[str, tuple[str, ...]] | None = None
        with self.inbox.receiving(*ENDINGS):
            while not any(event in ENDINGS for event in self.inbox.wait()):
                if self._rows is None:
                    continue
                now = {row.root: project_table.cells(row) for row in self._rows}
                if not now and printed != now:
                    print(project_table.NO_DAEMONS, flush=True)
                for root, cells in now.items():
                    if (printed or {}).get(root, ())[:-1] != cells[:-1]:
                        place, branch, agents, count, doing, memory = cells
                        line = f"{place}  branch {branch}  agents {agents}  open {count}  {doing}  {memory}"
                        print(printable(line), flush=True)
                printed = now

    def _loop(self, terminal: Terminal) -> ProjectRow | Literal["quit", "backgrounded"]:
        while True:
            rows = self._rows
            terminal.paint(project_table.draw(rows, self._position(rows or []), *terminal.size()))
            for event in self.inbox.wait([terminal.keyboard]):
                if event in ENDINGS:
                    return "quit"
                if event == signal.SIGWINCH:
                    terminal.forget()
                elif event in (signal.SIGTSTP, signal.SIGCONT):
                    if not terminal.suspend_or_resume(is_suspended=event == signal.SIGTSTP):
                        return "backgrounded"
                elif isinstance(event, Readable) and (chosen := self._read_keys(terminal, rows or [])):
                    return chosen

    def _read_keys(self, terminal: Terminal, rows: list[ProjectRow]) -> ProjectRow | Literal["quit"] | None:
        keys = terminal.keys()
        for key in ["q"] if keys is None else keys:
            if key == "q":
                return "quit"
            if rows and key in ENTER:
                return rows[self._position(rows)]
            if rows and key in LINES:
                self._selected = rows[max(0, min(len(rows) - 1, self._position(rows) + LINES[key]))].root
        return None

    def _position(self, rows: list[ProjectRow]) -> int:
        return next((number for number, row in enumerate(rows) if row.root == self._selected), 0)

    def _poll(self) -> None:
        try:
            while self._is_shown.wait():
                self._rows = all_projects()
                self.inbox.post(Redraw())
                time.sleep(_POLL_SECONDS)
        except Exception as error:
            self.inbox.post(error)
