"""Reading `go list -json` and `go vet -json`."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from lidar_engine.checking.output import Unreadable
from lidar_engine.core.model import Diagnostic
from lidar_engine.process import Finished

Relative = Callable[[str], str]

_FILE_FIELDS = tuple(
    f"{kind}Files"
    for kind in ("Go", "Cgo", "IgnoredGo", "InvalidGo", "C", "CXX", "H", "S", "TestGo", "XTestGo")
)
_EMBED_KINDS = ("Embed", "TestEmbed", "XTestEmbed")
LIST_FIELDS = ",".join(
    (
        *("ImportPath", "Dir", "Standard", "DepOnly", "ForTest", "Module", "Export", "Error", "DepsErrors"),
        *("Name", "Imports", "ImportMap"),
        *_FILE_FIELDS,
        *(kind + part for kind in _EMBED_KINDS for part in ("Patterns", "Files")),
    )
)
_PLACED = re.compile(r"(?:vet: )?(\S.*?):(\d{1,9})(?::(\d{1,9}))?(?:\[[^\[\]]*\])?(?:: ((?s:.*)))?")
_SPACE = re.compile(r"(?:\s+|#.*)*")


@dataclass(frozen=True, slots=True)
class ListedPackage:
    """A package, or the variant of one that is compiled for a test."""

    import_path: str
    folder: str  # absolute; "" if the package is missing
    # Named by the command, not only imported; and in a module on disk, not in the module cache.
    wanted: bool
    local: bool
    test_of: str
    compiled: bool
    # The files in which the compiler got as far as checking types.
    type_checked: tuple[str, ...]
    errors: tuple[Diagnostic, ...]
    sources: tuple[str, ...]
    # Those that a compiler is given: none behind a build tag, and tests only in a test's variant.
    built: tuple[str, ...]
    # Its module's go.mod, and whether it is on disk and has C or assembly.
    manifest: str
    includes_headers: bool
    # How many reports vet gives on it: one with its own tests, and one for external tests.
    vet_reports: int
    embed_patterns: tuple[str, ...]
    embedded: tuple[str, ...]
    imports: tuple[str, ...]
    # What its compiler is told: the name in its package clause, its module's version of Go, and the imports
    # that stand for another package, such as a test's variant.
    name: str
    go_version: str
    import_map: tuple[tuple[str, str], ...]
    # Its compiled form in go's cache, if that was asked for.
    archive: str


class ReportsMissing(Unreadable):
    """vet was silent about a package, where it should have printed at least an empty report."""


def read_packages(
    done: Finished, relative: Relative, manifest: str, *, exported: bool = True
) -> list[ListedPackage]:
    """Raises Unreadable. An error with no place goes to a file of its package, else to `manifest`.

    In a listing that was not `exported`, a package counts as compiled if it loads.
    """
    try:
        entries = list(_json_values(done.stdout))
        _silence_past_load_errors(entries)
        packages = [_package(entry, relative, manifest, exported) for entry in entries]
    except (KeyError, TypeError, AttributeError) as error:
        raise Unreadable from error
    if done.status != 0 or not (packages or "matched no packages" in done.stderr):
        raise Unreadable
    return packages


def read_built_files(done: Finished) -> dict[str, tuple[str, ...]]:
    """Returns, from `go list -find`, the files of each sound package and of its test variants."""
    built = {}
    for entry in _json_values(done.stdout):
        if "Error" in entry:
            continue
        name = entry["ImportPath"]
        variants = {
            name: ("GoFiles", "CgoFiles"),
            f"{name} [{name}.test]": ("GoFiles", "CgoFiles", "TestGoFiles"),
            f"{name}_test [{name}.test]": ("XTestGoFiles",),
        }
        for variant, fields in variants.items():
            files = (file for field in fields for file in entry.get(field, ()))
            built[variant] = tuple(os.path.join(entry["Dir"], file) for file in files)
    return built


def with_dependents(folders: set[str], packages: Iterable[ListedPackage]) -> set[str]:
    """Returns the folders of the packages that lie in these, or that import one that does."""
    reached: dict[str, str] = {}
    for package in packages:  # each is listed after those that it imports
        if package.folder in folders or not reached.keys().isdisjoint(package.imports):
            reached[package.import_path] = package.folder
    return set(reached.values())


def folders_reached(sources: Iterable[str], packages: Iterable[ListedPackage]) -> set[str]:
    """Returns the folders whose errors an edit of these files may change. No package imports a test."""
    tested, built = set[str](), set[str]()
    for path in sources:
        (tested if path.endswith("_test.go") else built).add(os.path.dirname(path))
    return tested | with_dependents(built, packages)


def has_links(packages: Iterable[ListedPackage]) -> bool:
    """An edit may reach a package under another name."""
    for package in packages:
        if not package.local:
            continue
        if os.path.realpath(package.folder) != package.folder or any(map(os.path.islink, package.sources)):
            return True
    return False


def vet_reached_all(done: Finished) -> bool:
    """Whether every package loaded and had no type error. With `-json`, findings leave the status at 0."""
    return done.status == 0 and not any(line.startswith("vet: ") for line in done.stderr.splitlines())


def errors_in(printed: str, relative: Relative) -> list[Diagnostic]:
    """Returns the errors that stopped the compiler, or vet."""
    return list(_compiler_errors(printed, relative))


def read_vet(
    done: Finished, relative: Relative, expected: int, *, despite_stops: bool = False
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Returns vet's findings, and the errors that kept it from a package. Raises Unreadable.

    With `despite_stops`, the `expected` number of reports must be there even if vet met such errors.
    """
    # The JSON is on stdout from Go 1.26. Before, it shares stderr with the errors.
    lines = done.stderr.splitlines()
    on_stderr = [line for line in lines if line.startswith(("{", "}", "\t"))] if done.status == 0 else []
    reports = list(_json_values(done.stdout or "\n".join(on_stderr)))
    try:
        findings = [
            finding
            for value in reports
            for analyzers in value.values()
            for name, entries in analyzers.items()
            for finding in _findings(name, entries, relative)
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise Unreadable from error
    stops = list(_compiler_errors("\n".join(line for line in lines if line.startswith("vet: ")), relative))
    if done.status != 0 and not (stops or despite_stops):
        raise Unreadable
    if (done.status == 0 or despite_stops) and len(reports) < (1 if on_stderr else expected):
        raise ReportsMissing
    return findings, stops


def _json_values(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while (gap := _SPACE.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except ValueError as error:
            raise Unreadable from error
        yield value


def _findings(analyzer: str, entries: Any, relative: Relative) -> Iterator[Diagnostic]:
    if not isinstance(entries, list):  # {"error": ...}: the analyzer itself failed
        raise Unreadable
    for entry in entries:
        place = _PLACED.fullmatch(entry["posn"])
        if place is None:
            raise Unreadable
        yield _diagnostic(place, relative, analyzer, str(entry["message"]))


def _silence_past_load_errors(entries: list[Any]) -> None:
    """Past a package that does not load, go compiles only what its cache allows, and may lack imports."""
    unloaded = set()
    for entry in entries:  # a package is listed before its tests
        error, folder = entry.get("Error"), entry.get("Dir")
        if not error:
            continue
        if not _is_from_compiler(error):
            unloaded.add(folder)
        elif folder in unloaded or entry.get("DepsErrors"):
            del entry["Error"]
            entry.setdefault("DepsErrors", [{}])  # so that it still counts as not compiled


def _is_from_compiler(error: Any) -> bool:
    return bool(error["Err"].startswith("# "))


def _package(entry: Any, relative: Relative, manifest: str, exported: bool) -> ListedPackage:
    folder = entry.get("Dir", "")
    module = entry.get("Module", {})
    # A test's main package is generated, and the path of its one file is absolute.
    names = (name for field in _FILE_FIELDS for name in entry.get(field, ()) if not name.startswith("/"))
    sources = tuple(f"{folder}/{name}" for name in names)
    local = bool(folder) and not entry.get("Standard") and not module.get("Replace", module).get("Version")
    own = entry.get("Error")
    # A missing package knows only one of its importers' places; each importer knows its own.
    inherited = [error for error in entry.get("DepsErrors", ()) if error.get("Pos")]
    fallback = relative(sources[0]) if sources and local else manifest
    errors = [
        found for error in filter(None, [own, *inherited]) for found in _errors(error, relative, fallback)
    ]
    compiled = not (own or entry.get("DepsErrors"))
    only_tests = sources and "GoFiles" not in entry
    if exported and compiled and not (entry.get("Export") or only_tests or entry.get("Standard")):
        raise Unreadable
    by_compiler = bool(own) and _is_from_compiler(own) and ": syntax error: " not in own["Err"]
    given = (*entry.get("GoFiles", ()), *entry.get("CgoFiles", ()))
    in_c = (name for kind in ("C", "CXX", "H") for name in entry.get(f"{kind}Files", ()))
    built = (*given, *(in_c if entry.get("CgoFiles") else ())) if local else ()
    return ListedPackage(
        entry["ImportPath"],
        folder,
        wanted=not entry.get("DepOnly"),
        local=local,
        test_of=entry.get("ForTest", ""),
        compiled=compiled,
        type_checked=tuple(f"{folder}/{name}" for name in given) if compiled or by_compiler else (),
        errors=tuple(errors),
        sources=sources,
        built=tuple(f"{folder}/{name}" for name in built if not name.startswith("/")),
        manifest=module.get("GoMod", ""),
        includes_headers=local and bool(entry.get("CgoFiles") or entry.get("SFiles")),
        vet_reports=bool(given or entry.get("TestGoFiles")) + bool(entry.get("XTestGoFiles")),
        imports=tuple(entry.get("Imports", ())),
        name=entry.get("Name", ""),
        go_version=module.get("GoVersion", ""),
        import_map=tuple(entry.get("ImportMap", {}).items()),
        archive=entry.get("Export", ""),
        embed_patterns=tuple(text for kind in _EMBED_KINDS for text in entry.get(f"{kind}Patterns", ())),
        embedded=tuple(f"{folder}/{name}" for kind in _EMBED_KINDS for name in entry.get(f"{kind}Files", ())),
    )


def _errors(error: Any, relative: Relative, fallback: str) -> list[Diagnostic]:
    text = error["Err"]
    # go puts an error in another package's file at the import of that package.
    if (inner := _PLACED.fullmatch(text)) and inner[1].endswith(".go") and inner[4]:
        return [_diagnostic(inner, relative, "load", inner[4])]
    if place := _PLACED.fullmatch(error.get("Pos", "")):
        return [_diagnostic(place, relative, "load", text)]
    placed = list(_compiler_errors(text, relative))
    return placed or [Diagnostic(fallback, 1, 1, "load", " ".join(text.split()), is_first_stage=True)]


def _compiler_errors(text: str, relative: Relative) -> Iterator[Diagnostic]:
    # An error goes on in the indented lines below it.
    for block in re.split(r"\n(?!\t)", text):
        first, _, rest = block.partition("\n")
        place = _PLACED.fullmatch(first)
        if place and place[4] and not place[4].startswith(("note: ", "warning: ")):
            yield _diagnostic(place, relative, "compile", f"{place[4]} {rest}")


def _diagnostic(place: re.Match[str], relative: Relative, code: str, message: str) -> Diagnostic:
    line, column = max(int(place[2]), 1), max(int(place[3] or 1), 1)
    is_first_stage = code in ("compile", "load")
    return Diagnostic(
        relative(place[1]), line, column, code, " ".join(message.split()), is_first_stage=is_first_stage
    )
