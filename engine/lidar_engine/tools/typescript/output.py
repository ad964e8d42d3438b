"""Reading what `tsc --pretty false` prints."""

import os
import re
from dataclasses import dataclass, field, replace

from lidar_engine.core.text import strip_escapes
from lidar_engine.process import Finished, ProcessError

_ERROR = re.compile(
    r"(?:(?P<file>\S.*?)\((?P<line>\d+),(?P<column>\d+)\): )?error TS(?P<code>\d+): (?P<text>(?s:.*))"
)
_SOUGHT = re.compile(rb"^(?:File|Directory) '(/.*)' does not exist", re.MULTILINE)
_FOUND = re.compile(rb"^(?:File|Found 'package.json' at) '(/.*)'(?: exists|\.$)", re.MULTILINE)
_RESOLUTION = re.compile(
    rb"(?m)^======== (?:Resolving module '(?>.*?' from ')(.*)'\."
    rb"|Module name '((?:(?!' was ).)*+)' was "
    rb"(?:not resolved|successfully resolved to '(?>(.*?)'(?= with Package ID |\. ==))"
    rb"(?: with Package ID .*)?)\.) =="
)
_END_OF_A_LOOKUP = b". ========\n"
# An unknown option, one without its value, and one with a value that it does not take.
_BAD_USAGE = frozenset({5023, 5025, 5042, 5093, 6044, 6046, 6064})


@dataclass(frozen=True, slots=True)
class Printed:
    file: str | None
    at: tuple[int, int]
    code: int
    message: str
    related: tuple[str, int] | None = None  # an absolute path, and a line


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


# An importer's folder and a specifier. tsc may resolve those only once for all files in the folder.
Import = tuple[str, str]
# Stands for an import in a package, a reference to types, and anything else that is not kept apart.
SOME_OTHER_IMPORT: Import = ("", "")
_UNATTRIBUTED = frozenset([SOME_OTHER_IMPORT])


@dataclass(frozen=True, slots=True)
class Trace:
    """What `--traceResolution` tells."""

    # Each missing path, with the imports that looked for it.
    failed_lookups: dict[str, frozenset[Import]] = field(default_factory=dict)
    # Some of these are not in the program: a manifest, or a script without types.
    found: set[str] = field(default_factory=set)
    # A file outside node_modules -> a name that it imports -> where that leads; "" for nowhere.
    resolutions: dict[str, dict[str, tuple[str, ...]]] = field(default_factory=dict)

    def add_lookups(self, printed: bytes, seeker: Import) -> None:
        """Takes the paths that a part of a trace names."""
        for path in map(os.fsdecode, _SOUGHT.findall(printed)):
            # Nearly every import looks for these, and no module of the project's can turn up there.
            if "/node_modules" in path or path.endswith("/package.json"):
                self.failed_lookups[path] = _UNATTRIBUTED
            elif seeker not in (seekers := self.failed_lookups.get(path, frozenset())):
                self.failed_lookups[path] = seekers | {seeker}
        self.found.update(map(os.fsdecode, _FOUND.findall(printed)))


def split_trace(done: Finished) -> tuple[Trace, Finished]:
    """Returns the trace, and the output without the bulk of it."""
    trace, importer = Trace(), ""
    # Where the present import's lines begin, and up to where the lookups have been taken.
    start = taken = 0
    for found in _RESOLUTION.finditer(done.out):
        if found[1]:
            importer = "" if b"/node_modules/" in found[1] else os.fsdecode(found[1])
            start = found.start()
        elif importer:
            known, name = trace.resolutions.setdefault(importer, {}), os.fsdecode(found[2])
            known[name] = (*known.get(name, ()), os.fsdecode(found[3] or b""))
            trace.add_lookups(done.out[taken:start], SOME_OTHER_IMPORT)
            taken = found.start()
            trace.add_lookups(done.out[start:taken], (os.path.dirname(importer), name))
    trace.add_lookups(done.out[taken:], SOME_OTHER_IMPORT)
    # An error may quote anything, so only what lies before the first is cut.
    first_error = re.search(rb"error TS\d+: ", done.out)
    end = done.out.rfind(_END_OF_A_LOOKUP, 0, first_error.start() if first_error else None)
    return trace, replace(done, out=done.out[end + len(_END_OF_A_LOOKUP) :]) if end >= 0 else done
