"""The compile errors in the edited packages, from gopls, if the user has it. The go command still decides.

gopls publishes a package's type errors as soon as one of its files is opened. Pull diagnostics would wait for
its analyzers too, even with all of them turned off, and take several times the processor time and memory.
"""

import os
import posixpath
import shutil
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any

import anyio

from lidar_engine.checking.access import home_of
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.lsp import path_of
from lidar_engine.checking.quick_route import QuickRoute, Tell
from lidar_engine.core.model import Diagnostic, Snapshot
from lidar_engine.core.text import read_source
from lidar_engine.process import Child
from lidar_engine.process.json_rpc import ErrorReply, JsonRpc

_MOST_OPEN = 10
# The exact run waits for gopls for this share of its own shortest time.
_HEAD_START = 1 / 6
# Where nobody wants early errors, gopls leaves the cores to a run that ends within so many seconds.
_SECONDS_FOR_GO_ALONE = 5
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_ERROR = 1
_CAPABILITIES = {"textDocument": {"publishDiagnostics": {"relatedInformation": True}}}
# After this delay it would analyze the whole workspace.
_SETTINGS = {"diagnosticsDelay": "24h"}
# The compiler adds to the first kind of message, and Go 1.26 reworded the second.
_WORDED_OTHERWISE = ("UnsupportedFeature", "NotAType")


