"""The tools whose edits `benchmarks.replay` can replay."""

import re
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from anyio.from_thread import start_blocking_portal

from benchmarks import rivals
from lidar_engine.process import Child
from lidar_engine.process.json_rpc import JsonRpc

PLANTED = "plantedMistake"
PLACE = re.compile(r"^(?:vet: )?(?:\./)?([^\s:(]+)[:(](\d+)(?![\d:]*: note)", re.MULTILINE)


@dataclass(frozen=True)
class Tool:
    suffixes: tuple
    # A shell line. `{cache}` is a folder that lasts for the warm command, and is empty for the cold one.
    command: str
    # The command that the project's config gives to lidar-harness.
    plain: str
    # Gives a file's content with a mistake in it that names PLANTED.
    plant: Callable
    # The tool's watch mode or language server, as a context for a project. It gives a function that takes
    # a saved file's path and whether that holds the mistake, and returns once the tool says the same.
    resident: Callable | None = None
    # Gives the (path, line) of each error that the command printed.
    places: Callable = PLACE.findall


def appending(mistake):
    return lambda content: content + mistake.encode()


@contextmanager
def tsc_watch(project):
    with rivals.tsc_watch(project) as check:
        yield lambda path, is_wrong: check(lambda report: (PLANTED in report) == is_wrong)


@contextmanager
def dmypy(project):
    """mypy's daemon, asked through its own client."""
    with tempfile.TemporaryDirectory() as folder:
        status = Path(folder, "status")
        client = [project.root / ".venv/bin/dmypy", "--status-file", status]

        def until_seen(path, is_wrong):
            done = subprocess.run([*client, "run"], cwd=project.root, capture_output=True, text=True)
            assert (PLANTED in done.stdout) == is_wrong or " errors prevented " in done.stdout, done

        try:
            until_seen("", False)
            yield until_seen
        finally:
            subprocess.run([*client, "stop"], cwd=project.root, capture_output=True)


@contextmanager
def gopls(project):
    """Pull diagnostics for the saved file, from a gopls that is told of each file that has changed."""
    server, times = JsonRpc(), {}
    greeting = {"rootUri": project.root.as_uri(), "initializationOptions": {"pullDiagnostics": True}}

    def changes():
        now = {path.as_uri(): path.stat().st_mtime_ns for path in project.root.rglob("*.go")}
        events = [{"uri": uri, "type": 3} for uri in times.keys() - now.keys()]
        events += [
            {"uri": uri, "type": 2 if uri in times else 1} for uri in now if now[uri] != times.get(uri)
        ]
        times.clear()
        times.update(now)
        return events

    def until_seen(path, is_wrong):
        portal.call(server.notify, "workspace/didChangeWatchedFiles", {"changes": changes()})
        document = {"textDocument": {"uri": (project.root / path).as_uri()}}
        report = portal.call(server.request, "textDocument/diagnostic", document)
        assert (PLANTED in str(report)) == is_wrong, report

    with start_blocking_portal() as portal:
        server.start(lambda: Child(["gopls"], cwd=project.root))
        try:
            changes()
            portal.call(server.request, "initialize", greeting)
            portal.call(server.notify, "initialized", {})
            until_seen(next(project.root.glob("*.go")).name, False)
            yield until_seen
        finally:
            server.end()


TOOLS = {
    "tsc": Tool(
        (".ts", ".tsx", ".mts"),
        "node_modules/.bin/tsc --noEmit --pretty false --incremental --tsBuildInfoFile {cache}/state",
        "tsc --noEmit",
        appending(f"\nfunction planted(): void {{ {PLANTED}(); }}\n"),
        tsc_watch,
    ),
    "mypy": Tool(
        (".py", ".pyi"),
        # A bad setting has no line, and we list it at the first.
        ".venv/bin/mypy --no-pretty --cache-dir {cache} 2>&1 | sed 's/: .mypy.: /:1: /'",
        "mypy",
        appending(f"\ndef planted() -> None: {PLANTED}()\n"),
        dmypy,
    ),
    "go": Tool(
        (".go",),
        # The idle flag is part of the cache's keys. So a cold run keeps only what lies outside the project.
        "go vet -gcflags=./...=-I={cache} ./... 2>&1",
        "go vet ./...",
        appending(f"\nvar _ = {PLANTED}\n"),
        gopls,
    ),
    "maven": Tool(
        (".java",),
        "test -e {cache}/built || find . -name target -prune -exec rm -r {{}} +; touch {cache}/built; "
        'mvn --batch-mode test-compile | sed "s|$PWD/||"',
        "mvn test-compile",
        appending(f"\nclass Planted {{ int number = {PLANTED}; }}\n"),
        places=re.compile(r"^\[(?:ERROR|WARNING)\] (\S+\.java):\[(\d+),", re.MULTILINE).findall,
    ),
    "gradle": Tool(
        (".java",),
        "test -e {cache}/built || rm -rf build; touch {cache}/built; "
        'gradle --console=plain --no-build-cache testClasses 2>&1 | sed "s|$PWD/||"',
        "gradle testClasses",
        appending(f"\nclass Planted {{ int number = {PLANTED}; }}\n"),
        places=re.compile(r"^(\S+\.java):(\d+): (?:error|warning)", re.MULTILINE).findall,
    ),
}
