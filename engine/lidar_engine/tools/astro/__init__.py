"""`astro check`, with the types that Astro would generate now."""

import posixpath
from collections.abc import Iterator
from pathlib import Path

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.command import Command
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.ecosystems import node
from lidar_engine.tools.framework import Framework, FrameworkOptions, read_report
from lidar_engine.tools.typescript.frameworks import astro_packages

_CHECK, _SYNC = (str(Path(__file__).with_name(name)) for name in ("check.cjs", "sync.cjs"))


class Astro(Framework):
    def detect(self, project: Project) -> Iterator[Spec]:
        for folder in astro_packages(project):
            yield self.for_arguments(project, folder, self.flags.usual())

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        program = node.find_bin(project, folder, self.name)
        package = node.find_module(project, folder, "@astrojs/check")
        astro = node.find_module(project, folder, "astro")
        root, runtime = arguments.last("--root"), project.which("node") or "node"
        spec = self.spec(
            folder,
            program,
            arguments.words,
            self.inputs(project, folder, arguments.values("--tsconfig")),
            argv=(runtime, _CHECK, package or "", *arguments.flags),
            options=FrameworkOptions(
                config=posixpath.join(folder, "package.json"),
                warnings_fail=arguments.last("--minimumFailingSeverity") in ("warning", "hint"),
                generator=(runtime, _SYNC, astro or "", project.absolute(folder, root)),
                generated=tuple(posixpath.join(root, name) for name in (".astro", "node_modules/.astro")),
            ),
            reason=f"{posixpath.join(folder, 'package.json')} depends on @astrojs/check",
        )
        return self.with_problem(spec, project, "astro" if not astro else "" if package else "@astrojs/check")


TOOL = Astro(
    name="astro",
    extensions="astro,svelte,vue,md,mdx,mdoc",
    settings=("astro.config.*", ".env*"),
    flags=Flags(
        valued="--root --tsconfig --minimumFailingSeverity --minimumSeverity",
        dropped_switches="--watch -w --preserveWatchOutput --noSync",
        verbs={"check": "check"},
    ),
    variables="NODE_ENV PUBLIC_* ASTRO_* !ASTRO_TELEMETRY_*",
    command=Command(
        "",
        read_report,
        ok_codes=(0,),
        env=(("ASTRO_TELEMETRY_DISABLED", "1"), ("ASTRO_DISABLE_UPDATE_CHECK", "true")),
    ),
)
