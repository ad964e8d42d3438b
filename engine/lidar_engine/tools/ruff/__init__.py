"""ruff, with no cache of its own: that one misses a folder that appears."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.command import Command, Listing
from lidar_engine.checking.leniency import BRACKETED, Directive, SettingKind, Strictness
from lidar_engine.checking.output import Output
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import settings_files
from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import relative_to, upward
from lidar_engine.ecosystems.python.checker import PythonOptions
from lidar_engine.ecosystems.python.packages import Package, strings_at
from lidar_engine.ecosystems.python.tool import PythonTool
from lidar_engine.process import Finished
from lidar_engine.source.settings import Setting
from lidar_engine.tools.ruff.checker import RuffChecker, RuffOptions

_UNREAD = re.compile(r"^(?:warning|error): Failed to (?:lint|read|parse) (.+?)(?::(\d+):(\d+))?: (.*)$", re.M)
_CHECKING = re.compile(r"\[DEBUG\] Checking: (.+)")
_NOQA = r"(?i:noqa)\b(?::\s*(?P<codes>[A-Z]+\d+(?:[,\s]+[A-Z]+\d+)*))?"


class Ruff(PythonTool):
    def detect(self, project: Project) -> Iterable[Spec]:
        found = self.packages(project)
        excluded = {other for package in found for other in package.nested if _excludes(package, other)}
        for package in found:
            if package.folder not in excluded:
                yield self.package_spec(project, package, self.flags.usual(package.target))

    def config_named(self, arguments: Arguments) -> str:
        return next((value for value in arguments.values("--config") if "=" not in value), "")

    def package_spec(self, project: Project, package: Package, arguments: Arguments) -> Spec:
        spec = super().package_spec(project, package, arguments)
        options = RuffOptions(
            **{each.name: getattr(spec.options, each.name) for each in fields(PythonOptions)},
            words=replace(arguments, targets=()).words,
            src=tuple(sorted(self._src(project, package))),
        )
        # Its config's own `fixable` has already decided which errors have a fix.
        fixing = (spec.argv[0], *options.words, "--fix", "--fixable={codes}") if spec.argv else ()
        return replace(spec, options=options, fix_argv=fixing)

    def further_inputs(self, project: Project, package: Package, arguments: Arguments) -> Inputs:
        """It obeys every config below its folder, and lints whatever these or its targets name."""
        configs = self.with_extended(project, self._configs(project, package), "extend")
        included = [name for name in arguments.targets if "." in posixpath.basename(name).strip(".")]
        included += strings_at(
            [self.settings_in(project, path) for path in configs], "include", "extend-include"
        )
        sources = globs.under(package.folder, *(f"**/{posixpath.basename(pattern)}" for pattern in included))
        return Inputs(sources) + settings_files(project, configs)

    def _configs(self, project: Project, package: Package) -> list[str]:
        below = project.find_below(package.folder, *self.config_files)
        return [package.config, *(path for path in below if set(upward(path)).isdisjoint(package.nested))]

    def _src(self, project: Project, package: Package) -> set[str]:
        """An inherited `src` may be meant from either config's folder, so both count."""
        found = {project.absolute(package.home, name) for name in (".", "src")}
        for config in filter(None, self._configs(project, package)):
            for path in self.with_extended(project, [config], "extend"):
                for name in (".", "src", *strings_at(self.settings_in(project, path), "src")):
                    for folder in {posixpath.dirname(config), posixpath.dirname(path)}:
                        root = project.absolute(folder, os.path.expanduser(name))
                        found.update(glob.glob(root) if "*" in name else [root])
        return found


def _excludes(package: Package, folder: str) -> bool:
    patterns = strings_at(package.settings, "exclude", "extend-exclude")
    return bool(globs.matcher(globs.as_users_write(patterns))(relative_to(folder, package.home)))


