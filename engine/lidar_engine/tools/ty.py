"""ty, run cold each time: it is quick enough."""

import json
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

PROGRAMS = ("ty",)

_TY = packages.Conventions(
    "ty",
    ("ty.toml", "pyproject.toml"),
    target_keys=("src.include",),
    path_keys=("environment.root", "environment.extra-paths", "environment.typeshed"),
    environment_keys=("environment.python",),
)
_FLAGS = Flags(
    switches="--{,no-}{respect-ignore-files,force-exclude,exclude-scripts}",
    valued="""--baseline --project --python --typeshed --extra-search-path --python-{version,platform} -c
        --config --config-file --error --warn --ignore --exclude""",
    dropped_switches="""--fix --add-ignore --update-baseline -W --watch -v -vv -vvv --verbose -q -qq --quiet
        --error-on-warning --exit-zero --exit-zero-on-warning --no-progress""",
    dropped_valued="--output-format --color",
)


def detect(project: Project) -> Iterator[Spec]:
    for package in packages.find_packages(project, _TY):
        yield _spec(project, package, Arguments(targets=package.targets))


def from_command(project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
    arguments = _FLAGS.sift(argv[1:])
    if arguments is None or arguments.targets[:1] != ("check",):
        return None
    package = packages.package_of_command(project, _TY, folder, arguments.last("--config-file"))
    return [_spec(project, package, replace(arguments, targets=arguments.targets[1:]))]


def _spec(project: Project, package: packages.Package, arguments: Arguments) -> Spec:
    baselines = (*packages.strings_at(package.settings, "baseline"), *arguments.values("--baseline"))
    return make_spec(
        project,
        _TY,
        package,
        ("check", *arguments.words),
        Ty,
        paths=(*arguments.targets, *arguments.values("--project", "--typeshed", "--extra-search-path")),
        sources=["**/*.ipynb"],
        configs=map(package.locate, baselines),
    )


class Ty(PythonChecker):
    async def check(self, job: Job) -> Run:
        reads = await self.unwatched_sources(job)
        program, verb, *words = self.spec.argv
        argv = [program, verb, "--output-format=gitlab", "--no-progress", *words]
        # In GitLab's CI, ty would write its paths from that folder.
        environment = self.environment(job, CI_PROJECT_DIR=str(self.setup.cwd))
        done = await process.run(argv, cwd=self.setup.cwd, env=environment)
        return self.conclude(read_run(done, self.setup.relative, self.config), reads)


def read_run(done: process.Finished, relative: Callable[[str], str], config: str) -> Run:
    try:
        entries = json.loads(done.stdout)
        found = [_diagnostic(entry, relative, config) for entry in entries if entry["severity"] != "info"]
    except (ValueError, KeyError, TypeError, AttributeError):
        return Run.failed(describe_failure(done))
    # Status 2 also stands for a file that it could not read, which is among the findings.
    allowed = (0, 1, 2) if any(d.code == "io" for d in found) else (0, 1) if found else (0,)
    if not isinstance(entries, list) or done.status not in allowed:
        return Run.failed(describe_failure(done))
    return Run.complete(found)


def _diagnostic(entry: Any, relative: Callable[[str], str], config: str) -> Diagnostic:
    code, place = str(entry["check_name"]), entry["location"]
    begin = place["positions"]["begin"]
    return Diagnostic(
        relative(place["path"]) if place["path"] else config or "pyproject.toml",
        max(int(begin["line"]), 1),
        max(int(begin["column"]), 1),
        code,
        entry["description"].removeprefix(f"{code}: "),
        "warning" if entry["severity"] == "minor" else "error",
        early=code in ("invalid-syntax", "io"),
    )
