"""actionlint, for GitHub's workflows."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.checker import Job
from lidar_engine.checking.command import Command, CommandChecker, CommandOptions
from lidar_engine.checking.leniency import Strictness
from lidar_engine.checking.output import Output
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import Tool, settings_files
from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.text import read_source
from lidar_engine.source.settings import Setting
from lidar_engine.tools.shellcheck import SHELL

_CONFIGS = (".github/actionlint.yaml", ".github/actionlint.yml")
# It hands each `run:` step to these, if they are installed.
_HELPERS = ("shellcheck", "pyflakes")
_ENTRY_POINT = re.compile(
    r"""^[ \t]+(?:main|pre|post|image|(?:pre-|post-)?entrypoint):\s*["']?([^\s"':]+)""", re.M
)


class Actionlint(Tool):
    def detect(self, project: Project) -> Iterator[Spec]:
        if any(map(project.has, _CONFIGS)):
            yield self.for_arguments(project, "", Arguments())

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        # With an empty value, these flags turn a helper off. With another they would start any program.
        options = ((flag, value) for flag, value in arguments.options if not (value and flag[1:] in _HELPERS))
        arguments = replace(arguments, options=tuple(options))
        program = self.ecosystem.find_program(project, folder, self.name)
        named = [posixpath.normpath(posixpath.join(folder, p)) for p in arguments.values("-config-file")]
        configs = [*named, *filter(project.has, _CONFIGS)]
        targets = (posixpath.normpath(posixpath.join(folder, path)) for path in arguments.targets)
        inputs = Inputs(
            sources=(".github/workflows/**", "**/action.{yml,yaml}", *map(globs.escape, targets)),
            environment=_CONFIGS,
            installed=tuple(filter(None, map(project.which, _HELPERS))),
        )
        problem = "" if program else self.not_installed(project, folder)
        if not (arguments.targets or project.exists(".git")):
            problem = problem or "it finds workflows only at the top of a git repository"
        return self.spec(
            folder,
            program,
            arguments.words,
            inputs + settings_files(project, named),
            # Its flags must come before its files.
            argv=(program or self.name, "-format", "{{json .}}", *arguments.words),
            options=CommandOptions(config=next(iter(configs), _CONFIGS[0])),
            starts=_HELPERS,
            problem=problem,
            reason=f"{configs[0]} configures it" if configs else "a command names it",
        )


class ActionlintCommand(CommandChecker[CommandOptions]):
    async def check(self, job: Job) -> Run:
        done = await self.run_tool(job)
        run = Run.complete([]) if done.err.startswith(b"no YAML file was found") else self.read(done)
        return replace(run, reads=run.reads.union(self._entry_points(job)), checked=frozenset())

    def _entry_points(self, job: Job) -> Iterator[str]:
        """It reports a local action whose files are missing."""
        for path in job.snapshot:
            if posixpath.basename(path).startswith("action."):
                action = self.setup.root / path
                for name in _ENTRY_POINT.findall(read_source(action) or ""):
                    yield os.path.normpath(action.parent / name)


def _parse(output: Output) -> list[Diagnostic]:
    return output.each_entry(_finding)


def _finding(output: Output, entry: Any) -> Diagnostic:
    # Some messages go on to list every label or variable that there is.
    message = re.sub(r"\. available (labels|variables|functions) are .*", "", entry["message"])
    place, is_first_stage = (
        (entry["filepath"], entry["line"], entry["column"]),
        "could not parse as YAML" in message,
    )
    return output.diagnostic(*place, entry["kind"], message, "error", is_first_stage=is_first_stage)


def _for_its_paths(setting: Setting, kind: str) -> Setting:
    """They start at the project's top, and scopes at the config's folder."""
    paths = setting.key.removeprefix("paths.").removesuffix(".ignore")
    return replace(setting, scope=(paths.removeprefix(".github/"),))


def _matches(pattern: str, error: Diagnostic) -> bool:
    try:
        return bool(re.search(pattern, error.message))
    except re.error:
        return False


TOOL = Actionlint(
    name="actionlint",
    kind="lint",
    ecosystem=SHELL,
    languages=("yaml",),
    is_optional=True,
    flags=Flags(
        valued="-config-file -ignore -shellcheck -pyflakes",
        dropped_switches="-color -no-color -oneline -verbose -debug",
        dropped_valued="-format",
        respell=("^--(?=.)", "-"),
    ),
    variables="SHELLCHECK_OPTS",
    checker=ActionlintCommand,
    command=Command("", _parse),
    strictness=Strictness(
        errors=r"\.ya?ml ",
        files={r"actionlint\.ya?ml": ""},
        keys={r"paths\..+\.ignore": "skips"},
        names_error=_matches,
        normalise=_for_its_paths,
    ),
)
