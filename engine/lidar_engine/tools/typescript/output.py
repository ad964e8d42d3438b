"""Reading what `tsc --pretty false` prints."""

import re
from dataclasses import dataclass, replace

from lidar_engine.core.text import strip_escapes
from lidar_engine.process import Finished, ProcessError

_ERROR = re.compile(
    r"(?:(?P<file>\S.*?)\((?P<line>\d+),(?P<column>\d+)\): )?error TS(?P<code>\d+): (?P<text>.*)"
)
_SOUGHT = re.compile(r"^(?:File|Directory) '(/.*)' does not exist", re.MULTILINE)
# An unknown option, one without its value, and one with a value that it does not take.
_BAD_USAGE = frozenset({5023, 5025, 5042, 5093, 6044, 6046, 6064})


@dataclass(frozen=True, slots=True)
class Printed:
    file: str | None
    at: tuple[int, int]
    code: int
    message: str


def read_errors(done: Finished) -> list[Printed]:
    errors: list[Printed] = []
    for line in strip_escapes(done.stdout).split("\n"):
        if found := _ERROR.fullmatch(line):
            at = int(found["line"] or 1), int(found["column"] or 1)
            errors.append(Printed(found["file"], at, int(found["code"]), found["text"]))
        elif errors and line.startswith(" "):
            errors[-1] = replace(errors[-1], message=f"{errors[-1].message}\n{line}")
    crashed = done.status not in (0, 1, 2) or b"\ngoroutine " in done.err or b"\n    at " in done.err
    if crashed or bool(errors) != bool(done.status) or (done.out and not done.out.endswith(b"\n")):
        raise ProcessError(done.describe())
    if misuse := next((error for error in errors if error.file is None and error.code in _BAD_USAGE), None):
        raise ProcessError(misuse.message)
    return errors


def read_failed_lookups(done: Finished) -> list[str]:
    """From `--traceResolution`."""
    return list(dict.fromkeys(_SOUGHT.findall(done.stdout)))
