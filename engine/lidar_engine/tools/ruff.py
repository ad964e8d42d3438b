"""ruff, run cold each time: it is quick enough."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from lidar_engine import process
from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.checker import Job
from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import is_within
from lidar_engine.checking.spec import Spec
from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems.python import packages
from lidar_engine.ecosystems.python.checker import PythonChecker, describe_failure
from lidar_engine.ecosystems.python.specs import make_spec

PROGRAMS = ("ruff",)

_RUFF = packages.Conventions("ruff", (".ruff.toml", "ruff.toml", "pyproject.toml"))
_FLAGS = Flags(
    switches="--{,no-}{preview,respect-gitignore,force-exclude} --ignore-noqa --isolated",
    valued="""--{,extend-}{select,ignore,per-file-ignores,exclude} --target-version --extension --config
        --line-length""",
    dropped_switches="""--{,no-}{fix,fix-only,unsafe-fixes,show-fixes} --diff -w --watch --add-{noqa,ignore}
        --statistics -n --no-cache -e --exit-zero --exit-non-zero-on-fix -v --verbose
        -q --quiet -s --silent""",
    dropped_valued="--output-format -o --output-file --cache-dir --color --{,extend-}{,un}fixable",
)
# `fix = true` in a config would edit the sources.
_CHECK_ONLY = ("--output-format=json", "--no-cache", "--no-fix", "--no-fix-only")
_SYNTAX_CODES = (None, "invalid-syntax", "E999")
_UNREAD = re.compile(r"^(?:warning|error): Failed to (?:lint|read|parse) (.+?): (.*)$", re.MULTILINE)


def detect(project: Project) -> Iterator[Spec]:
    found = packages.find_packages(project, _RUFF)
    excluded = {other for package in found for other in package.nested if _excludes(package, other)}
    for package in found:
        if package.folder not in excluded:
            yield _spec(project, package, Arguments(targets=(package.target,)))


def from_command(project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
    arguments = _FLAGS.sift(argv[1:])
    if arguments is None or arguments.targets[:1] != ("check",):
        return None
    config = next((value for value in arguments.values("--config") if "=" not in value), "")
    package = packages.package_of_command(project, _RUFF, folder, config)
    return [_spec(project, package, replace(arguments, targets=arguments.targets[1:]))]


def _excludes(package: packages.Package, folder: str) -> bool:
    patterns = packages.strings_at(package.settings, "exclude", "extend-exclude")
    return bool(globs.matcher(globs.as_users_write(patterns))(packages.relative_to(folder, package.home)))


def _spec(project: Project, package: packages.Package, arguments: Arguments) -> Spec:
    configs = [package.config, *project.find(*_RUFF.config_files)]
    configs = [
        path
        for path in filter(None, configs)
        if path == package.config or is_within(path, package.folder)
        if not any(is_within(path, other) for other in package.nested)
    ]
    included = [name for name in arguments.targets if "." in posixpath.basename(name).strip(".")]
    for path in configs:  # grows by the files that these extend
        settings = packages.read_settings(project, _RUFF, path)
        included += packages.strings_at(settings, "include", "extend-include")
        for name in packages.strings_at(settings, "extend"):
            extended = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            if extended not in configs:
                configs.append(extended)
    return make_spec(
        project,
        _RUFF,
        package,
        ("check", *arguments.words),
        Ruff,
        kind="lint",
        paths=arguments.targets,
        sources=(
            "**/*.{ipynb,pyw}",
            "**/{.ruff,ruff,pyproject}.toml",
            *(f"**/{posixpath.basename(pattern)}" for pattern in included),
        ),
        configs=configs,
    )


class Ruff(PythonChecker):
    async def check(self, job: Job) -> Run:
        environment = self.environment(job)
        environment.pop("RUFF_OUTPUT_FILE", None)
        program, verb, *words = self.spec.argv
        done = await process.run([program, verb, *_CHECK_ONLY, *words], cwd=self.setup.cwd, env=environment)
        run = read_run(done, self.setup.relative)
        # Outside git, or when told to, ruff also lints folders that are not watched.
        files = {found.file for found in run.diagnostics} - job.snapshot.keys()
        return self.conclude(run, (posixpath.normpath(self.setup.root / file) for file in files))


def read_run(done: process.Finished, relative: Callable[[str], str]) -> Run:
    try:
        entries = json.loads(done.stdout)
        found = [_diagnostic(entry, relative) for entry in entries]
    except (ValueError, KeyError, TypeError, AttributeError):
        return Run.failed(describe_failure(done))
    if not isinstance(entries, list) or done.status not in ((0, 1) if found else (0,)):
        return Run.failed(describe_failure(done))
    # With E902 off, a file that ruff can't read gets only a remark, and the status stays 0.
    found += (
        Diagnostic(relative(path), 1, 1, "E902", reason, early=True)
        for path, reason in _UNREAD.findall(done.stderr)
    )
    return Run.complete(found)


def _diagnostic(entry: Any, relative: Callable[[str], str]) -> Diagnostic:
    place = entry["location"] or {"row": 1, "column": 1}
    cell = f" (cell {entry['cell']})" if entry.get("cell") else ""
    return Diagnostic(
        relative(entry["filename"]),
        max(int(place["row"]), 1),
        max(int(place["column"]), 1),
        str(entry["code"] or entry.get("name") or "invalid-syntax"),
        f"{entry['message']}{cell}",
        "error" if entry.get("severity", "error") in ("error", "fatal") else "warning",
        early=entry["code"] in (*_SYNTAX_CODES, "E902"),
    )
