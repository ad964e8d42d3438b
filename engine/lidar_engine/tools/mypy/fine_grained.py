"""Serves mypy's daemon, dmypy, on standard input and output: `python fine_grained.py PROGRAM ARGUMENT...`.

The project's interpreter runs this, so it keeps to the standard library and to old syntax. Each line of input
lists the files that were edited or added. The reply has mypy's messages, and those that it had before.

dmypy's own socket would do as well, but the sandbox keeps us from trusting a path that its process names,
and a killed dmypy leaves the socket's folder behind.
"""

import gc
import importlib
import json
import os
import sys
from typing import Any


class Daemon:
    def __init__(self, arguments: "list[str]") -> None:
        self._arguments = arguments
        self._sources, options = self._read_arguments()
        options.report_dirs = {}
        # dmypy always has these on, and then asks for annotations that mypy does not.
        self._has_stricter_inference = not options.local_partial_types
        # dmypy can't follow imports silently, so what it finds in them is dropped here.
        self._is_silent = options.follow_imports == "silent"
        if self._is_silent:
            options.follow_imports = "normal"
        self._server = importlib.import_module("mypy.dmypy_server").Server(options, os.devnull)

    def check(self, changed: "list[str]", has_new_files: bool) -> "list[str]":
        if has_new_files:
            self._sources = self._read_arguments()[0]
        if self._server.fine_grained_manager:
            self._invalidate(changed)
        reply = self._server.check(list(self._sources), export_types=False, is_tty=False, terminal_width=80)
        messages: list[str] = (reply["out"] + reply["err"]).splitlines()
        if self._has_stricter_inference:
            messages = [line for line in messages if not line.endswith("[var-annotated]")]
        if self._is_silent:
            given = {os.path.abspath(source.path) for source in self._sources if source.path}
            messages = [line for line in messages if os.path.abspath(line.partition(":")[0]) in given]
        return messages

    def _read_arguments(self) -> Any:
        return importlib.import_module("mypy.main").process_options(self._arguments)

    def _invalidate(self, changed: "list[str]") -> None:
        """dmypy would miss an edit that keeps a file's size, within the same second."""
        unknown = importlib.import_module("mypy.fswatcher").FileData(0, -1, "")
        names = {os.path.basename(path) for path in changed}
        for path in self._server.fswatcher.dump_file_data():
            if os.path.basename(path) in names and os.path.abspath(path) in changed:
                self._server.fswatcher.set_file_data(path, unknown)


def serve(program: str, *arguments: str) -> None:
    if not getattr(sys.flags, "safe_path", False) and not sys.flags.isolated:
        sys.path[0] = os.path.dirname(os.path.realpath(program))
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # plug-ins print
    sys.setrecursionlimit(2**14)  # as mypy's command does
    daemon = Daemon(list(arguments))
    daemon.check([], False)
    # The first update is slow whatever has changed, so it is made before anybody waits.
    messages = daemon.check([], False)
    gc.freeze()
    for line in sys.stdin:
        request = json.loads(line)
        before, messages = messages, daemon.check(request["changed"], request["has_new_files"])
        print(json.dumps({"before": before, "now": messages}), file=replies, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