def _parse(output: Output) -> Iterator[Diagnostic]:
    for entry in output.entries():
        at, cell = entry["location"] or {}, f" (cell {entry['cell']})" if entry.get("cell") else ""
        place = entry["filename"], at.get("row"), at.get("column")
        code = entry["code"] or entry.get("name") or "invalid-syntax"
        is_first_stage = entry["code"] in (None, "invalid-syntax", "E999", "E902")
        found = output.diagnostic(
            *place, code, entry["message"] + cell, entry.get("severity"), is_first_stage=is_first_stage
        )
        is_safe = (entry.get("fix") or {}).get("applicability") == "safe"
        yield replace(found, is_fixable=True) if is_safe else found


def _unread_files(output: Output) -> Iterator[Diagnostic]:
    """With E902 off, a file that ruff can't read gets only a remark, and the status stays 0."""
    for path, line, column, reason in _UNREAD.findall(output.done.stderr):
        # Up to 0.4 a syntax error is such a remark too, and also an entry if E999 is on.
        if not line or '"E999"' not in output.done.stdout:
            code = "E999" if line else "E902"
            yield output.diagnostic(path, line or 1, column or 1, code, reason, "error", is_first_stage=True)


def _linted(done: Finished) -> list[str] | None:
    """From its log, since `--show-files` also lists what `lint.exclude` leaves out."""
    return _CHECKING.findall(done.stderr) if "Identified files to lint" in done.stderr else None


def _per_file(setting: Setting, kind: SettingKind) -> Setting:
    is_for_files = kind == "skips" and "ignores." in setting.key
    return replace(setting, name="per-file-ignores", scope=(setting.name,)) if is_for_files else setting


TOOL = Ruff(
    name="ruff",
    kind="lint",
    config_files=(".ruff.toml", "ruff.toml", "pyproject.toml"),
    sources=("**/*.{ipynb,pyw}", "**/{.ruff,ruff,pyproject}.toml"),
    flags=Flags(
        switches="--{,no-}{preview,respect-gitignore,force-exclude} --ignore-noqa --isolated",
        valued="""--{,extend-}{select,ignore,per-file-ignores,exclude} --target-version --extension --config
            --line-length""",
        dropped_switches="""--{,no-}{fix,fix-only,unsafe-fixes,show-fixes} --diff -w --watch
            --add-{noqa,ignore} --statistics -n --no-cache -e --exit-zero --exit-non-zero-on-fix -v --verbose
            -q --quiet -s --silent""",
        dropped_valued="--output-format -o --output-file --cache-dir --color --{,extend-}{,un}fixable",
        verbs={"check": "check"},
    ),
    variables="!PYTHON* RUFF_* !RUFF_{OUTPUT_*,CACHE_DIR,NO_CACHE}",
    checker=RuffChecker,
    # `fix = true` in a config would edit the sources.
    command=Command(
        "--output-format=json --no-cache --no-fix --no-fix-only",
        _parse,
        remarks=_unread_files,
        unset="RUFF_OUTPUT_FILE",
        listing=Listing(_linted, "--verbose --select=E902 --no-cache --no-fix --no-fix-only"),
    ),
    suppressions=(
        Directive(rf"^#\s*(?:ruff|flake8):\s*{_NOQA}", "# ruff: noqa", "file"),
        Directive(rf"^#\s*ruff:\s*disable{BRACKETED}", "# ruff: disable", "rest"),
        Directive(rf"^#\s*ruff:\s*file-ignore{BRACKETED}", "# ruff: file-ignore", "file"),
        Directive(rf"#\s*ruff:\s*ignore{BRACKETED}", "# ruff: ignore", "line or next item"),
        Directive(rf"#\s*{_NOQA}", "# noqa", "line"),
    ),
    strictness=Strictness(
        errors=r"\.(pyi?|ipynb) [A-Z]+\d+$",
        files={
            r"\.?ruff\.toml": "",
            r"pyproject\.toml": r"tool\.ruff\.",
        },
        keys={
            r"(lint\.)?(extend.)?(ignore|per.file.ignores(\..+)?)": "skips",
            r"(lint\.)?(extend.)?select": "selects",
            r"(lint\.)?(extend.)?exclude": "excludes",
        },
        normalise=_per_file,
    ),
)
