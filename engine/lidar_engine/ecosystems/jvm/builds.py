"""Finding and running a build tool."""

import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lidar_engine.checking.programs import find_program
from lidar_engine.checking.project import Project
from lidar_engine.core import globs
from lidar_engine.core.text import strip_escapes

# Sources, and what plug-ins commonly generate sources from.
_SOURCES = (
    "**/*.{java,kt,groovy,scala,proto,g4,jj,avsc,avdl,thrift,xsd,wsdl,graphqls}",
    "**/src/main/**/*{api,swagger}*.{yaml,yml,json}",
)
ENGLISH = ("-Duser.language=en", "-Duser.country=US")


@dataclass(frozen=True, slots=True)
class Launcher:
    argv: tuple[str, ...]  # empty if the tool is missing
    typed: str  # as a person would type it

    @property
    def program(self) -> tuple[str, ...]:
        return self.argv[-1:]


def find_wrapper(project: Project, folder: str, name: str) -> Launcher | None:
    """The project's own script, which pins the tool's version."""
    for parent in project.upward(folder):
        path = project.root / parent / name
        if project.exists(path) and path.is_file():
            typed = posixpath.relpath(posixpath.join("/", parent, name), f"/{folder}")
            # Archives and some checkouts lose the executable bit.
            shell = () if os.access(path, os.X_OK) else ("/bin/sh",)
            return Launcher((*shell, str(path)), typed if "/" in typed else f"./{typed}")
    return None


def find_installed(project: Project, folder: str, name: str) -> Launcher:
    found = find_program(project, folder, name, {})
    return Launcher((found,) if found else (), name)


def source_globs(folders: Iterable[str]) -> tuple[str, ...]:
    return tuple(pattern for folder in outermost(folders) for pattern in globs.under(folder, *_SOURCES))


def foreign_globs(homes: Sequence[str], builds: Iterable[str]) -> tuple[str, ...]:
    """The folders of other builds that lie inside this one's."""
    inside = (other for other in builds if other not in homes and any(is_below(other, h) for h in homes))
    return tuple(
        f"{globs.escape(other)}/**" for other in inside if not any(is_below(h, other) for h in homes)
    )


def outermost(folders: Iterable[str]) -> list[str]:
    unique = sorted(set(folders))
    return [folder for folder in unique if not any(is_below(folder, other) for other in unique)]


def is_below(path: str, folder: str) -> bool:
    return path != folder and (not folder or path.startswith(f"{folder}/"))


def joined(folder: str, path: str) -> str | None:
    """`path`, given relative to `folder`, as the project names it; None if it lies outside."""
    result = posixpath.normpath(posixpath.join(folder, path))
    if result.startswith(("/", "../")) or result == "..":
        return None
    return "" if result == "." else result


def is_sample(folder: str, builds: Iterable[str]) -> bool:
    """Whether this build is data in another build's source tree, as test projects and templates are."""
    return any(is_below(folder, posixpath.join(other, "src")) for other in builds)


def appended(environment: Mapping[str, str], name: str, words: Sequence[str]) -> dict[str, str]:
    return {name: " ".join((environment.get(name, ""), *words)).strip()}


def in_home(project: Project, variable: str, default: str, *names: str) -> tuple[str, ...]:
    """Files in the tool's own folder of the asking user."""
    home = project.environ.get(variable) or Path(project.environ.get("HOME") or Path.home(), default)
    return tuple(os.path.join(home, name) for name in names)


def plain_lines(output: str) -> list[str]:
    return strip_escapes(output).replace("\r\n", "\n").split("\n")
