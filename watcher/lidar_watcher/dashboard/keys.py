"""What each key does to the view. What takes more than the view is handed back to the caller."""

import sys
from typing import Literal

from lidar_watcher.dashboard.view import Page, ScreenState

Action = Literal["quit", "edit", "recheck", "reset", "redraw"]

ESCAPE = "\x1b"
HELP = (
    ("↑ ↓  k j", "Select an error, or scroll a page"),
    ("PgUp PgDn  Space", "Move by a screen"),
    ("Home End  g G", "Go to the start or the end"),
    ("Enter", "Expand the error, or go back"),
    ("e", "Open the error in $EDITOR, at its line"),
    ("/", "Filter by path, code or checker, in the baseline too"),
    ("a", "Show one agent after another, then all again"),
    ("t", "Show what each agent was last told"),
    ("u", "List unchecked files, and checks that are not run"),
    ("b", "List the baseline, or fold it away"),
    ("r", "Run every checker again, cold"),
    ("R", "Take a new baseline for the dashboard; agents keep theirs"),
    ("Esc", "Go back, or drop the filter and show all agents"),
    ("?", "List these keys"),
    ("q", "Quit"),
)

ENTER = ("\n", "\r")
_BACKSPACE = ("\x7f", "\x08")
_KILL_LINE = "\x15"
LINES = {"j": 1, "\x1b[B": 1, "\x1bOB": 1, "k": -1, "\x1b[A": -1, "\x1bOA": -1}
LINES |= dict.fromkeys(("g", "\x1b[H", "\x1bOH", "\x1b[1~", "\x1b[7~"), -sys.maxsize)
LINES |= dict.fromkeys(("G", "\x1b[F", "\x1bOF", "\x1b[4~", "\x1b[8~"), sys.maxsize)
_SCREENS = {" ": 1, "\x1b[6~": 1, "\x1b[5~": -1}
_PAGES: dict[str, Page] = {"t": "told", "u": "unchecked", "?": "help"}
_ACTIONS: dict[str, Action] = {"q": "quit", "e": "edit", "r": "recheck", "R": "reset", "\x0c": "redraw"}


def press(view: ScreenState, key: str) -> Action | None:
    view.notice = ""
    if view.typing_filter and _type(view, key):
        return None
    if key in LINES:
        view.move(LINES[key])
    elif key in _SCREENS:
        view.turn(_SCREENS[key])
    elif key in _PAGES:
        view.toggle_page(_PAGES[key])
    elif key in ENTER:
        view.toggle_page(view.page or "details")
    elif key == ESCAPE:
        _go_back(view)
    elif key == "/":
        view.page, view.typing_filter = None, True
    elif key == "a":
        view.next_agent()
    elif key == "b":
        view.page = None
        view.toggle_baseline()
    return _ACTIONS.get(key)


def _type(view: ScreenState, key: str) -> bool:
    """False for a key that is not the filter's, such as an arrow."""
    if key in ENTER:
        view.typing_filter = False
    elif key in (ESCAPE, _KILL_LINE):
        view.typing_filter = key != ESCAPE
        view.set_filter("")
    elif key in _BACKSPACE:
        view.set_filter(view.filter[:-1])
    elif key.isprintable():
        view.set_filter(view.filter + key)
    else:
        return False
    return True


def _go_back(view: ScreenState) -> None:
    if view.page:
        view.page = None
    elif view.filter or view.agent:
        view.agent = ""
        view.set_filter("")
