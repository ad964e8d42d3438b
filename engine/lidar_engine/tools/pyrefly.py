"""pyrefly, run cold each time: it is quick, and its language server misses errors."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from lidar_engine import process
from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.checker import Job
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems.python import packages
from lidar_engine.ecosystems.python.checker import PythonChecker, describe_failure
from lidar_engine.ecosystems.python.specs import make_spec

PROGRAMS = ("pyrefly",)

_PYREFLY = packages.Conventions(
    "pyrefly",
    ("pyrefly.toml", ".pyrefly.toml", "pyproject.toml"),
    target_keys=("project-includes", "project_includes"),
    path_keys=("search-path", "search_path", "site-package-path", "site_package_path", "typeshed-path"),
    environment_keys=("python-interpreter-path",),
)
_FLAGS = Flags(
    switches="""-a --check-all --force-exclude --exclude-scripts --skip-interpreter-query
        --disable-*-heuristics
        --{permissive-ignores,use-ignore-files,check-unannotated-defs,infer-with-first-use} --strict-*""",
    valued="""-c --config -p --preset --{,extend-}project-excludes --baseline --min-severity --search-path
        --python-{version,platform} --site-package{,s}-path --typeshed-path
        --replace-{,untyped-}imports-with-any --ignore-missing-imports --untyped-def-behavior
        --infer-return-types --error --warn --ignore --info""",
    dropped_switches="""--watch -v --verbose --suppress-errors --remove-unused-ignores
        --{update,prune}-baseline --count-errors --summarize-errors --summary""",
    dropped_valued="""-o --output --output-format --color -j --threads --progress-bar --relative-to
        --debug-info --report-* --dependency-graph --python-interpreter-path
        --fallback-python-interpreter-name --conda-environment --script-command""",
)
_NOTHING_TO_CHECK = "No Python files matched pattern"
_BAD_SETTING = re.compile(r"^ *WARN .*?: (Extra keys found in config: .*)$", re.MULTILINE)


def detect(project: Project) -> Iterator[Spec]:
    for package in packages.find_packages(project, _PYREFLY):
        yield _spec(project, package, Arguments(targets=package.targets))


def from_command(project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
    arguments = _FLAGS.sift(argv[1:])
    if arguments is None or arguments.targets[:1] != ("check",):
        return None
    package = packages.package_of_command(project, _PYREFLY, folder, arguments.last("-c", "--config"))
    return [_spec(project, package, replace(arguments, targets=arguments.targets[1:]))]


def _spec(project: Project, package: packages.Package, arguments: Arguments) -> Spec:
    baselines = (*packages.strings_at(package.settings, "baseline"), *arguments.values("--baseline"))
    return make_spec(
        project,
        _PYREFLY,
        package,
        ("check", *arguments.words),
        Pyrefly,
        paths=(*arguments.targets, *arguments.values("--search-path", "--typeshed-path")),
        sources=["**/*.ipynb", "**/{,.}pyrefly.toml"],
        configs=map(package.locate, baselines),
    )


class Pyrefly(PythonChecker):
    async def check(self, job: Job) -> Run:
        reads = await self.unwatched_sources(job)
        program, verb, *words = self.spec.argv
        argv = [program, verb, "--output-format=json", *words]
        done = await process.run(argv, cwd=self.setup.cwd, env=self.environment(job))
        has_sources = any(path.endswith((".py", ".pyi")) and self.owns(path) for path in job.snapshot)
        if _NOTHING_TO_CHECK in done.stderr and not has_sources:
            return Run.complete([], reads=reads)
        return self.conclude(read_run(done, self.setup.relative, self.config), reads)


def read_run(done: process.Finished, relative: Callable[[str], str], config: str) -> Run:
    # A failure has the same status as errors do, and no output.
    try:
        entries = json.loads(done.stdout)["errors"]
        found = [_diagnostic(e, relative) for e in entries if e.get("severity") not in ("info", "hint")]
    except (ValueError, KeyError, TypeError, AttributeError):
        return Run.failed(describe_failure(done))
    if done.status not in ((0, 1) if entries else (0,)) or "failed to parse" in done.stderr:
        return Run.failed(describe_failure(done))
    found += (
        Diagnostic(config, 1, 1, "config", text, "warning") for text in _BAD_SETTING.findall(done.stderr)
    )
    return Run.complete(found)


def _diagnostic(entry: Any, relative: Callable[[str], str]) -> Diagnostic:
    return Diagnostic(
        relative(entry["path"]),
        max(int(entry["line"]), 1),
        max(int(entry["column"]), 1),
        str(entry["name"]),
        " ".join(entry["description"].split()),
        "warning" if entry.get("severity") == "warn" else "error",
        early=entry["name"] == "parse-error",
    )
