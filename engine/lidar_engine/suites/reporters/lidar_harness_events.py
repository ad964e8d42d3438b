"""What the reporters for Python's runners share. They run in the project's own Python, which may be old.

suites/reading/events.py describes the events.
"""

from __future__ import annotations

import json
import os
import sys
import time
from typing import Any

OUR_FOLDER = os.path.dirname(os.path.abspath(__file__))
_RUN_FOLDER = os.path.dirname(OUR_FOLDER)
_NODE_OPTION = f'--require "{_RUN_FOLDER}/node/preload.cjs"'

# A runner that a test starts is not ours to report on.
is_claimed = False


class Events:
    """The report of one call of a runner."""

    def __init__(self, runner: str) -> None:
        global is_claimed
        is_claimed = True
        # Opened now, and used with no help from what a test may replace.
        path = f"{_RUN_FOLDER}/events/{time.time_ns()}-{os.getpid()}"
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._write, self._as_json = os.write, json.dumps

        call = " ".join([os.getcwd(), *sys.argv[1:]])
        with open(f"{_RUN_FOLDER}/orders.json", encoding="utf-8") as file:
            # For a repeat: the `order` and the `seed` of the first run.
            self.first_run: dict[str, Any] = json.load(file).get(call, {})
        self.send("begin", runner=runner, call=call, folder=os.getcwd())

    def send(self, event: str, **fields: Any) -> None:
        self._write(self._file, f"{self._as_json({'event': event, **fields})}\n".encode())

    def send_imports(self) -> None:
        modules = {}
        for name, module in list(sys.modules.items()):
            path = vars(module).get("__file__") if type(module) is type(sys) else None
            if isinstance(path, str) and not path.startswith(sys.base_prefix + os.sep + "lib"):
                modules[name] = path
        self.send("imports", modules=modules)


def restore_variables() -> None:
    """So that tests, and what they start, have the user's own environment."""
    for name, ours in (("PATH", f"{_RUN_FOLDER}/bin"), ("PYTHONPATH", OUR_FOLDER)):
        parts = os.environ.get(name, "").split(os.pathsep)
        if ours in parts:
            _set(name, os.pathsep.join(part for part in parts if part != ours))
    options = os.environ.get("NODE_OPTIONS", "")
    if _NODE_OPTION in options:
        _set("NODE_OPTIONS", options.replace(_NODE_OPTION, "").strip())
    if OUR_FOLDER in sys.path:
        sys.path.remove(OUR_FOLDER)


def _set(name: str, value: str) -> None:
    if value:
        os.environ[name] = value
    else:
        del os.environ[name]
