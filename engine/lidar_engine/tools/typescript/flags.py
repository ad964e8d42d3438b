"""A tsc command line, less all that would write, watch or change how errors are printed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from lidar_engine.checking.arguments import Flags

# Names alone, since tsc takes one dash or two, and any case. It has too many options to list those that
# get through, so `parse` reads these in place of `Flags.sift`.
FLAGS = Flags(
    dropped_switches="""watch w incremental i emitDeclarationOnly pretty preserveWatchOutput listFiles
        listEmittedFiles explainFiles traceResolution diagnostics extendedDiagnostics quiet q force f verbose
        stopBuildOnErrors synchronousWatchDirectory assumeChangesOnlyAffectDirectDependencies""",
    dropped_valued="""outDir outFile out declarationDir tsBuildInfoFile generateTrace generateCpuProfile
        pprofDir locale watchFile watchDirectory watchInterval fallbackPolling excludeDirectories excludeFiles
        builders""",
)
_DROPPED_SWITCHES = FLAGS.dropped_switches.lower().split()
_DROPPED_VALUED = FLAGS.dropped_valued.lower().split()
_NO_CHECK = (
    *("init", "version", "v", "help", "h", "?", "all", "showconfig", "listfilesonly"),
    *("nocheck", "clean", "dry", "lsp", "api"),
)
_BUILD = ("b", "build")
# Their values may be `@scope/name`.
_TAKE_A_PACKAGE = ("types", "jsximportsource", "customconditions")
_SOURCES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_SHORT_IN_BUILD_MODE = {"v": "verbose", "d": "dry"}


@dataclass(frozen=True, slots=True)
class TscArguments:
    build: bool
    projects: tuple[str, ...]
    # Compiler options, and the source files of a command that uses no config.
    flags: tuple[str, ...]


def parse(arguments: Sequence[str]) -> TscArguments | None:
    """Returns None if the command checks nothing, or takes arguments from a file."""
    if _reads_a_file_of_arguments(arguments):
        return None
    rest = list(arguments)
    is_build = bool(rest) and _option(rest[0]) in _BUILD
    projects: list[str] = []
    flags: list[str] = []
    while rest:
        word = rest.pop(0)
        name = _option(word)
        if is_build:
            name = _SHORT_IN_BUILD_MODE.get(name, name)
        switch = []
        if name and name not in _BUILD and rest and rest[0] in ("true", "false", "null"):
            switch.append(rest.pop(0))
        is_off = switch == ["false"]
        if name in _NO_CHECK and not is_off:
            return None
        if name in ("p", "project") and rest:
            projects.append(rest.pop(0))
        elif name in _DROPPED_VALUED:
            if not switch:
                del rest[:1]
        elif name == "noemit":
            if not is_off:
                flags.append("--noEmit")
        elif name == "checkers" and rest:
            flags += [word, rest.pop(0)]
        elif is_build and not name:
            projects.append(word)
        elif name not in _DROPPED_SWITCHES and name not in _BUILD:
            flags += [word, *switch]
    return TscArguments(is_build, tuple(projects), tuple(flags))


def names_files(flags: Sequence[str]) -> bool:
    return any(word.endswith(_SOURCES) for word in flags)


def _reads_a_file_of_arguments(arguments: Sequence[str]) -> bool:
    for before, word in pairwise(["", *arguments]):
        if word.startswith("@") and _option(before) not in _TAKE_A_PACKAGE:
            return True
    return False


def _option(word: str) -> str:
    """Returns an option's name in lower case, or "" for another word."""
    return word.lstrip("-").lower() if word.startswith("-") else ""
