"""ShellCheck."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from anyio.to_thread import run_sync

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.checker import Job
from lidar_engine.checking.command import Command, CommandChecker, CommandOptions
from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.leniency import CODES, Directive, Strictness
from lidar_engine.checking.output import Output
from lidar_engine.checking.programs import find_program
from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import outermost
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.targets import files_in
from lidar_engine.checking.tool import Tool, settings_files
from lidar_engine.core import globs
from lidar_engine.core.graphs import reachable
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import upward
from lidar_engine.core.text import read_source

SHELL = Ecosystem(
    language="bash",
    source_languages=("shell",),
    find_program=lambda project, folder, name: find_program(project, folder, name, {}),
    install_advice=lambda project, folder, name: f"install it, as with `brew install {name}`",
)
_CONFIGS = (".shellcheckrc", "shellcheckrc")
_SUFFIXES = (".sh", ".bash", ".dash", ".ksh", ".bats")
# Where scripts with no suffix are looked for.
_SCRIPT_FOLDERS = "{bin,sbin,libexec,script,scripts,hooks,.githooks,.husky}"
_SHEBANG = re.compile(rb"#!.*[/ ](?:ba|da|k)?sh\b")
# The path, less the variable or command that it may start with, as ShellCheck takes it.
_SOURCED = re.compile(
    r"""(?:\bsource=|(?:^|[\s;&|(])(?:\.|source)[ \t]+)(?:"?\$.{0,200}?[\w})"]/)?([^\s;&|)]+)""", re.M
)
_SYNTAX_ERRORS = (1009, 1072, 1073)


@dataclass(frozen=True, slots=True, kw_only=True)
class ShellOptions(CommandOptions):
    targets: tuple[str, ...]
    # Where sourced files are sought, beside the folder that it runs in and the script's own.
    source_paths: tuple[str, ...]


class ShellCheck(Tool):
    def detect(self, project: Project) -> Iterator[Spec]:
        for folder in outermost(project.folders_with(*_CONFIGS)):
            yield self.for_arguments(project, folder, Arguments())

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        program = self.ecosystem.find_program(project, folder, self.name)
        named = [posixpath.normpath(posixpath.join(folder, path)) for path in arguments.values("--rcfile")]
        configs = [*named, *project.find(*_CONFIGS)]
        home = project.environ.get("HOME", "/")
        beyond = [
            posixpath.join(up, name) for up in (*upward(str(project.root))[1:], home) for name in _CONFIGS
        ]
        targets = (posixpath.normpath(posixpath.join(folder, path)) for path in arguments.targets)
        scripts = globs.under(folder, *(f"**/*{suffix}" for suffix in _SUFFIXES), f"**/{_SCRIPT_FOLDERS}/*")
        inputs = Inputs(
            sources=(*map(globs.escape, targets), *scripts),
            environment=(*(f"**/{name}" for name in _CONFIGS), "**/.gitignore"),
            installed=(*beyond, f"{home}/.config/shellcheckrc"),
        )
        listed = [path for config in configs for path in _source_paths(project.read(config) or "")]
        listed += (path for paths in arguments.values("-P", "--source-path") for path in paths.split(":"))
        return self.spec(
            folder,
            program,
            arguments.words,
            inputs + settings_files(project, named),
            argv=(program or self.name, *arguments.flags),
            options=ShellOptions(
                config=next(iter(configs), _CONFIGS[0]),
                targets=arguments.targets or (".",),
                source_paths=tuple(listed),
            ),
            problem="" if program else self.not_installed(project, folder),
            reason=f"{configs[0]} configures it" if configs else "a command names it",
        )


class ShellCheckCommand(CommandChecker[ShellOptions]):
    async def check(self, job: Job) -> Run:
        files = await run_sync(files_in, self.setup, job.snapshot, self.options.targets, self._is_script)
        if not files:
            return replace(Run.complete([]), checked=frozenset())
        done = await self.execute(job, [*self.spec.argv, *self.command.arguments.split(), "--", *files])
        run = await run_sync(self.read, done)
        scripts = [os.path.normpath(self.setup.cwd / file) for file in files]
        followed = await run_sync(reachable, scripts, self._may_source)
        reads = {path for path in followed if self.setup.relative(path) not in job.snapshot}
        return replace(run, reads=run.reads | reads, checked=self.checked.among(files))

    def _is_script(self, path: str, target: str) -> bool:
        if "." in posixpath.basename(path):
            return path.endswith(_SUFFIXES)
        try:
            with open(self.setup.root / path, "rb") as file:
                return bool(_SHEBANG.match(file.readline(200)))
        except OSError:
            return False

    def _may_source(self, script: str) -> Iterator[str]:
        """Every place where a sourced file is sought, since one may appear there."""
        text, own = read_source(script) or "", os.path.dirname(script)
        folders = ("", own, *self.options.source_paths, *_source_paths(text))
        for name in _SOURCED.findall(re.sub(r"(?m)^[ \t]*#(?!\s*shellcheck).*", "", text)):
            for folder in folders:
                path = os.path.join(self.setup.cwd, folder, re.sub("[\"']", "", name))
                path = os.path.normpath(re.sub(r"^.*/SCRIPTDIR(?=/)", lambda _: own, path))
                if not os.path.isdir(path) and not path.startswith("/dev/"):
                    yield path


def _source_paths(text: str) -> list[str]:
    return re.findall(r"""\bsource-path=["']?([^\s"']+)""", text)


def _parse(output: Output) -> list[Diagnostic]:
    """A finding of any level fails it."""
    return output.each_entry(_finding, "comments")


def _finding(output: Output, entry: Any) -> Diagnostic:
    place, is_first_stage = (entry["file"], entry["line"], entry["column"]), entry["code"] in _SYNTAX_ERRORS
    return output.diagnostic(
        *place, f"SC{entry['code']}", entry["message"], "error", is_first_stage=is_first_stage
    )


def _hides(codes: Sequence[str], code: str) -> bool:
    """By `SC2086`, `2086`, `SC2000-SC3000` or `all`."""
    ranges = ([int(number) for number in re.findall(r"\d{1,9}", each)] for each in codes)
    is_own = code.startswith("SC") and code[2:].isdecimal()
    return is_own and (
        "all" in codes or any(ends and ends[0] <= int(code[2:]) <= ends[-1] for ends in ranges)
    )


TOOL = ShellCheck(
    name="shellcheck",
    kind="lint",
    ecosystem=SHELL,
    is_optional=True,
    flags=Flags(
        switches="-a --check-sourced -x --external-sources --norc --extended-analysis",
        valued="-i --include -e --exclude -o --enable -P --source-path -s --shell -S --severity --rcfile",
        dropped_switches="-C* --color",
        dropped_valued="-f --format -W --wiki-link-count",
        respell=(r"^(-[ieoPsSfW])(?=[^=])", r"\1="),
    ),
    variables="SHELLCHECK_OPTS HOME XDG_CONFIG_HOME",
    checker=ShellCheckCommand,
    command=Command("--format=json1", _parse),
    suppressions=(
        Directive(
            rf"^#\s*shellcheck\s.*\bdisable={CODES}", "# shellcheck disable", "next item or file", _hides
        ),
    ),
    strictness=Strictness(
        errors=r" SC\d+$",
        files={r"\.?shellcheckrc": ""},
        keys={"disable": "skips"},
        names_error=lambda item, error: _hides([item], error.code),
    ),
)
