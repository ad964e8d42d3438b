"""Reading what `mypy --verbose --output json` prints."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.text import one_line
from lidar_engine.process import Finished

# Releases before 1.11 have no JSON, and some later ones print blocking errors as text all the same.
_TEXT = re.compile(r"(?>(.+?)(?::(\d+))?(?::(\d+))?(?::\d+:\d+)?: (error|note): )(.*?)(?:  \[([\w-]+)\])?")
_MODULE = re.compile(
    r"^LOG:  (?:(?:Metadata fresh|Updating mtime) for (\S+): file (.+?)(?:, meta \S+, mtime \d+)?"
    r"|Parsing (.+) \((\S+)\)"
    r"|Found source: +BuildSource\(path='(.+?)', module='?([^',]*).*)$",
    re.MULTILINE,
)
_GIVEN = re.compile(r"\nLOG:  Found source: +BuildSource\(path='(.+?)', module=")
_SILENCED = re.compile(r"\nLOG:  Silencing (.+) \(\S+\)")
_FINISHED = re.compile(r"^LOG:  Build finished in ", re.MULTILINE)
_NOTHING_TO_CHECK = "There are no .py[i] files in directory"
_BAD_SETTING = re.compile(r"\S.*?: (\[[^\[\]]+\]: (?s:.*))")


def modules_read(done: Finished) -> dict[str, str]:
    """The path of each module in the build, as mypy wrote it, with the module's name."""
    return {
        fresh or parsed or given: fresh_name or parsed_name or given_name
        for fresh_name, fresh, parsed, parsed_name, given, given_name in _MODULE.findall(done.stderr)
    }


def sources_given(done: Finished) -> list[str]:
    """The files that mypy found in its targets, as it wrote their paths."""
    return _GIVEN.findall(done.stderr)


def modules_silenced(done: Finished, modules: Iterable[str], installed: Sequence[str]) -> set[str]:
    """Those that it followed for their types alone. It logs none of those in the `installed` folders."""
    folders = tuple(f"{folder}/" for folder in installed)
    followed = {path for path in modules if path.startswith(folders)} - set(sources_given(done))
    return followed.union(_SILENCED.findall(done.stderr))


def read_run(done: Finished, relative: Callable[[str], str], config: str) -> Run:
    preamble, _, log = done.stderr.partition("LOG:  ")
    complaints = [line for line in preamble.splitlines() if line.strip()]
    remarks = [line for line in log.splitlines()[1:] if not line.startswith("LOG:")]
    if done.status == 2 and len(complaints) == 1 and complaints[0].startswith(_NOTHING_TO_CHECK):
        return Run.complete([])
    unlogged = Finished(done.status, done.out, "\n".join(complaints + remarks).encode(errors="replace"))
    if done.status not in (0, 1, 2) or not _FINISHED.search(done.stderr) or _crashed(done.stderr):
        return Run.failed(unlogged.describe())
    # mypy carries on with its defaults when it can't read its config, and may well exit with 0.
    for line in complaints:
        if config and not _BAD_SETTING.fullmatch(line) and config.rpartition("/")[2] + ": " in line:
            return Run.failed(f"could not read its settings: {one_line(line, 240)}")
    lines = [line for line in done.stdout.split("\n") if line and not line.startswith("Warning: ")]
    try:
        found = [diagnostic for line in lines for diagnostic in _read_line(line, relative, config)]
    except (ValueError, KeyError, TypeError):
        return Run.failed(f"printed something unreadable: {one_line(done.stdout, 120)}")
    found += (d for line in remarks if _TEXT.fullmatch(line) for d in _read_line(line, relative, config))
    # With JSON output, notes alone make the status 1.
    if (done.status == 2 and not found) or (done.status == 1 and not found and not lines):
        return Run.failed(unlogged.describe())
    settings = (_BAD_SETTING.fullmatch(line) for line in complaints)
    bad = [Diagnostic(config, 1, 1, "config", match[1], is_first_stage=True) for match in settings if match]
    if done.status == 2:
        return Run.partial(found + bad, f"an error in {found[-1].file} stopped it early")
    return Run.complete(found + bad)


def read_messages(lines: Iterable[str], relative: Callable[[str], str]) -> Iterator[Diagnostic]:
    """Yields the errors in files, from mypy's plain text."""
    for line in lines:
        if _TEXT.fullmatch(line) and not line.startswith(("{", "mypy: ")):
            yield from _read_line(line, relative, "")


def _crashed(stderr: str) -> bool:
    return "INTERNAL ERROR" in stderr or "\nTraceback (most recent call last)" in stderr


def _read_line(line: str, relative: Callable[[str], str], config: str) -> Iterator[Diagnostic]:
    # Notes are left out, also as hints: mypy gives each once, on whichever error it meets first.
    if text := None if line.startswith("{") else _TEXT.fullmatch(line):
        path, row, column, severity, message, code = text.groups()
        if severity == "error":
            file = config if path == "mypy" else relative(path)
            yield Diagnostic(file, max(int(row or 1), 1), max(int(column or 1), 1), code or "misc", message)
        return
    entry = json.loads(line)
    if entry["severity"] != "note":
        row, column = max(int(entry["line"]), 1), max(int(entry["column"]) + 1, 1)
        yield Diagnostic(
            relative(entry["file"]), row, column, str(entry["code"] or "misc"), str(entry["message"])
        )
