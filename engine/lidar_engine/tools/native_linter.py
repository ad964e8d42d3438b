"""What Biome and oxlint share. Both are quick enough to run cold, and print one JSON report."""

import glob
import json
import os
import posixpath
import re
import shlex
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lidar_engine import process
from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec, checker_name
from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic, Run, Severity
from lidar_engine.core.text import one_line, strip_escapes
from lidar_engine.ecosystems import node

# What a config extends, imports or loads as a plug-in.
_NAMED_FILE = re.compile(r"""["']([^"'\s*:]+\.(?:jsonc?|grit|[cm]?[jt]s))["']""")
_BESIDE_CONFIGS = (
    ".gitignore",
    ".ignore",
    ".eslintignore",
    ".editorconfig",
    "tsconfig*.json",
    "package.json",
)


@dataclass(frozen=True, slots=True)
class Linter:
    program: str
    package: str
    config_files: tuple[str, ...]
    extensions: str
    # Words in a config or a flag that turn on rules which follow imports into other packages.
    across_files: str
    open: Callable[[Setup], Checker]

    def spec(
        self,
        project: Project,
        folder: str,
        verb: Sequence[str],
        arguments: Arguments,
        *,
        named_files: Iterable[str] = (),
        warnings_fail: bool = False,
    ) -> Spec:
        """`named_files` are configs and ignore files that flags name, as seen from `folder`."""
        program = node.find_bin(project, folder, self.program)
        named = [posixpath.normpath(posixpath.join(folder, path)) for path in named_files]
        above = (posixpath.join(up, name) for up in project.upward(folder) for name in self.config_files)
        configs = [*filter(project.has, [*named, *above])]
        below = [
            path for path in project.find(*self.config_files) if not folder or path.startswith(f"{folder}/")
        ]
        settings = _with_named_files(project, [*configs, *below, *named])
        said = " ".join([*arguments.flags, *(project.read(path) or "" for path in settings)])
        reaches_out = re.search(self.across_files, said) or any(".." in path for path in arguments.targets)
        scope = "" if reaches_out else folder
        names = (*self.config_files, *_BESIDE_CONFIGS)
        inputs = Inputs(
            sources=globs.under(scope, f"**/*.{{{self.extensions}}}"),
            environment=(
                *node.environment_globs(folder),
                *(pattern for up in project.upward(folder) for pattern in globs.under(up, *names)),
                *globs.under(scope, *(f"**/{name}" for name in names)),
                *(globs.escape(path) for path in settings if project.has(path)),
            ),
            installed=(
                *filter(None, [program]),
                *node.installed_paths(project, folder),
                *(os.path.normpath(project.root / path) for path in settings if not project.has(path)),
            ),
        )
        install = "" if program else node.install_hint(project, folder, self.package)
        return Spec(
            name=checker_name(self.program, folder),
            tool=self.program,
            folder=folder,
            kind="lint",
            label=shlex.join([self.program, *verb, *arguments.words]),
            inputs=inputs,
            open=self.open,
            argv=(program or self.program, *verb, *arguments.flags),
            options=(
                ("targets", json.dumps([path for path in arguments.targets if path not in (".", "./")])),
                ("whole_folder", "yes" if {".", "./"} & set(arguments.targets or ".") else ""),
                ("config", configs[0] if configs else posixpath.join(folder, "package.json")),
                ("warnings_fail", "yes" if warnings_fail else ""),
            ),
            problem=f"{self.program} is not installed; run `{install}`" if install else "",
            reason=f"{configs[0]} configures it" if configs else "a command names it",
            version_argv=(program, "--version") if program else (),
        )


class NativeLinter(Checker):
    REPORT_FLAGS: tuple[str, ...]

    async def check(self, job: Job) -> Run:
        return self.read(await self.run_tool(job))

    async def run_tool(self, job: Job) -> process.Finished:
        argv = [*self.spec.argv, *self.REPORT_FLAGS, "--", *self._targets()]
        return await process.run(argv, cwd=self.setup.cwd, env=self.environment(job))

    def read(self, done: process.Finished) -> Run:
        try:
            report = json.JSONDecoder().raw_decode(done.stdout, done.stdout.index("{"))[0]
            entries = list(report["diagnostics"])
            found = [diagnostic for entry in entries if (diagnostic := self.diagnostic(entry))]
        except (ValueError, LookupError, TypeError, AttributeError):
            return Run.failed(_why(done))
        if done.status not in (0, 1) or (done.status and not entries):
            return Run.failed(_why(done))
        # Unless told otherwise they lint build output too, which is not watched.
        reads = {str(self.setup.root / diagnostic.file) for diagnostic in found}
        reads -= {str(self.setup.root / path) for path in self.spec.inputs.select(d.file for d in found)}
        if unparsed := {diagnostic.file for diagnostic in found if diagnostic.early}:
            return Run.partial(found, "a syntax error hides a file's lints", unreached=unparsed, reads=reads)
        return Run.complete(found, reads=reads)

    @abstractmethod
    def diagnostic(self, entry: dict[str, Any]) -> Diagnostic | None: ...

    def severity_of(self, word: str) -> Severity:
        is_mild = word in ("info", "information", "hint", "advice")
        return (
            "warning" if is_mild or (word == "warning" and not self.spec.option("warnings_fail")) else "error"
        )

    def file_of(self, path: str | None) -> str:
        return self.setup.relative(path) if path else self.spec.option("config")

    def _targets(self) -> Iterator[str]:
        """Both leave globs to the shell."""
        if self.spec.option("whole_folder"):
            yield "."
        for target in json.loads(self.spec.option("targets")):
            is_literal = os.path.lexists(self.setup.cwd / target)
            matches = [] if is_literal else glob.glob(target, root_dir=self.setup.cwd, recursive=True)
            yield from sorted(matches) or [target]


def _with_named_files(project: Project, configs: Sequence[str]) -> list[str]:
    paths = list(dict.fromkeys(configs))
    for path in paths:  # grows as it goes
        text = project.read(path) or ""
        # In JSON, only these keys load files; others, such as `ignorePatterns`, name mere sources.
        lists = re.findall(r'"(?:extends|plugins|jsPlugins)"\s*:\s*(\[[^\]]*\]|"[^"]*")', text)
        imports = re.findall(r"""\b(?:from|import|require)[\s(]*(["'][^"']+["'])""", text)
        for name in _NAMED_FILE.findall(" ".join(lists + imports)):
            if (named := posixpath.normpath(posixpath.join(posixpath.dirname(path), name))) not in paths:
                paths.append(named)
    return paths


def _why(done: process.Finished) -> str:
    """Their first complaint names the cause; their last words only say that there was one."""
    said = strip_escapes(f"{done.stdout}\n{done.stderr}")
    first = re.search(r"^ +[×x] (?!Some errors)(.+(?:\n +[|│] .+)*)|^(No files found.+)", said, re.MULTILINE)
    if first and done.status > 0:
        return one_line(first[1] or first[2], 240)
    return "printed a report that could not be read" if done.out.startswith(b"{") else done.describe()
