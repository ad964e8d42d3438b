"""Go: its modules, as go.mod and go.work describe them, and its gates."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Inputs
from lidar_engine.core import globs
from lidar_engine.core.paths import upward

MANIFESTS = ("go.mod", "go.sum", "go.work", "go.work.sum", "vendor/modules.txt")
GO = Ecosystem(
    language="go",
    source_languages=("go",),
    # Not GO*, which GOOGLE_API_KEY matches too.
    variables="""GO{FLAGS,OS,ARCH,386,AMD64,ARM,ARM64,MIPS,MIPS64,PPC64,RISCV64,WASM,EXPERIMENT,FIPS140,DEBUG}
        GO{111MODULE,ROOT,PATH,MODCACHE,WORK,ENV,TOOLCHAIN,PROXY,NOPROXY,PRIVATE,SUMDB,NOSUMDB,INSECURE,VCS}
        CGO_* CC CXX FC CPATH C_INCLUDE_PATH PKG_CONFIG* HOME XDG_CONFIG_HOME""",
    starts="gcc clang pkg-config",
    manifests=("go.mod",),
    inputs=lambda project, folder: Inputs(environment=globs.under_each(upward(folder), *MANIFESTS)),
    install_advice=lambda *_: "install it from https://go.dev/dl/ or with `brew install go`",
    gates=lambda project: {
        # gofmt exits 0 whatever it lists.
        "format": 'unformatted=$(gofmt -l .) && printf %s "$unformatted" && test -z "$unformatted"',
        "lint": "go vet ./...",
        "test": "go test ./...",
    },
)

_WORD = re.compile(r'"([^"]*)"|`([^`]*)`|//.*|([()]|[^\s()]+)')


@dataclass(frozen=True, slots=True)
class GoModule:
    # Relative to the project, as are the replacements, which may lie outside it.
    folder: str
    path: str = ""
    requires: frozenset[str] = frozenset()
    replacements: frozenset[str] = frozenset()


@once_per_plan
def find_modules(project: Project) -> dict[str, GoModule]:
    found = {}
    for folder in GO.packages(project):
        entries = list(_directives(project.read(posixpath.join(folder, "go.mod")) or ""))
        found[folder] = GoModule(
            folder,
            next((words[0] for verb, words in entries if verb == "module"), ""),
            frozenset(words[0] for verb, words in entries if verb == "require"),
            frozenset(
                _folder(project, folder, words[-1])
                for verb, words in entries
                if verb == "replace" and words[-1].startswith((".", "/"))
            ),
        )
    return found


@once_per_plan
def modules_used_by(project: Project, work_folder: str) -> list[str]:
    """The folders that the go.work in this folder lists."""
    entries = _directives(project.read(posixpath.join(work_folder, "go.work")) or "")
    return [_folder(project, work_folder, words[0]) for verb, words in entries if verb == "use"]


def dependencies(module: GoModule, known: Mapping[str, GoModule], members: Collection[str]) -> set[str]:
    """The folders of the local modules that it declares. A run finds those that it only imports."""
    required = (path for path in members if path in known and known[path].path in module.requires)
    return {*module.replacements, *required}


def _folder(project: Project, base: str, written: str) -> str:
    relative = os.path.relpath(project.root / base / written, project.root)
    return "" if relative == "." else relative


def _directives(text: str) -> Iterator[tuple[str, list[str]]]:
    block = ""
    for line in text.splitlines():
        words = [word for groups in _WORD.findall(line) if (word := "".join(groups))]
        if words[1:2] == ["("]:
            block = "" if ")" in words else words[0]
        elif words == [")"]:
            block = ""
        elif block and words:
            yield block, words
        elif len(words) > 1:
            yield words[0], words[1:]
