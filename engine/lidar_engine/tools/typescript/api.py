"""TypeScript 7, resident through `--api`. It sees an edit only when it is told, so we know what it checks."""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from lidar_engine.process import Child, ProcessError
from lidar_engine.process.json_rpc import JsonRpc
from lidar_engine.tools.typescript.output import Printed

# The protocol moves between minor versions.
KNOWN_VERSIONS = re.compile(r"7\.[01]\.\d+")
_LINE_BREAK = re.compile("\r\n?|[\n\u2028\u2029]")
_ERROR = 1
# None, CommonJS and ESNext.
RESOLUTION_MODES = (0, 1, 99)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The program at one moment."""

    rpc: JsonRpc
    is_7_0: bool
    number: int
    project: object

    async def ask(self, method: str, **params: object) -> Any:
        return await self.rpc.request(method, {"snapshot": self.number, "project": self.project, **params})

    async def errors(self, stage: str, path: str, text: Callable[[], str]) -> list[Printed]:
        """`stage` is Syntactic, Semantic or Declaration."""
        file = {"file": path} if self.is_7_0 else {"files": [path]}
        found = await self.ask(f"get{stage}Diagnostics", **file) or []
        if any(each.get("fileName") != path for each in found):
            raise ProcessError(f"gave errors of another file than {path}")
        place = _places_in(text() if found else "")
        places = cache(lambda other: place if other == path else _places_in(_text_at(other)))
        return [
            Printed(
                path, place(each["pos"]), each["code"], "\n".join(_lines_of(each)), _related(each, places)
            )
            for each in found
            if each["category"] == _ERROR
        ]

    async def module_format(self, path: str) -> object:
        return (await self.ask("getSourceFileMetadata", file=path)).get("impliedNodeFormat") or None

    async def resolutions(self, path: str, specifier: str) -> dict[int, str]:
        """Returns the file that a specifier leads to, for each mode in which the program has resolved it."""
        found = {}
        for mode in RESOLUTION_MODES:
            if module := await self.ask("getResolvedModule", file=path, moduleName=specifier, mode=mode):
                found[mode] = module["resolvedFileName"]
        return found

    def reference(self, symbol: Mapping[str, Any]) -> object:
        return symbol["id" if self.is_7_0 else "reference"]


class ApiServer:
    """One config's. `settled` is the snapshot from before the edits that are being checked."""

    def __init__(self, config: str, version: str) -> None:
        self.rpc = JsonRpc()
        self._config, self._is_7_0 = config, version.startswith("7.0.")
        # The config's, but empty on 7.0.
        self.options: dict[str, object] = {}
        self.settled: Snapshot | None = None
        self.latest: Snapshot | None = None

    async def load(self, launch: Callable[[], Child]) -> Snapshot:
        self.end()
        self.rpc.start(launch)
        method = "updateSnapshot" if self._is_7_0 else "createSnapshot"
        snapshot = await self._advance(method, {"openProjects": [self._config]})
        if self.can_resolve:
            self.options = (await self.rpc.request("parseConfigFile", {"file": self._config}))["options"]
        return snapshot

    async def announce(self, edited: Collection[str]) -> Snapshot:
        assert self.latest is not None
        changes = {"changed": sorted(edited)}
        newer = {
            "snapshot": self.latest.number,
            "changes": {"fileNotifications": changes, "ensurePrograms": True},
        }
        return await self._advance("updateSnapshot", {"fileChanges": changes} if self._is_7_0 else newer)

    async def reload(self) -> Snapshot:
        """Reads the whole program from disk again, and parses only what has changed.

        Told of a new file by `announce`, the server would take the config's files in a random order.
        """
        return await self._advance("createSnapshot", {"openProjects": [self._config]})

    async def twin(self) -> Snapshot:
        """Reads the program into one more snapshot, whose checker can work beside the latest one's."""
        return self._snapshot(await self.rpc.request("createSnapshot", {"openProjects": [self._config]}))

    async def _advance(self, method: str, params: object) -> Snapshot:
        earlier = self.latest
        self.latest = self._snapshot(await self.rpc.request(method, params))
        if earlier is not None and earlier is not self.settled:
            await self.release(earlier)
        return self.latest

    @property
    def can_resolve(self) -> bool:
        """Whether this version of the API tells how a specifier is resolved."""
        return not self._is_7_0

    @property
    def can_reload(self) -> bool:
        """Whether this version of the API has `reload` and `twin`."""
        return not self._is_7_0

    async def trace(self, path: str, specifier: str, mode: int) -> tuple[str, bytes]:
        """Resolves a specifier on the disk. Returns the file, or "", and the trace."""
        options = self.options | {"traceResolution": True}
        # A resolver remembers what it has seen, so each question gets a new one.
        resolver = await self.rpc.request("createModuleResolver", {"compilerOptions": options})
        question = {"moduleName": specifier, "containingDirectory": os.path.dirname(path)}
        reply = await self.rpc.request(
            "resolveModuleName", {"resolver": resolver, "resolutionMode": mode, **question}
        )
        await self.rpc.post("releaseModuleResolver", {"resolver": resolver})
        target = (reply.get("resolvedModule") or {}).get("resolvedFileName", "")
        return target, os.fsencode("\n".join(reply["trace"]))

    async def settle(self) -> None:
        earlier, self.settled = self.settled, self.latest
        if earlier is not None and earlier is not self.latest:
            await self.release(earlier)

    def end(self) -> None:
        self.rpc.end()
        self.settled = self.latest = None

    async def release(self, snapshot: Snapshot) -> None:
        await self.rpc.post("release", {"snapshot": snapshot.number})

    def _snapshot(self, reply: Any) -> Snapshot:
        if project := self._project_in(reply):
            handle = project["id" if self._is_7_0 else "handle"]
        else:  # an update lists only the projects that it changed
            handle = self.latest and self.latest.project
        return Snapshot(self.rpc, self._is_7_0, reply["snapshot"], handle)

    def _project_in(self, reply: Any) -> dict[str, Any]:
        projects = reply.get("projects") or ()
        return next((each for each in projects if each["configFileName"] == self._config), {})


def utf16_length(text: str) -> int:
    """tsc counts positions so."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def _places_in(text: str) -> Callable[[int], tuple[int, int]]:
    starts, counted = [0], 0
    for found in _LINE_BREAK.finditer(text):
        starts.append(starts[-1] + utf16_length(text[counted : (counted := found.end())]))
    return lambda at: (line := bisect_right(starts, at), at - starts[line - 1] + 1)


def _text_at(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
            return file.read()
    except OSError:
        return ""


def _related(
    diagnostic: Mapping[str, Any], places: Callable[[str], Callable[[int], tuple[int, int]]]
) -> tuple[str, int] | None:
    other = next((each for each in diagnostic.get("relatedInformation") or () if each.get("fileName")), None)
    if other is None or "/node_modules/" in other["fileName"]:
        return None
    return other["fileName"], places(other["fileName"])(other["pos"])[0]


def _lines_of(diagnostic: Mapping[str, Any], depth: int = 0) -> Iterator[str]:
    yield "  " * depth + diagnostic["text"]
    for cause in diagnostic.get("messageChain") or ():
        yield from _lines_of(cause, depth + 1)
