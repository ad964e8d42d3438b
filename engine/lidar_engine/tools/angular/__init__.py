"""Angular's compiler, which checks templates too."""

import posixpath
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.command import Command
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec, VersionSource
from lidar_engine.ecosystems import node
from lidar_engine.tools.framework import Framework, FrameworkOptions, read_report
from lidar_engine.tools.typescript.configs import config_path
from lidar_engine.tools.typescript.frameworks import angular_configs

_SCRIPT = str(Path(__file__).with_name("check.cjs"))
_PACKAGE = "@angular/compiler-cli"


class Angular(Framework):
    def detect(self, project: Project) -> Iterator[Spec]:
        for path, named in angular_configs(project).items():
            yield self._spec(project, posixpath.dirname(path), named, f"{path} names it")

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        path = config_path(arguments.last("-p", "--project") or ".")
        return self._spec(project, folder, {path: True}, "the command ngc")

    def _spec(self, project: Project, folder: str, named: Mapping[str, bool], reason: str) -> Spec:
        package = node.find_module(project, folder, _PACKAGE)
        commands = [("ngc" if has_templates else "tsc", path) for path, has_templates in named.items()]
        spec = self.spec(
            folder,
            None,
            (),
            self.inputs(project, folder, list(named)),
            label=" && ".join(shlex.join([name, "--noEmit", "-p", path]) for name, path in commands),
            argv=(project.which("node") or "node", _SCRIPT, package or "", *map("=".join, commands)),
            options=FrameworkOptions(config=posixpath.join(folder, next(iter(named)))),
            reason=reason,
            version=VersionSource(
                ("node", "-p", "require(process.argv[1]).version", f"{package}/package.json")
            ),
        )
        return self.with_problem(spec, project, "" if package else _PACKAGE)


TOOL = Angular(
    name="ngc",
    extensions="html",
    settings=("angular.json", "project.json"),
    flags=Flags(valued="-p --project", dropped_switches="--noEmit --watch -w", dropped_valued="--outDir"),
    command=Command("", read_report, ok_codes=(0,)),
)
