"""oxlint."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.formats.common import position
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Diagnostic
from lidar_engine.tools.native_linter import Linter, NativeLinter

PROGRAMS = ("oxlint",)

_FLAGS = Flags(
    switches="--*-plugin --no-ignore --quiet --deny-warnings --report-unused-disable-directives "
    "--disable-nested-config --type-aware --type-check --no-error-on-unmatched-pattern",
    valued="-c --config --tsconfig -A -W -D --allow --warn --deny --ignore-path --ignore-pattern "
    "--max-warnings --report-unused-disable-directives-severity",
    dropped_switches="--fix --fix-* --silent",
    dropped_valued="-f --format --threads",
)
# They change only the exit status, and with --quiet make it 1 with nothing to show for it.
_THRESHOLDS = ("--deny-warnings", "--max-warnings")


class Oxlint(NativeLinter):
    REPORT_FLAGS = ("--format=json",)

    def diagnostic(self, entry: dict[str, Any]) -> Diagnostic:
        span = (entry.get("labels") or [{}])[0].get("span", {})
        code, message = entry.get("code") or "", entry["message"].strip()
        # Rules have codes. What has a place but no code comes from the parser.
        is_syntax = bool(span) and not code and not message.startswith("Unused ")
        return Diagnostic(
            self.file_of(entry.get("filename")),
            position(span.get("line")),
            position(span.get("column")),
            re.sub(r"\((.+)\)$", r"/\1", code) or ("parse" if is_syntax else "oxlint"),
            message,
            self.severity_of(entry["severity"]),
            early=is_syntax,
        )


_OXLINT = Linter(
    program="oxlint",
    package="oxlint",
    config_files=(".oxlintrc.json", ".oxlintrc.jsonc", "oxlint.config.ts", "oxlint.config.mts"),
    extensions="js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro",
    across_files=r"""type-?(?:[aA]ware|[cC]heck)|--import-plugin|["']import["'/]""",
    open=Oxlint,
)


def detect(project: Project) -> Iterator[Spec]:
    """One run reads the configs below its folder too."""
    folders = dict.fromkeys(posixpath.dirname(path) for path in project.find(*_OXLINT.config_files))
    for folder in folders:
        if sum(parent in folders for parent in project.upward(folder)) == 1:
            yield _OXLINT.spec(project, folder, [], Arguments())


def from_command(project: Project, folder: str, argv: Sequence[str]) -> Sequence[Spec] | None:
    # `-Dno-debugger` is `-D no-debugger`.
    arguments = _FLAGS.sift([re.sub(r"^(-[AWDcf])(?=[^=])", r"\1=", word) for word in argv[1:]])
    if arguments is None:
        return None
    kept = tuple(option for option in arguments.options if option[0] not in _THRESHOLDS)
    spec = _OXLINT.spec(
        project,
        folder,
        [],
        Arguments(kept, arguments.targets),
        named_files=arguments.values("-c", "--config", "--tsconfig", "--ignore-path"),
        warnings_fail=arguments.has("--deny-warnings") or "0" in arguments.values("--max-warnings"),
    )
    return [spec]
