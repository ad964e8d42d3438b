"""staticcheck."""

import fnmatch
import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.command import Command
from lidar_engine.checking.leniency import Directive, Strictness
from lidar_engine.checking.output import Output, Unreadable
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec, VersionSource
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import upward
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems import go
from lidar_engine.tools.go.linter import GoLinter

_CONFIG = "staticcheck.conf"
_CHECKS = r"(?:\s+(?P<codes>[\w,]+)\s)?"


class Staticcheck(GoLinter):
    def detect(self, project: Project) -> Iterator[Spec]:
        for folder in go.find_modules(project):
            if _config_for(project, folder):
                yield self.for_arguments(project, folder, Arguments(targets=("./...",)))

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        above = (posixpath.join(up, _CONFIG) for up in upward(str(project.root))[1:])
        spec = self.linting(
            project,
            folder,
            arguments,
            _config_for(project, folder),
            Inputs(environment=(f"**/{_CONFIG}",), installed=tuple(above)),
            tags=re.findall(r"[^\s,]+", arguments.last("-tags")),
            with_tests=arguments.last("-tests") != "false",
        )
        return replace(spec, version=VersionSource((spec.argv[0], "-version") if spec.version.argv else ()))


def _config_for(project: Project, folder: str) -> str:
    if (above := project.nearest(folder, _CONFIG)) is not None:
        return posixpath.join(above, _CONFIG)
    own = (
        p
        for p in project.find_below(folder, _CONFIG)
        if project.nearest(posixpath.dirname(p), "go.mod") == folder
    )
    return next(own, "")


def _parse(output: Output) -> Iterator[Diagnostic]:
    for entry in map(json.loads, output.done.stdout.splitlines()):
        code, at, message = entry["code"], entry["location"], entry["message"]
        if code == "config" or (code == "compile" and "linter directive" not in message):
            raise Unreadable(one_line(f"{at['file'] and output.setup.relative(at['file'])} {message}", 240))
        yield output.diagnostic(at["file"], at["line"], at["column"], code, message, entry["severity"])


TOOL = Staticcheck(
    name="staticcheck",
    install="run `go install honnef.co/go/tools/cmd/staticcheck@latest`",
    cache_variable="STATICCHECK_CACHE",
    flags=Flags(
        switches="-tests",
        valued="-checks -fail -go -tags",
        dropped_switches="-show-ignored",
        dropped_valued="-f",
        respell=("^--(?=.)", "-"),
    ),
    command=Command("-f=json", _parse),
    suppressions=(
        Directive(rf"^//lint:ignore\b{_CHECKS}", "//lint:ignore", "line or next item"),
        Directive(rf"^//lint:file-ignore\b{_CHECKS}", "//lint:file-ignore", "file"),
    ),
    strictness=Strictness(
        errors=r"\.go [A-Z]+\d+$",
        files={r"staticcheck\.conf": ""},
        keys={"checks": "selects", "disabled": "skips"},
        names_error=lambda item, error: item == "all" or fnmatch.fnmatchcase(error.code, item),
    ),
)
