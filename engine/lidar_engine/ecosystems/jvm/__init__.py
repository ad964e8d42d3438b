"""What Maven and Gradle share: finding the build tool, and which files are a build's own."""

import os
import posixpath
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.programs import find_program
from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import inside, outermost
from lidar_engine.checking.spec import Inputs, Spec, VersionSource
from lidar_engine.checking.tool import Tool
from lidar_engine.checking.variables import mentioned_in
from lidar_engine.core import globs
from lidar_engine.core.paths import is_within, upward
from lidar_engine.ecosystems.jvm.wrappers import Distribution

# Sources, and what plug-ins commonly generate sources from.
_SOURCES = (
    "**/*.{java,kt,groovy,scala,proto,g4,jj,avsc,avdl,thrift,xsd,wsdl,graphqls}",
    "**/src/main/**/*{api,swagger}*.{yaml,yml,json}",
)
_ADVICE = {
    "Maven": "install it (`apt install maven`, `brew install maven`) or add `mvnw`",
    "Gradle": "install it (`sdk install gradle`, `brew install gradle`) or add `gradlew`",
}


@dataclass(frozen=True, slots=True)
class Launcher:
    argv: tuple[str, ...]  # empty if the tool is missing
    typed: str  # as a person would type it
    distribution: Distribution | None = None  # what a wrapper runs


def find_wrapper(
    project: Project, folder: str, name: str, runs: Callable[[str], Distribution]
) -> Launcher | None:
    """The project's own script, which pins the tool's version."""
    for parent in upward(folder):
        path = project.root / parent / name
        if project.exists(path) and path.is_file():
            typed = posixpath.relpath(posixpath.join("/", parent, name), f"/{folder}")
            # Archives and some checkouts lose the executable bit.
            shell = () if os.access(path, os.X_OK) else ("/bin/sh",)
            return Launcher((*shell, str(path)), typed if "/" in typed else f"./{typed}", runs(str(path)))
    return None


def find_installed(project: Project, folder: str, name: str) -> Launcher:
    found = JVM.find_program(project, folder, name)
    return Launcher((found,) if found else (), name)


def build_spec(
    tool: Tool,
    project: Project,
    folder: str,
    launcher: Launcher,
    words: Sequence[str],
    inputs: Inputs,
    scripts: Iterable[str],
    *quiet: str,
) -> Spec:
    """`scripts` may read variables. `quiet` are the flags with which to ask for its version."""
    title, wrapped = tool.name.title(), launcher.distribution
    return tool.spec(
        folder,
        "".join(launcher.argv[-1:]),
        words,
        inputs,
        mentioned_in(project, scripts),
        label=shlex.join((launcher.typed, *words)),
        argv=(*launcher.argv, *words),
        problem=""
        if launcher.argv
        else f"{title} is not installed; {JVM.install_advice(project, folder, title)}",
        version=VersionSource(
            argv=(*launcher.argv, *quiet, "--version") if launcher.argv and not wrapped else (),
            named=f"{wrapped.name}, by {launcher.typed}" if wrapped else "",
            would_download=wrapped.name if wrapped and not wrapped.is_on_disk else "",
        ),
    )


def build_inputs(homes: Sequence[str], builds: Sequence[str], *settings: str) -> Inputs:
    """Sources and `settings` in the folders of one build, less those of the other `builds` inside them."""
    tops = outermost(sorted(homes))
    foreign = (
        other
        for top in tops
        for other in inside(top, builds)
        if not any(is_within(home, other) for home in homes)
    )
    return Inputs(
        globs.under_each(tops, *_SOURCES), globs.under_each(tops, *settings), globs.under_each(foreign, "**")
    )


def is_sample(folder: str, builds: Collection[str]) -> bool:
    """Whether this build is data in another build's source tree, as test projects and templates are."""
    return any(
        posixpath.basename(up) == "src" and posixpath.dirname(up) in builds for up in upward(folder)[1:]
    )


def in_home(project: Project, variable: str, default: str, *names: str) -> tuple[str, ...]:
    """Files in the tool's own folder of the asking user."""
    home = project.environ.get(variable) or Path(project.environ.get("HOME") or Path.home(), default)
    return tuple(os.path.join(home, name) for name in names)


def _gates(project: Project) -> dict[str, str]:
    if project.has("pom.xml"):
        return {"test": f"{'./mvnw' if project.has('mvnw') else 'mvn'} -B -q test"}
    return {"test": f"{'./gradlew' if project.has('gradlew') else 'gradle'} --console=plain test"}


JVM = Ecosystem(
    language="java",
    source_languages=("java", "kotlin"),
    variables="JAVA_HOME JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA{,C}_OPTIONS HOME",
    starts="java",
    manifests=("pom.xml", "*.gradle", "*.gradle.kts"),
    find_program=lambda project, folder, name: find_program(project, folder, name, {}),
    install_advice=lambda project, folder, name: _ADVICE[name],
    gates=_gates,
)
