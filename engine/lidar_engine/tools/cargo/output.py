"""Reading `cargo check --message-format=json`."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from lidar_engine.checking.output import Unreadable
from lidar_engine.core.model import Diagnostic, Severity, pointer
from lidar_engine.core.text import one_line
from lidar_engine.process import Finished

# A compiled thing: its package's manifest, and its root source file.
CrateTarget = tuple[str, str]

_COMPILER_CODE = re.compile(r"E\d{4}")
# After one of these, or an error with no code, rustc may stop before it checks types.
_UNRESOLVED = frozenset({"E0432", "E0433", "E0463", "E0583", "E0584", "E0585", "E0758", "E0765", "E0766"})
# Errors of name resolution and type checking. Those of borrowing, patterns and privacy come later.
_OF_THE_FIRST_STAGE = """E0023 E0026 E0027 E0046 E0061 E0063 E0069 E0106 E0107 E0271 E0277 E0308 E0369 E0405
    E0407 E0412 E0422 E0423 E0424 E0425 E0428 E0432 E0433 E0560 E0599 E0600 E0603 E0604 E0608 E0609 E0614
    E0616 E0618"""
# `NAME 1.0 (path+file:///dir)` before 1.77; then `...dir#NAME@1.0`, or `.../NAME#1.0`.
_PACKAGE_NAME = re.compile(r"^([\w-]+) |#([\w-]+)@|/([\w-]+)#[^@]*$")
_HASH = re.compile(r"\b[0-9a-f]{16}\b")
_SUMMARY = re.compile(r"aborting due to|\d+ warnings? emitted")
_UNREAD_FILE = re.compile(r"couldn't read `?(.{1,1000}?)`?: ")
_NEEDS_NIGHTLY = "E0554"
# On bare metal, or in a crate with a panic handler of its own.
_NO_TEST_HARNESS = re.compile(r"can't find crate for `test`|(?:found )?duplicate lang item .*`panic_impl`")
_BUILD_SCRIPT = re.compile(r"^error: (failed to run custom build command for `(\S+) )", re.MULTILINE)


@dataclass(slots=True)
class Build:
    succeeded: bool = False
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # Every target of a package on disk that was built or tried, with its crate name.
    local: dict[CrateTarget, str] = field(default_factory=dict)
    local_packages: set[str] = field(default_factory=set)
    # Targets in which the compiler got to the lints, and those in which an error stopped it before.
    linted: set[CrateTarget] = field(default_factory=set)
    stopped: set[CrateTarget] = field(default_factory=set)
    stopped_before_types: set[CrateTarget] = field(default_factory=set)
    # The hashes in the names of what was built for local targets, and each one's features and `cfg(test)`.
    hashes: set[str] = field(default_factory=set)
    variants: dict[CrateTarget, set[tuple[frozenset[str], bool]]] = field(default_factory=dict)
    # A local package's id -> the folder in which its build script's output is kept.
    script_runs: dict[str, str] = field(default_factory=dict)
    missing_files: list[str] = field(default_factory=list)
    failed_scripts: dict[str, str] = field(default_factory=dict)
    # What this toolchain or platform can't build at all: "benches", or "tests".
    unsupported: set[str] = field(default_factory=set)


def read_build(done: Finished, locate: Callable[[str], str | None], manifest: str) -> Build:
    """`locate` names a path as the project does; None if it is generated or downloaded. Raises Unreadable."""
    build, finished = Build(), False
    try:
        # A procedural macro may print lines of its own.
        for event in (json.loads(line) for line in done.stdout.split("\n") if line.startswith('{"reason"')):
            if event["reason"] == "build-finished":
                finished, build.succeeded = True, event["success"] is True
            else:
                _take(build, event, locate, manifest)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unreadable from error
    for match in _BUILD_SCRIPT.finditer(done.stderr):
        said = done.stderr[match.end() :].partition("\nerror: ")[0].partition("--- stderr")[2]
        reason = re.split(r"note: run with|stack backtrace:", re.sub(r"\(\d+\) panicked", "panicked", said))[
            0
        ]
        build.failed_scripts[match[2]] = one_line(f"the build script of {match[2]} failed: {reason}", 300)
    has_errors = build.failed_scripts or any(found.severity == "error" for found in build.diagnostics)
    if not finished or build.succeeded != (done.status == 0) or not (build.succeeded or has_errors):
        raise Unreadable
    return build


def _take(build: Build, event: Any, locate: Callable[[str], str | None], manifest: str) -> None:
    is_local = "path+file://" in event["package_id"]
    if is_local and (named := _PACKAGE_NAME.search(event["package_id"])):
        build.local_packages.add(named[1] or named[2] or named[3])
    if event["reason"] == "build-script-executed" and is_local:
        build.script_runs[event["package_id"]] = os.path.dirname(event["out_dir"])
    if event["reason"] not in ("compiler-artifact", "compiler-message"):
        return
    target = (event["manifest_path"], event["target"]["src_path"])
    if is_local:
        build.local[target] = event["target"]["name"].replace("-", "_")
    if event["reason"] == "compiler-artifact":
        build.linted.add(target)
        if is_local:
            build.hashes.update(_HASH.findall(" ".join(event["filenames"])))
            variant = frozenset(event["features"]), bool(event["profile"]["test"])
            build.variants.setdefault(target, set()).add(variant)
        return
    message = event["message"]
    level, text = message["level"], str(message["message"])
    if not level.startswith(("error", "warning")) or (not message["spans"] and _SUMMARY.match(text)):
        return
    code = str((message["code"] or {}).get("code", ""))
    if level != "warning":
        is_lint = code and not _COMPILER_CODE.fullmatch(code)
        (build.linted if is_lint else build.stopped).add(target)
        if not code or code in _UNRESOLVED:
            build.stopped_before_types.add(target)
        if code == _NEEDS_NIGHTLY and event["target"]["kind"] == ["bench"]:
            build.unsupported.add("benches")
        elif _NO_TEST_HARNESS.match(text):
            build.unsupported.add("tests")
        build.missing_files += _UNREAD_FILE.findall(text)
    primary = [span for span in message["spans"] if span["is_primary"]]
    if primary and primary[0]["label"] and primary[0]["label"] not in text:
        text = f"{text}: {primary[0]['label']}"
    places = (
        (file, max(int(span["line_start"]), 1), max(int(span["column_start"]), 1))
        for span in _outward(primary[0] if primary else None)
        if (file := locate(span["file_name"]))
    )
    file, line, column = next(places, (locate(target[0]) or manifest, 1, 1))
    is_first_stage = code in _OF_THE_FIRST_STAGE.split()
    severity: Severity = "warning" if level == "warning" else "error"
    notes = (child for child in message.get("children", ()) if child["level"] == "note")
    others = [*(span for note in notes for span in note["spans"]), *message["spans"]]
    pointers = (
        pointer(other, int(span["line_start"]), file, line)
        for span in others
        if (other := locate(span["file_name"]))
    )
    related = next(filter(None, pointers), "")
    build.diagnostics.append(
        Diagnostic(file, line, column, code or "rustc", text, severity, is_first_stage, related=related)
    )


def _outward(span: Any) -> Iterator[Any]:
    """The span, then the macro calls that it came from."""
    while span:
        yield span
        span = (span["expansion"] or {}).get("span")
