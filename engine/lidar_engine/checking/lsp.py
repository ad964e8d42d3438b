"""A tool's language server, as a quick way to what its command would say after files were edited.

Only pull diagnostics will do: the reply covers all that the server was told before the request, whereas
published ones never say which edit they are for. The server watches nothing. It is given the text of each
edited file, and after any other change its owner ends it.
"""

import codecs
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Setup
from lidar_engine.checking.fast_path import FastPath
from lidar_engine.core.model import Diagnostic, Severity
from lidar_engine.process import Child, ProcessError
from lidar_engine.process.json_rpc import JsonRpc

_SEVERITIES: dict[int, Severity] = {1: "error", 2: "warning"}
_CAPABILITIES = {"general": {"positionEncodings": ["utf-32"]}, "textDocument": {"diagnostic": {}}}
# A server may hold a request open for as long as it has nothing new to say.
_NEVER_CURRENT = {"uri": "file:///lidar-harness/none", "value": "0"}


@dataclass(frozen=True, slots=True)
class Lsp:
    # With spaces between. They follow the program, and start its server on standard input and output.
    arguments: str
    # A pattern for the versions whose server has been set against their command.
    versions: str
    language: str
    options: Mapping[str, object]
    # From a diagnostic's code and message: the command's wording, and whether it is of the first stage.
    # It raises ValueError for one that means that the server can't be believed.
    reword: Callable[[str, str], tuple[str, bool]]


class LanguageServer(JsonRpc):
    def __init__(self, lsp: Lsp, setup: Setup) -> None:
        super().__init__(_heed)
        self._lsp, self._setup = lsp, setup
        # When the present process started: it knows of no write since, but those that it was told.
        self.started = 0
        self.fast_path = FastPath(f"the language server of {setup.spec.name}", self.end)
        self._versions: dict[str, int] = {}
        # Each file's last report: its id, and its diagnostics.
        self._reports: dict[str, tuple[str, list[Diagnostic]]] = {}

    async def diagnostics(self, edited: Collection[str], env: Mapping[str, str]) -> list[Diagnostic] | None:
        """Of the whole folder. It starts the server if need be. None if the command must answer instead."""
        with self.fast_path.attempt():
            if self.pids():
                await self._show(edited)
            else:
                await self._open(env)
            return await self._pull()
        return None

    async def _open(self, env: Mapping[str, str]) -> None:
        argv, cwd = [self._setup.spec.argv[0], *self._lsp.arguments.split()], self._setup.cwd
        self.started, self._versions, self._reports = time.time_ns(), {}, {}
        self.start(lambda: Child(argv, cwd=cwd, env=env))
        greeting = {
            "processId": None,  # it may not signal us, and would take us for dead
            "workspaceFolders": [{"uri": cwd.as_uri(), "name": cwd.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self._lsp.options,
        }
        reply = await self.request("initialize", greeting)
        version, encoding = reply["serverInfo"]["version"], reply["capabilities"].get("positionEncoding")
        if not re.fullmatch(self._lsp.versions, version) or encoding != "utf-32":
            self.fast_path.retire()
            raise ValueError(f"version {version} is not known")
        await self.notify("initialized", {})

    async def _show(self, edited: Collection[str]) -> None:
        """By their text: told only that a file changed, a server may go by its time."""
        paths = [self._setup.root / path for path in edited]
        for path, data in zip(paths, await run_sync(list, map(Path.read_bytes, paths)), strict=True):
            uri, text = path.as_uri(), data.decode()
            version = self._versions[uri] = self._versions.get(uri, 0) + 1
            document = {"uri": uri, "version": version}
            # Its id may not change where only a line break moved.
            self._reports = {key: kept for key, kept in self._reports.items() if path_of(key) != str(path)}
            if version == 1:
                opened = document | {"languageId": self._lsp.language, "text": text}
                await self.notify("textDocument/didOpen", {"textDocument": opened})
            else:
                change = {"textDocument": document, "contentChanges": [{"text": text}]}
                await self.notify("textDocument/didChange", change)

    async def _pull(self) -> list[Diagnostic]:
        known = [{"uri": uri, "value": result} for uri, (result, _) in self._reports.items() if result]
        reply = await self.request("workspace/diagnostic", {"previousResultIds": [*known, _NEVER_CURRENT]})
        reports = {
            report["uri"]: self._reports[report["uri"]]
            if report["kind"] == "unchanged"
            else (report.get("resultId", ""), list(self._findings(report)))
            for report in reply["items"]
        }
        # Each id that it was sent must be answered for, so a reply that lost its items is not taken as clean.
        if not reports.keys() >= {each["uri"] for each in (*known, _NEVER_CURRENT)}:
            raise ValueError("it left a file out of its reply")
        del reports[_NEVER_CURRENT["uri"]]
        self._reports = reports
        return [found for _, diagnostics in reports.values() for found in diagnostics]

    def _findings(self, report: Any) -> Iterator[Diagnostic]:
        path = path_of(report["uri"])
        file = self._setup.relative(path)
        for item in report["items"]:
            if severity := _SEVERITIES.get(item.get("severity", 1)):
                code, start = str(item["code"]), item["range"]["start"]
                line, column = int(start["line"]) + 1, int(start["character"]) + 1
                column -= line == 1 and column > 1 and _has_byte_order_mark(path)
                message, is_first_stage = self._lsp.reword(code, item["message"])
                yield Diagnostic(file, line, column, code, message.strip(), severity, is_first_stage)


def _heed(method: str, params: Any) -> None:
    if method == "window/showMessage" and params["type"] == 1:
        raise ProcessError(str(params["message"]))


def path_of(uri: str) -> str:
    return unquote(urlsplit(uri).path, errors="surrogateescape")


def _has_byte_order_mark(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(3) == codecs.BOM_UTF8
