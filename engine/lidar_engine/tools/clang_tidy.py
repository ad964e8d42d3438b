"""clang-tidy, on the translation units of compile_commands.json."""

import fnmatch
import json
import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.checker import Job
from lidar_engine.checking.leniency import Directive, Strictness
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import is_within, upward
from lidar_engine.ecosystems import c
from lidar_engine.ecosystems.c.checker import UnitChecker
from lidar_engine.ecosystems.c.database import Unit, without_precompiled_headers

_CONFIG = ".clang-tidy"
_CHECKS = r"(?:\((?P<codes>[^()*]*)\))?"


class ClangTidy(c.DatabaseTool):
    def detect(self, project: Project) -> Iterator[Spec]:
        configured = project.folders_with(_CONFIG)
        for folder in c.find_projects(project) if configured else ():
            below = tuple(
                posixpath.relpath(each, folder or ".")
                for each in configured
                if each and is_within(each, folder)
            )
            is_whole = not set(configured).isdisjoint(upward(folder))
            if is_whole or below:
                spec = self.for_arguments(project, folder, Arguments(targets=() if is_whole else below))
                yield spec.with_reason(f"{_CONFIG} configures it")

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        program, build = self.ecosystem.find_program(project, folder, self.name), arguments.last("-p")
        named = posixpath.join(folder, build.removesuffix(c.DATABASE), c.DATABASE)
        database = posixpath.normpath(named) if build else ""
        # It runs in each unit's own folder.
        options = (
            (f, project.absolute(folder, v) if f == "--config-file" and v else v)
            for f, v in arguments.options
        )
        arguments = replace(arguments, options=tuple(options)).without("-p")
        spec = self.on_database(project, folder, program, arguments, database)
        spec = replace(spec, inputs=spec.inputs + Inputs(environment=(f"**/{_CONFIG}",)))
        return spec if program else replace(spec, problem=self.not_installed(project, folder))


class ClangTidyChecker(UnitChecker):
    async def command_for(self, job: Job, unit: Unit, scratch: Path) -> Sequence[str]:
        # It would drop a plain -MD. GCC's warnings are unknown to it.
        ours = ["-v", f"-Wp,-MD,{scratch}/rule", "-Wno-unknown-warning-option", "-Qunused-arguments"]
        words = [*without_precompiled_headers(unit.argv), *ours, "-fno-caret-diagnostics"]
        entry = {"directory": unit.folder, "file": unit.file, "arguments": words}
        (scratch / c.DATABASE).write_text(json.dumps([entry]))
        return [*self.spec.argv, "--quiet", "--use-color=false", f"-p={scratch}", unit.file]

    def program_of(self, job: Job, unit: Unit) -> str:
        return self.spec.argv[0]

    def settings_of(self, files: Iterable[str]) -> Iterable[str]:
        """Some checks take their options from the config that is nearest to a header."""
        homes = {os.path.dirname(path) for path in files if is_within(path, self.setup.root)}
        named = (word.partition("=")[2] for word in self.spec.argv if word.startswith("--config-file="))
        return {*named, *(os.path.join(up, _CONFIG) for home in homes for up in upward(home))}

    def reports(self, found: Diagnostic) -> bool:
        """The compiler tells what does not compile."""
        return not found.is_first_stage


TOOL = ClangTidy(
    name="clang-tidy",
    kind="lint",
    ecosystem=c.C,
    is_optional=True,
    flags=Flags(
        switches="--system-headers --allow-no-checks",
        valued="-p --checks --config-file --{,exclude-}header-filter --line-filter --warnings-as-errors",
        dropped_switches="--fix --fix-* --quiet --use-color",
        dropped_valued="--export-fixes --format-style",
        respell=(r"^-(?=[a-z]{2})", "--"),
    ),
    checker=ClangTidyChecker,
    suppressions=(
        Directive(rf"NOLINTNEXTLINE{_CHECKS}", "NOLINT", "next line"),
        Directive(rf"NOLINTBEGIN{_CHECKS}", "NOLINT", "rest"),
        Directive(rf"NOLINT\b{_CHECKS}", "NOLINT", "line"),
    ),
    strictness=Strictness(
        errors=r" [a-z]+-",
        files={r"\.clang-tidy": ""},
        keys={"Checks": "selects", "disabled": "skips"},
        names_error=lambda item, error: fnmatch.fnmatchcase(error.code, item),
    ),
)
