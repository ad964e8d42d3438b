"""A linter that is found by its config files and is quick enough to run cold."""

import glob
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.checker import Checker
from lidar_engine.checking.command import CommandChecker, CommandOptions
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import Tool, settings_files
from lidar_engine.checking.variables import mentioned_in
from lidar_engine.core import globs
from lidar_engine.core.graphs import reachable
from lidar_engine.core.paths import upward
from lidar_engine.core.text import one_line, strip_escapes
from lidar_engine.process import Finished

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


@dataclass(frozen=True, slots=True, kw_only=True)
class LinterOptions(CommandOptions):
    targets: tuple[str, ...]
    # Every config that it may use. Empty if the first, which it starts from, is not the project's.
    configs: tuple[str, ...]


class LinterCommand(CommandChecker[LinterOptions]):
    def targets(self) -> Iterator[str]:
        """It leaves globs to the shell."""
        yield "--"
        for target in self.options.targets:
            is_literal = os.path.lexists(self.setup.cwd / target)
            matches = [] if is_literal else glob.glob(target, root_dir=self.setup.cwd, recursive=True)
            yield from sorted(matches) or [target]

    def explain(self, done: Finished) -> str:
        """Its first complaint names the cause; its last words only say that there was one."""
        said = strip_escapes(f"{done.stdout}\n{done.stderr}")
        first = re.search(
            r"^ +[×x] (?!Some errors)(.+(?:\n +[|│] .+)*)|^(No files found.+)", said, re.MULTILINE
        )
        if first and done.status > 0:
            return one_line(first[1] or first[2], 240)
        return "printed a report that could not be read" if done.out.startswith(b"{") else done.describe()


@dataclass(frozen=True, eq=False, kw_only=True)
class Linter(Tool):
    kind: Literal["types", "lint"] = "lint"
    checker: type[Checker[Any]] = LinterCommand
    expands_globs: bool = True
    package: str = ""  # what to install, if that is not its name
    config_files: tuple[str, ...]
    # Whether a config with this text gets a run of its own, given whether one above it has one.
    has_own_run: Callable[[str, bool], bool] = lambda text, is_covered: not is_covered
    extensions: str
    # Words in a config or a flag that turn on rules which follow imports into other packages.
    across_files: str = "(?!)"
    # Flags that name a settings file, and those that may also name its folder.
    file_flags: tuple[str, ...] = ()
    folder_flags: tuple[str, ...] = ()
    # Switches that make a warning fail the command.
    strict_flags: tuple[str, ...] = ()

    def detect(self, project: Project) -> Iterator[Spec]:
        linted: set[str] = set()
        for path in project.find(*self.config_files):
            folder = posixpath.dirname(path)
            is_covered = not linted.isdisjoint(upward(folder))
            if folder not in linted and self.has_own_run(project.read(path) or "", is_covered):
                linted.add(folder)
                yield self.for_arguments(project, folder, self.flags.usual())

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        program = self.ecosystem.find_program(project, folder, self.name)
        named = [posixpath.normpath(posixpath.join(folder, path)) for path in self._named_files(arguments)]
        above = (posixpath.join(up, name) for up in upward(folder) for name in self.config_files)
        configs = [*filter(project.has, [*named, *above])]
        below = project.find_below(folder, *self.config_files)
        settings = reachable([*configs, *below, *named], lambda path: _loaded_by(project, path))
        said = " ".join([*arguments.flags, *(project.read(path) or "" for path in settings)])
        reaches_out = re.search(self.across_files, said) or any(".." in path for path in arguments.targets)
        scope = "" if reaches_out else folder
        names = (*self.config_files, *_BESIDE_CONFIGS)
        inputs = Inputs(
            sources=globs.under(scope, f"**/*.{{{self.extensions}}}"),
            environment=globs.under_each(upward(folder), *names)
            + globs.under(scope, *(f"**/{n}" for n in names)),
        )
        has_own_config = any(map(project.has, named)) if named else bool(configs)
        options = LinterOptions(
            configs=tuple(dict.fromkeys([*configs, *below])) if has_own_config else (),
            config=configs[0] if configs else posixpath.join(folder, "package.json"),
            warnings_fail=arguments.has(*self.strict_flags),
            targets=tuple("." if path == "./" else path for path in arguments.targets) or (".",),
        )
        return self.spec(
            folder,
            program,
            arguments.words,
            inputs + self.ecosystem.inputs(project, folder) + settings_files(project, settings),
            mentioned_in(project, settings),
            argv=(program or self.name, *arguments.verb, *arguments.flags),
            options=options,
            problem="" if program else self.not_installed(project, folder, self.package),
            reason=f"{configs[0]} configures it" if configs else "a command names it",
        )

    def _named_files(self, arguments: Arguments) -> Iterator[str]:
        yield from arguments.values(*self.file_flags)
        for path in arguments.values(*self.folder_flags):
            yield from [path] if re.search(r"\.jsonc?$", path) else (f"{path}/{n}" for n in self.config_files)


def _loaded_by(project: Project, path: str) -> Iterator[str]:
    text = project.read(path) or ""
    # In JSON, only these keys load files; others, such as `ignorePatterns`, name mere sources.
    lists = re.findall(r'"(?:extends|plugins|jsPlugins)"\s*:\s*(\[[^\]]*\]?|"[^"]*")', text)
    imports = re.findall(r"""\b(?:from|import|require)[\s(]*(["'][^"']+["'])""", text)
    for name in _NAMED_FILE.findall(" ".join(lists + imports)):
        yield posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
