"""Runs in the project's own Python, which may be old. runners/reporting.py describes the events."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

# A runner that a test starts is not ours to report on. pytest's own workers get the order through pytest.
VARIABLE = "LIDAR_HARNESS_TEST_ORDER"


class Events:
    def __init__(self, path: str) -> None:
        with open(path, encoding="utf-8") as file:
            order = json.load(file)
        self.path = path
        self.only: set[str] = set(order["only"])
        self._ranks: dict[str, int] = order["ranks"]
        self._root: str = order["root"]
        self._original: str = order["original"]
        # Opened now, and with no help from what a test may replace.
        self._file = os.open(order["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._write, self._as_json = os.write, json.dumps

    def rank(self, path: str) -> int:
        return self._ranks.get(path, len(self._ranks))

    def send(self, event: str, **fields: Any) -> None:
        self._write(self._file, f"{self._as_json({'event': event, **fields})}\n".encode())

    def end(self, gap: str = "") -> None:
        leak = self._leak()
        self.send("end", gap=leak or gap, readThePresent=bool(leak))

    def _leak(self) -> str:
        """With no sandbox, an import may reach from a mirror to the project, and test the wrong code."""
        for module in list(sys.modules.values()) if self._original else ():
            path = vars(module).get("__file__") if type(module) is type(sys) else None
            is_present = isinstance(path, str) and path.startswith(f"{self._original}/")
            if is_present and os.path.exists(self._root + str(path)[len(self._original) :]):
                twin = os.path.realpath(self._root + str(path)[len(self._original) :])
                if twin != os.path.realpath(str(path)):
                    return f"it imports {module.__name__} from the project as it is now"
        return ""
