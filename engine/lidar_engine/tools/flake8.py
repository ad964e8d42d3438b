"""flake8. A file's findings depend on its own text, so an edit lints only the files that changed."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.command import Command
from lidar_engine.checking.leniency import Strictness
from lidar_engine.checking.output import Output, plain
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs
from lidar_engine.checking.tool import settings_files
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within, relative_to, upward
from lidar_engine.ecosystems.python.linter import LintCommand, LintOptions, PythonLinter
from lidar_engine.ecosystems.python.packages import Package
from lidar_engine.source.settings import ini_sections
from lidar_engine.tools import ruff

_FINDING = re.compile(r"^(\S.*?):(\d{1,9}):(-?\d{1,9}): ([A-Z]+\d+):? (.*)$", re.MULTILINE)
_USUALLY_EXCLUDED = (".svn", "CVS", ".bzr", ".hg", ".git", "__pycache__", ".tox", ".nox", ".eggs", "*.egg")
_PLUG_INS = "local-plugins"


class Flake8(PythonLinter):
    def settings_in(self, project: Project, path: str) -> Mapping[str, Any] | None:
        text = project.read(path) or ""
        if not re.search(rf"^\[flake8(:{_PLUG_INS})?\]", text, re.MULTILINE):
            return None
        sections = ini_sections(text)
        own = {name.replace("_", "-"): value for name, value in sections.get("flake8", {}).items()}
        return own | ({_PLUG_INS: "true"} if f"flake8:{_PLUG_INS}" in sections else {})

    def items(self, value: Any) -> Sequence[str]:
        return re.findall(r"[^\s,]+", value)

    def all_settings(self, project: Project, package: Package, arguments: Arguments) -> Mapping[str, Any]:
        settings: dict[str, Any] = {}
        for path in () if arguments.has("--isolated") else self._configs(package, arguments):
            settings |= self.settings_in(project, path) or {}
            # A pattern with a slash starts at the folder of the config that has it.
            for key in settings.keys() & {"exclude", "extend-exclude"}:
                start = relative_to(posixpath.dirname(path), package.home)
                items = self.items(settings[key])
                settings[key] = ",".join(posixpath.join(start, i) if "/" in i else i for i in items)
        return settings | {flag.removeprefix("--"): value or "" for flag, value in arguments.options}

    def file_names(self, options: LintOptions) -> Sequence[str]:
        return dict(options.settings).get("filename", ())

    def further_inputs(self, project: Project, package: Package, arguments: Arguments) -> Inputs:
        return settings_files(project, self._configs(package, arguments))

    def _configs(self, package: Package, arguments: Arguments) -> list[str]:
        return [*filter(None, [package.config]), *map(package.locate, arguments.values("--append-config"))]


class Flake8Command(LintCommand):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        patterns = (
            *self.settings.get("exclude", _USUALLY_EXCLUDED),
            *self.settings.get("extend-exclude", ()),
        )
        self._excluded = [os.path.normpath(setup.cwd / each) if "/" in each else each for each in patterns]
        self._found: list[Diagnostic] = []
        self._inputs: set[str] = set()

    async def check(self, job: Job) -> Run:
        files = {self.setup.relative(file): file for file in await self.files(job)}
        # Plug-ins that sort imports ask which modules there are, and a local one is itself a source file.
        is_all = job.environment_changed or job.snapshot.keys() != self._inputs or _PLUG_INS in self.settings
        changed = files.keys() if is_all or job.changed is None else job.changed
        run = await self.lint(job, [file for path, file in files.items() if path in changed])
        if run.outcome == "failed":
            return run
        kept = (each for each in self._found if each.file in files and each.file not in changed)
        self._found, self._inputs = [*kept, *run.diagnostics], set(job.snapshot)
        reads = (os.path.normpath(self.setup.root / path) for path in files.keys() - job.snapshot.keys())
        linted = [file for path, file in files.items() if not self._is_excluded(path)]
        return self.conclude(self._found, reads, self.checked.among(linted))

    def would_lint(self, path: str, target: str) -> bool:
        names = self.settings.get("filename", ("*.py",))
        on_the_way = (part for part in upward(path) if part and is_within(part, target))
        return any(fnmatch.fnmatch(f"./{path}", name) for name in names) and not any(
            map(self._is_excluded, on_the_way)
        )

    def _is_excluded(self, path: str) -> bool:
        names = posixpath.basename(path), os.path.normpath(f"{self.setup.root}/{path}")
        return any(fnmatch.fnmatch(name, pattern) for pattern in self._excluded for name in names)


def _parse(output: Output) -> Iterator[Diagnostic]:
    for path, line, column, code, message in _FINDING.findall(plain(output.done.stdout)):
        yield output.diagnostic(
            path, line, column, code, message, "error", is_first_stage=code in ("E999", "E902")
        )


TOOL = Flake8(
    name="flake8",
    config_files=("setup.cfg", "tox.ini", ".flake8"),
    config_flags=("--config",),
    heeded=f"exclude extend-exclude filename {_PLUG_INS}",
    flags=Flags(
        switches="--isolated --hang-closing --disable-noqa --doctests --exit-zero",
        valued="""--{,append-}config --{,extend-}{select,ignore,exclude} --filename --per-file-ignores
            --max-{line-length,doc-length,complexity} --indent-size --builtins --enable-extensions
            --require-plugins --docstring-convention""",
        dropped_switches="-v --verbose -q --quiet --count --{,no-}show-source --statistics --tee --benchmark",
        dropped_valued="--format --output-file --color -j --jobs",
    ),
    checker=Flake8Command,
    command=Command("--format=default --no-show-source", _parse),
    suppressions=tuple(each for each in ruff.TOOL.suppressions if "noqa" in each.how),
    strictness=Strictness(
        errors=r"\.pyi? [A-Z]+\d+$",
        files={r"\.flake8|setup\.cfg|tox\.ini": r"flake8\."},
        keys={
            r"(extend.)?ignore|per.file.ignores": "skips",
            r"(extend.)?select": "selects",
            r"(extend.)?exclude": "excludes",
        },
    ),
)
