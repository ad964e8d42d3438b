"""The tools whose edits `benchmarks.replay` can replay."""

import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks import rivals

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
        ".venv/bin/mypy --no-pretty --cache-dir {cache}",
        "mypy",
        appending(f"\ndef planted() -> None: {PLANTED}()\n"),
    ),
    "go": Tool(
        (".go",),
        "GOCACHE={cache} go vet ./... 2>&1",
        "go vet ./...",
        appending(f"\nvar _ = {PLANTED}\n"),
    ),
}
