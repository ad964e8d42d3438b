"""pyrefly, run cold each time: it is quick, and its language server misses errors."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from lidar_engine.checking.arguments import Flags
from lidar_engine.checking.command import Command, Listing, Sample
from lidar_engine.checking.leniency import BRACKETED, Directive, Strictness
from lidar_engine.checking.output import Output, Unreadable
from lidar_engine.core.model import Diagnostic
from lidar_engine.ecosystems import python
from lidar_engine.ecosystems.python.checker import PythonCommand
from lidar_engine.ecosystems.python.tool import PythonTool
from lidar_engine.process import Finished

_BAD_SETTING = re.compile(r"^ *WARN .*?: (Extra keys found in config: .*)$", re.MULTILINE)


class PyreflyCommand(PythonCommand):
    def argv_for_sample(self) -> Sequence[str]:
        """Unless it is given a config, pyrefly looks for one beside the sample."""
        argv = super().argv_for_sample()
        names_config = any(word == "-c" or word.startswith("--config=") for word in argv)
        if names_config or not self.options.is_configured:
            return argv
        return [*argv, f"--config={self.setup.root / self.options.config}"]


def _parse(output: Output) -> list[Diagnostic | None]:
    if "failed to parse" in output.done.stderr:
        raise Unreadable
    return output.each_entry(_finding, "errors")


def _finding(output: Output, entry: Any) -> Diagnostic | None:
    place, level = (entry["path"], entry["line"], entry["column"]), entry.get("severity")
    code, message = entry["name"], " ".join(entry["description"].split())
    found = output.diagnostic(*place, code, message, level, is_first_stage=code == "parse-error")
    # It prints this note always, and other notes only where `min-severity` makes them fail.
    return None if code == "reveal-type" and level == "info" else found


def _bad_settings(output: Output) -> Iterator[Diagnostic]:
    for text in _BAD_SETTING.findall(output.done.stderr):
        yield output.diagnostic(None, 1, 1, "config", text, "warning")


def _covered(done: Finished) -> list[str] | None:
    lists = re.findall(r"^  Covered files:\n((?:    .+\n)*)", done.stdout, re.MULTILINE)
    return [line[4:] for text in lists for line in text.split("\n")] if lists else None


TOOL = PythonTool(
    name="pyrefly",
    checker=PyreflyCommand,
    config_files=("pyrefly.toml", ".pyrefly.toml", "pyproject.toml"),
    config_flags=("-c", "--config"),
    target_keys=("project-includes", "project_includes"),
    path_keys=("search-path", "search_path", "site-package-path", "site_package_path", "typeshed-path"),
    environment_keys=("python-interpreter-path",),
    path_flags=("--search-path", "--typeshed-path"),
    baseline_keys=("baseline",),
    sources=("**/*.ipynb", "**/{,.}pyrefly.toml"),
    flags=Flags(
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
        verbs={"check": "check"},
    ),
    variables="PYREFLY_* !PYREFLY_{LOG,COLOR,THREADS,VERBOSE}",
    command=Command(
        "--output-format=json",
        _parse,
        remarks=_bad_settings,
        listing=Listing(_covered, "--max-files=all", verb="dump-config"),
        sample=Sample("sample.py", 'count: int = ""\n', "--warn=bad-assignment"),
    ),
    says_no_files="No Python files matched pattern",
    suppressions=(
        Directive(r"#\s*pyrefly:\s*ignore-errors", "# pyrefly: ignore-errors", "file"),
        Directive(rf"#\s*pyrefly:\s*ignore\b{BRACKETED}", "# pyrefly: ignore", "line or next item"),
    ),
    strictness=Strictness(
        errors=python.TYPE_ERRORS,
        files={r"pyrefly\.toml": "", r"pyproject\.toml": r"tool\.pyrefly\."},
        keys={r"(overrides\.)?errors\..+": "level", "project.excludes": "excludes"},
    ),
)