class Gopls(QuickRoute):
    def __init__(
        self, setup: Setup, environment: Callable[[Job], dict[str, str]], build_flags: list[str]
    ) -> None:
        self._rpc = JsonRpc(self._heed, outlives_cancel=True)
        super().__init__("gopls", setup, self._rpc)
        self._environment, self._build_flags = environment, build_flags
        self._known: Snapshot = {}
        self._open: list[str] = []
        # Each file's errors, if it has reported on that file since the present job began.
        self._published: dict[str, list[Any]] = {}
        self._has_answered = anyio.Event()
        self._sees_errors = False

    async def start(self, job: Job) -> None:
        environment, cwd = self._environment(job), self.setup.cwd
        program = _find(environment)
        if program is None:
            return
        self._known, self._open = job.snapshot, []
        self._rpc.start(lambda: Child([program], cwd=cwd, env=environment))
        greeting = {
            "processId": None,
            "workspaceFolders": [{"uri": cwd.as_uri(), "name": cwd.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": _SETTINGS | {"buildFlags": self._build_flags},
        }
        await self._rpc.post("initialize", greeting)
        await self._rpc.notify("initialized", {})

    async def sees_errors(self, job: Job) -> bool | None:
        """Gives gopls a head start, since go would take the cores from it. None if it has not answered."""
        if not (self.is_asked and job.wants_early_errors):
            return None
        with anyio.move_on_after(_HEAD_START * self.shortest_seconds):
            await self._has_answered.wait()
            return self._sees_errors
        return None

    async def ask(self, job: Job, tell: Tell) -> None:
        self._has_answered, self._sees_errors = anyio.Event(), False
        try:
            await self._ask_about_edits(job, tell)
        finally:
            self._has_answered.set()

    async def _ask_about_edits(self, job: Job, tell: Tell) -> None:
        new_files = job.snapshot.keys() - self._known.keys()
        await self._announce(job, new_files)
        # All that it publishes from here on is about the files as they are now.
        await self._catch_up()
        # An earlier report may be about them too, and gopls repeats one only when its file is opened.
        reported = [path for path, errors in self._published.items() if errors]
        self._published.clear()
        tell(())
        if not job.wants_early_errors:
            await anyio.sleep(_SECONDS_FOR_GO_ALONE)
        paths = [*sorted(job.changed or ()), *reported]
        compiled = [path for path in dict.fromkeys(paths) if self._is_compiled(path, job, new_files)]
        # A syntax error in one file makes gopls miss its declarations in the others.
        unparsed = {path for path in job.changed or () if path.endswith(".go") and path in job.snapshot}
        for path in compiled[:_MOST_OPEN]:
            await self._have_checked(path)
            reports = {}
            for name, errors in self._published.items():
                if errors and self._is_compiled(name, job, new_files):
                    reports[name] = errors
            if not reports:
                continue
            self._sees_errors = True
            unparsed -= self._published.keys()
            is_stopped = any(map(_stops_the_compiler, chain(*reports.values())))
            if is_stopped or not await self._all_parse(unparsed):
                return
            unparsed.clear()
            tell(error for name, errors in reports.items() for error in self._errors(name, errors))
            self._has_answered.set()

    async def _have_checked(self, path: str) -> None:
        """Opens a file, and waits for its package's reports. Opening a second would call those off."""
        self._open.append(path)
        text = read_source(self.setup.root / path) or ""
        document = {"uri": self._uri(path), "languageId": "go", "version": 1, "text": text}
        self._published.pop(path, None)
        await self._rpc.notify("textDocument/didOpen", {"textDocument": document})
        while path not in self._published:
            await self._rpc.listen()
        await self._catch_up()

    async def _catch_up(self) -> None:
        """Takes in all that it has published so far."""
        await self._rpc.request("workspace/symbol", {"query": ""})

    def _heed(self, method: str, params: Any) -> None:
        if method == "textDocument/publishDiagnostics":
            errors = [item for item in params["diagnostics"] if item["severity"] == _ERROR]
            self._published[self.setup.relative(path_of(params["uri"]))] = errors

    async def _all_parse(self, paths: set[str]) -> bool:
        """gopls refuses to format a file that has a syntax error."""
        try:
            for path in paths:
                await self._rpc.request("textDocument/formatting", {"textDocument": {"uri": self._uri(path)}})
        except ErrorReply:
            return False
        return True

    async def _announce(self, job: Job, new_files: set[str]) -> None:
        """Has gopls read every file from disk again, if it was open or has changed."""
        self._known = job.snapshot
        events = []
        for path in job.changed or ():
            kind = _CREATED if path in new_files else _CHANGED
            is_there = os.path.exists(self.setup.root / path)
            events.append({"uri": self._uri(path), "type": kind if is_there else _DELETED})
        await self._rpc.notify("workspace/didChangeWatchedFiles", {"changes": events})
        while self._open:
            document = {"uri": self._uri(self._open.pop())}
            await self._rpc.notify("textDocument/didClose", {"textDocument": document})

    def _uri(self, path: str) -> str:
        return (self.setup.root / path).as_uri()

    def _is_compiled(self, path: str, job: Job, new_files: set[str]) -> bool:
        """gopls also checks files for other platforms, and packages that go does not reach."""
        if not path.endswith(".go") or path not in job.snapshot or path in self.exact.unstarted:
            return False
        checked = self.exact.checked or frozenset()
        if path not in new_files:
            return path in checked
        may_name_a_platform = "_" in posixpath.basename(path).removesuffix("_test.go")
        if may_name_a_platform or "//go:build" in (read_source(self.setup.root / path) or ""):
            return False
        return posixpath.dirname(path) in map(posixpath.dirname, checked)

    def _errors(self, path: str, items: Any) -> Iterator[Diagnostic]:
        lines = (read_source(self.setup.root / path) or "").split("\n")
        for item in items:
            # The compiler puts the other places of an error in its message.
            if item.get("relatedInformation") or item.get("code") in _WORDED_OTHERWISE:
                continue
            start = item["range"]["start"]
            if item["source"] == "compiler" and start["line"] < len(lines):
                column = _column(lines[start["line"]], start["character"])
                message = " ".join(item["message"].split())
                yield Diagnostic(path, start["line"] + 1, column, "compile", message, is_first_stage=True)


def _stops_the_compiler(item: Any) -> bool:
    """Whether it is a syntax error or a bad import. go has other words for those, and checks no types."""
    return item["source"] in ("syntax", "go list") or item.get("code") == "BrokenImport"


def _column(line: str, character: int) -> int:
    """The compiler counts bytes, and gopls counts UTF-16 units."""
    before = line.encode("utf-16-le", "replace")[: 2 * character].decode("utf-16-le", "replace")
    return len(before.encode()) + 1


def _find(environment: Mapping[str, str]) -> str | None:
    """Editors put gopls where `go install` does, which is often not on PATH."""
    workspace = environment.get("GOPATH") or f"{home_of(environment)}/go"
    installed = environment.get("GOBIN") or f"{workspace.partition(os.pathsep)[0]}/bin"
    folders = [*environment.get("PATH", os.defpath).split(os.pathsep), installed]
    return shutil.which("gopls", path=os.pathsep.join(filter(os.path.isabs, folders)))
