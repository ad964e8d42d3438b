"""ty: its command, and for edits its language server."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.command import Command, Listing, Sample
from lidar_engine.checking.leniency import BRACKETED, Directive, Strictness
from lidar_engine.checking.output import Output, Unreadable
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Diagnostic
from lidar_engine.ecosystems import python
from lidar_engine.ecosystems.python.packages import Package
from lidar_engine.ecosystems.python.tool import PythonTool
from lidar_engine.process import Finished
from lidar_engine.tools.ty.checker import EARLY_CODES, ResidentTy

# These decide only the exit status, so the language server can do without them.
_STATUS_FLAGS = ("--error-on-warning", "--exit-zero", "--exit-zero-on-warning")


class Ty(PythonTool):
    def package_spec(self, project: Project, package: Package, arguments: Arguments) -> Spec:
        """The server takes its settings from the config in its folder, and from nowhere else."""
        spec = super().package_spec(project, package, arguments)
        is_plain = not arguments.without(*_STATUS_FLAGS).options and arguments.targets in ((), (".",))
        is_own = os.path.dirname(package.config) == package.folder and "baseline" not in package.settings
        return replace(spec, open=ResidentTy) if is_plain and is_own else spec


def _parse(output: Output) -> Iterator[Diagnostic]:
    entries = [entry for entry in output.entries() if entry["severity"] != "info"]
    # Status 2 also stands for a file that it could not read, which is among the findings.
    if output.done.status == 2 and all(entry["check_name"] != "io" for entry in entries):
        raise Unreadable
    for entry in entries:
        code, place = entry["check_name"], entry["location"]
        path, at = place["path"], place["positions"]["begin"]
        message, is_first_stage = entry["description"].removeprefix(f"{code}: "), code in EARLY_CODES
        yield output.diagnostic(
            path, at["line"], at["column"], code, message, entry["severity"], is_first_stage=is_first_stage
        )


def _checked(done: Finished) -> list[str] | None:
    paths = re.findall(r"^DEBUG Checking file '(.+)'$", done.stderr, re.MULTILINE)
    return paths if paths or "Indexed 0 file" in done.stderr else None


TOOL = Ty(
    name="ty",
    config_files=("ty.toml", "pyproject.toml"),
    config_flags=("--config-file",),
    target_keys=("src.include",),
    path_keys=("environment.root", "environment.extra-paths", "environment.typeshed"),
    path_flags=("--project", "--typeshed", "--extra-search-path"),
    environment_keys=("environment.python",),
    baseline_keys=("baseline",),
    sources=("**/*.ipynb",),
    flags=Flags(
        switches=" ".join(["--{,no-}{respect-ignore-files,force-exclude,exclude-scripts}", *_STATUS_FLAGS]),
        valued="""--baseline --project --python --typeshed --extra-search-path --python-{version,platform} -c
            --config --config-file --error --warn --ignore --exclude""",
        dropped_switches="""--fix --add-ignore --update-baseline -W --watch -v -vv -vvv --verbose -q -qq
            --quiet --no-progress""",
        dropped_valued="--output-format --color",
        verbs={"check": "check"},
    ),
    variables="TY_* !TY_{LOG*,OUTPUT_FORMAT,MAX_PARALLELISM} XDG_CONFIG_HOME",
    command=Command(
        "--output-format=gitlab --no-progress",
        _parse,
        (0, 1, 2),
        unset="CI_PROJECT_DIR",
        env=(("TY_LOG", "ty_project=info,ty_python_semantic::types=debug"),),
        listing=Listing(_checked),
        # It warns of an unknown rule, whatever the config includes or turns off.
        sample=Sample("sample.py", "", "--warn=no-such-rule"),
    ),
    suppressions=(Directive(rf"#\s*ty:\s*ignore\b{BRACKETED}", "# ty: ignore", "line"),),
    strictness=Strictness(
        errors=python.TYPE_ERRORS,
        files={r"ty\.toml": "", r"pyproject\.toml": r"tool\.ty\."},
        keys={r"(overrides\.)?rules\..+": "level", r"src\.exclude": "excludes"},
    ),
)
