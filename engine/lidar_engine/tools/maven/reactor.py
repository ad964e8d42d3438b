"""The modules that one Maven build is made of, as far as their POMs say it plainly."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

from lidar_engine.core.graphs import reachable
from lidar_engine.core.paths import is_within, joined

_MODULE = re.compile(r"<(?:module|subproject)>\s*+([^<]*[^<\s])\s*+</")
_PARENT = re.compile(r"<parent>(.*?)(?:</parent>|\Z)", re.DOTALL)
_RELATIVE_PATH = re.compile(r"<relativePath(?:\s*/>|>([^<]*))")
_PROPERTY = re.compile(r"\$\{([^{}]+)\}")
_SOURCE_FOLDERS = (
    "build/sourceDirectory",
    "build/testSourceDirectory",
    ".//sourceDirs/*",
    ".//compileSourceRoots/*",
    ".//sources/source",
    ".//sources/source/directory",
)


@dataclass(frozen=True, slots=True)
class MavenModule:
    pom: str
    artifact: str = ""
    # Every other artifact that the POM names: dependencies, its parent, annotation processors.
    mentions: frozenset[str] = frozenset()
    compiles: bool = True
    # The rest are relative to the module, or absolute.
    test_sources: str = "src/test"
    classes: str = "target/classes"
    test_classes: str = "target/test-classes"
    target: str = "target"
    # All that the POM names, for main and test sources and for plug-ins.
    source_folders: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.pom)

    def is_test(self, path: str) -> bool:
        return is_within(path, posixpath.normpath(posixpath.join(self.folder, self.test_sources)))


def read_reactor(pom: str, read: Callable[[str], str | None]) -> list[MavenModule]:
    """This POM's module and all those below it, in any profile."""
    modules: dict[str, MavenModule] = {}
    pending = [pom]
    for path in pending:
        text = None if path in modules else read(path)
        if text is not None:
            modules[path], names = _parse(path, text)
            pending += _poms(posixpath.dirname(path), names)
    return list(modules.values())


def parent_pom(pom: str, text: str) -> str:
    """Where Maven looks on disk for the parent of the POM at this absolute path; empty if it does not."""
    if not (parent := _PARENT.search(text)):
        return ""
    name = (named[1] or "").strip() if (named := _RELATIVE_PATH.search(parent[1])) else ".."
    path = posixpath.join(posixpath.dirname(pom), name if name.endswith(".xml") else f"{name}/pom.xml")
    return name and posixpath.normpath(path)


def upstream_of(module: MavenModule, modules: list[MavenModule]) -> list[MavenModule]:
    """The modules that it may depend on, at any distance."""

    def needed(each: MavenModule) -> Iterator[MavenModule]:
        unclear = any("$" in name for name in each.mentions)
        return (other for other in modules if unclear or other.artifact in each.mentions)

    return reachable([module], needed)[1:]


def _poms(folder: str, names: list[str]) -> Iterator[str]:
    for name in names:
        if path := joined(folder, name if name.endswith(".xml") else f"{name}/pom.xml"):
            yield path


def _parse(path: str, text: str) -> tuple[MavenModule, list[str]]:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError:
        # Maven will say what is wrong. Meanwhile its modules must not turn into builds of their own.
        return MavenModule(path), _MODULE.findall(text)

    def texts(where: str) -> list[str]:
        found = root.iterfind(re.sub(r"\w+", r"{*}\g<0>", where))
        return [_PROPERTY.sub(lambda use: known.get(use[1], use[0]), (e.text or "").strip()) for e in found]

    def first(where: str, default: str) -> str:
        return next(iter(texts(where)), default)

    known = {e.tag.rpartition("}")[2]: (e.text or "").strip() for e in root.iterfind("{*}properties/*")}
    known |= {"basedir": ".", "project.basedir": "."}
    target = known["project.build.directory"] = first("build/directory", "target")
    artifact = known["project.artifactId"] = first("artifactId", "")
    managed = texts("dependencyManagement//artifactId")
    mentions = texts(".//artifactId")
    for name in managed:  # a version that is only managed here is no dependency
        mentions.remove(name)
    by_extension = ("src/main/kotlin", "src/test/kotlin") if "true" in texts(".//plugin/extensions") else ()
    module = MavenModule(
        path,
        artifact,
        frozenset(mentions) - {artifact},
        first("packaging", "jar") != "pom",
        first("build/testSourceDirectory", "src/test"),
        first("build/outputDirectory", f"{target}/classes"),
        first("build/testOutputDirectory", f"{target}/test-classes"),
        target,
        (*(folder for where in _SOURCE_FOLDERS for folder in texts(where)), *by_extension),
    )
    return module, texts(".//modules/module") + texts(".//subprojects/subproject")
