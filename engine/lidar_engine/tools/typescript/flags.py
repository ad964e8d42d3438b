"""A tsc command line, less all that would write, watch or change how errors are printed."""

from collections.abc import Sequence
from dataclasses import dataclass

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
_NO_CHECK = "init version v help h ? all showConfig listFilesOnly noCheck clean dry lsp api"
_SHORT_IN_BUILD_MODE = {"v": "verbose", "d": "dry"}


@dataclass(frozen=True, slots=True)
class TscArguments:
    build: bool
    projects: tuple[str, ...]
    # Compiler options, and the source files of a command that uses no config.
    flags: tuple[str, ...]


def parse(arguments: Sequence[str]) -> TscArguments | None:
    """None if the command checks nothing, or takes arguments from a file that we can't vouch for."""
    if any(argument.startswith("@") for argument in _outside_values(arguments)):
        return None
    build = bool(arguments) and _option(arguments[0]) in ("b", "build")
    rest = list(arguments[build:])
    projects: list[str] = []
    flags: list[str] = []
    while rest:
        word = rest.pop(0)
        name = _option(word)
        name = _SHORT_IN_BUILD_MODE.get(name, name) if build else name
        switch = [rest.pop(0)] if name and rest and rest[0] in ("true", "false", "null") else []
        if name in _NO_CHECK.lower().split() and switch != ["false"]:
            return None
        if name in ("p", "project") and rest:
            projects.append(rest.pop(0))
        elif name in FLAGS.dropped_valued.lower().split():
            del rest[: not switch]
        elif name == "noemit":
            flags += [] if switch == ["false"] else ["--noEmit"]
        elif name == "checkers" and rest:
            flags += [word, rest.pop(0)]
        elif build and not name:
            projects.append(word)
        elif name not in FLAGS.dropped_switches.lower().split() and name not in ("b", "build"):
            flags += [word, *switch]
    return TscArguments(build, tuple(projects), tuple(flags))


def names_files(flags: Sequence[str]) -> bool:
    return any(
        word.endswith((".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")) for word in flags
    )


def _outside_values(arguments: Sequence[str]) -> list[str]:
    scoped = ("types", "jsximportsource", "customconditions")  # their values may be `@scope/name`
    return [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if _option(before) not in scoped
    ]


def _option(word: str) -> str:
    """tsc takes one dash or two, and any case."""
    return word.lstrip("-").lower() if word.startswith("-") else ""
