"""The linters that a Maven or Gradle build runs as plug-ins. We only compile, so they are named."""

import posixpath
import re
from collections.abc import Iterator

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec, checker_name
from lidar_engine.planning.not_run import NotRun, how_to_add

_LINTERS = "checkstyle|pmd|(?:spot|find)bugs|spotless|detekt|ktlint|codenarc|forbiddenapis|spring-javaformat"
_NO_BUILD = re.compile(r"<!--.*?-->|<reporting>.*?</reporting>", re.DOTALL)
_MAVEN_PLUGIN = re.compile(
    rf"<plugin>.*?<artifactId>(?:maven-)?({_LINTERS})(?:-maven)?(?:-plugin)?<", re.DOTALL
)
_GRADLE_PLUGIN = re.compile(
    rf"""^(?:\s*plugins\s*\{{)?\s*(?:(?:id|alias|apply)\b[^\n/]*?\b|`?(?=\w+`?\s*$))({_LINTERS})\b""",
    re.MULTILINE,
)
_BUILD_FILES = {"maven": ("pom.xml",), "gradle": ("*.gradle", "*.gradle.kts")}


def linters(project: Project, build: Spec) -> Iterator[NotRun]:
    if build.tool not in _BUILD_FILES:
        return
    for path in project.find_below(build.folder, *_BUILD_FILES[build.tool]):
        text, launcher = project.read(path) or "", build.label.partition(" ")[0]
        is_maven = posixpath.basename(path) == "pom.xml"
        for linter in _in_pom(text) if is_maven else _GRADLE_PLUGIN.findall(text):
            name = checker_name(linter, build.folder)
            command = f"{launcher} {f'{linter}:' if is_maven else ''}check"
            yield NotRun(name, command, f"a plug-in in {path}", how_to_add(name))


def _in_pom(text: str) -> Iterator[str]:
    """Those that a plain build runs: one with no execution has to be asked for."""
    text = _NO_BUILD.sub("", text)
    yield from re.findall(rf"\b({_LINTERS}):", " ".join(re.findall(r"<defaultGoal>([^<]*)", text)))
    for plugin in text.split("</plugin>"):
        if "<execution>" in plugin and (named := _MAVEN_PLUGIN.search(plugin)):
            yield named[1]
