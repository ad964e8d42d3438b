"""golangci-lint, versions 1 and 2."""

import glob
import json
import mmap
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.command import Command
from lidar_engine.checking.leniency import Directive, Strictness
from lidar_engine.checking.output import Output, Unreadable
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import settings_files
from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import upward
from lidar_engine.core.stamps import stamp
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems import go
from lidar_engine.source.settings import Setting, read_settings
from lidar_engine.tools.go.linter import GoLinter

_CONFIGS = tuple(f".golangci.{suffix}" for suffix in ("json", "toml", "yaml", "yml"))
_FORMATTERS = ("gofmt", "gofumpt", "goimports", "gci", "golines", "swaggo")
_RULE_FILES = (".ruleguard.rules", ".goheader.template-path")
# Its caps and its comparison with a commit would let one finding hide another.
_ALWAYS = """--fix=false --max-issues-per-linter=0 --max-same-issues=0 --uniq-by-line=false --new=false
    --new-from-rev= --new-from-patch= --issues-exit-code=1 --allow-parallel-runners --timeout=24h
    --path-prefix="""
_REPORTS = ("text", "tab", "html", "checkstyle", "code-climate", "junit-xml", "teamcity", "sarif")
_BY_VERSION = {
    1: "--out-format=json",
    2: "--output.json.path=stdout --path-mode=abs --show-stats=false --new-from-merge-base= "
    + " ".join(f"--output.{name}.path=" for name in _REPORTS),
}


class GolangciLint(GoLinter):
    def detect(self, project: Project) -> Iterator[Spec]:
        for folder in go.find_modules(project):
            if project.nearest(folder, *_CONFIGS) is not None:
                yield self.for_arguments(project, folder, self.flags.usual())

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        config = _config_for(project, folder, arguments)
        settings = read_settings(config, project.read(config) or "") or [] if config else []

        def values(key: str) -> list[str]:
            return [setting.value for setting in settings if setting.key == key]

        outside = (*upward(str(project.root))[1:], project.environ.get("HOME", "/"))
        rule_files = sorted(_rule_files(project, posixpath.dirname(config), settings))
        inputs = Inputs(
            environment=globs.under_each(upward(folder), *_CONFIGS) + globs.under(folder, "**/.golangci.*"),
            installed=() if config else tuple(f"{up}/{name}" for up in outside for name in _CONFIGS),
        )
        spec = self.linting(
            project,
            folder,
            replace(arguments, targets=arguments.targets or ("./...",)),
            config,
            inputs + settings_files(project, [*filter(None, [config]), *rule_files]),
            tags=[*values("run.build-tags"), *arguments.values("--build-tags")],
            with_tests="false" not in (arguments.values("--tests") or values("run.tests")),
            rule_files=[project.absolute(path) for path in rule_files],
        )
        wanted = 2 if not config or values("version") else 1
        installed = _major_version(spec.argv[0], stamp(spec.argv[0])) if not spec.problem else None
        if settings and installed not in (None, wanted):
            why = f"{config} is for version {wanted}, and {installed} is installed; install version {wanted}"
            return replace(spec, problem=why)
        ours = f"{_ALWAYS} {_BY_VERSION[installed or wanted]}".split()
        # That mode would edit go.mod.
        ours += ["--modules-download-mode=readonly"] if values("run.modules-download-mode") == ["mod"] else []
        return replace(spec, argv=(*spec.argv, *ours))


def _config_for(project: Project, folder: str, arguments: Arguments) -> str:
    if named := arguments.last("-c", "--config"):
        return posixpath.normpath(posixpath.join(folder, named))
    above = (posixpath.join(up, name) for up in upward(folder) for name in _CONFIGS)
    return "" if arguments.has("--no-config") else next(filter(project.has, above), "")


def _rule_files(project: Project, home: str, settings: Iterable[Setting]) -> Iterator[str]:
    for names in (setting.value for setting in settings if setting.key.endswith(_RULE_FILES)):
        for name in names.split(","):
            pattern = posixpath.normpath(posixpath.join(home, re.sub(r"^\$\{.*?\}/", "", name.strip())))
            project.find(posixpath.basename(pattern))  # so that a new match makes a new plan
            yield from glob.glob(pattern, root_dir=project.root)


@lru_cache(maxsize=8)
def _major_version(program: str, seen: int | None) -> int | None:
    """From the import paths in the program, since planning starts none. None for a launcher."""
    if not os.path.getsize(program):
        return None
    with open(program, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        marks = {2: b"/golangci-lint/v2/pkg/commands", 1: b"/golangci-lint/pkg/commands"}
        return next((version for version, mark in marks.items() if content.find(mark) >= 0), None)


def _parse(output: Output) -> Iterator[Diagnostic]:
    for entry in json.JSONDecoder().raw_decode(output.done.stdout)[0]["Issues"] or ():
        linter, at, message = entry["FromLinter"], entry["Pos"], entry["Text"]
        if linter == "typecheck":  # go compiled it, so the two disagree
            raise Unreadable(
                one_line(f"it could not load {output.setup.relative(at['Filename'])}: {message}", 240)
            )
        level = "warning" if linter in _FORMATTERS else "error"
        yield output.diagnostic(at["Filename"], at["Line"], at["Column"], linter, message, level)


TOOL = GolangciLint(
    name="golangci-lint",
    install="install it from https://golangci-lint.run/",
    cache_variable="GOLANGCI_LINT_CACHE",
    flags=Flags(
        switches="--no-config --fast --fast-only --tests --{en,dis}able-all --exclude-use-default",
        valued="""-c --config -D --disable -E --enable --enable-only --default --build-tags -e --exclude -p
            --presets""",
        dropped_switches="""--fix -v --verbose -n --new --whole-files --allow-{parallel,serial}-runners
            --show-stats --uniq-by-line --print-* --sort-results""",
        dropped_valued="""--timeout --deadline -j --concurrency --color --out-format --output.*.path --path-*
            --max-* --new-from-* --issues-exit-code --modules-download-mode""",
        verbs={"run": "run"},
    ),
    command=Command("", _parse),
    suppressions=(Directive(r"//\s?nolint\b(?::(?P<codes>[\w,-]+))?", "//nolint", "line or next item"),),
    strictness=Strictness(
        errors=r"\.go ",
        files={r"\.golangci\.(ya?ml|toml|json)": ""},
        keys={
            r"linters\.disable|(issues\.exclude-rules|linters\.exclusions\.rules)\.linters": "skips",
            r"linters\.enable": "selects",
            r"issues\.exclude-(dirs|files)|linters\.exclusions\.paths": "excludes",
        },
        excludes_by_regex=True,
    ),
)
