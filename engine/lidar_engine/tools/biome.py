"""Biome's linter, versions 1 and 2."""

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
from lidar_engine.tools.typescript.configs import parse_jsonc

PROGRAMS = ("biome",)

_FLAGS = Flags(
    switches="--no-errors-on-unmatched --skip-parse-errors --error-on-warnings",
    valued="--config-path --only --skip --diagnostic-level --enforce-assist --vcs-* --files-* --*-enabled "
    "--*-parse-* --jsx-everywhere --md-analyze-embeds",
    # --changed and --staged would make the result depend on git's state.
    dropped_switches="--write --fix --unsafe --apply --apply-unsafe --suppress --watch --staged --changed "
    "--use-server --verbose --profile-*",
    dropped_valued="--reporter* --max-diagnostics --colors --log-* --since --reason --threads "
    "--*formatter-* --format-with-errors --indent-* --line-*",
)


class Biome(NativeLinter):
    REPORT_FLAGS = ("--reporter=json", "--max-diagnostics=none", "--colors=off")

    def diagnostic(self, entry: dict[str, Any]) -> Diagnostic | None:
        category, place = entry["category"] or "biome", entry["location"]
        if category == "format":  # an override can turn the formatter on again
            return None
        path, start = place.get("path"), place.get("start") or {}
        line, column = start.get("line"), start.get("column")
        # Earlier versions give byte offsets into a copy of the source.
        if place.get("span") and place.get("sourceCode"):
            before = place["sourceCode"].encode()[: place["span"][0]].decode(errors="ignore")
            line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
        return Diagnostic(
            self.file_of(path.get("file") if isinstance(path, dict) else path),
            position(line),
            position(column),
            category.strip(),
            (entry["description"] if "description" in entry else entry["message"]).strip(),
            self.severity_of(entry["severity"]),
            early=category == "parse",
        )


_BIOME = Linter(
    program="biome",
    package="@biomejs/biome",
    config_files=("biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc"),
    extensions="js,jsx,mjs,cjs,ts,tsx,mts,cts,json,jsonc,json5,webmanifest,css,scss,graphql,gql,grit,html,"
    "svg,vue,svelte,astro,md,yaml,yml",
    across_files=r'"(?:project|types)"|noImportCycles|no(?:Unresolved|Private|Deprecated)Imports|Promises"',
    open=Biome,
)


def detect(project: Project) -> Iterator[Spec]:
    linted: list[str] = []
    for path in project.find(*_BIOME.config_files):
        folder, settings = posixpath.dirname(path), parse_jsonc(project.read(path))
        linter = settings.get("linter")
        is_nested = settings.get("root") is False or settings.get("extends") in ("//", ["//"])
        if folder in linted or (is_nested and any(up in linted for up in project.upward(folder))):
            continue
        if not (isinstance(linter, dict) and linter.get("enabled") is False):
            linted.append(folder)
            yield _BIOME.spec(project, folder, ["lint"], Arguments())


def from_command(project: Project, folder: str, argv: Sequence[str]) -> Sequence[Spec] | None:
    arguments = _FLAGS.sift(argv[2:])
    if arguments is None or "".join(argv[1:2]) not in ("lint", "check", "ci"):
        return None
    verb = ["lint"] if argv[1] == "lint" else ["check", "--formatter-enabled=false"]
    configs = [
        file
        for path in arguments.values("--config-path")
        for file in (
            [path] if re.search(r"\.jsonc?$", path) else [f"{path}/{n}" for n in _BIOME.config_files]
        )
    ]
    warnings_fail = arguments.has("--error-on-warnings")
    return [_BIOME.spec(project, folder, verb, arguments, named_files=configs, warnings_fail=warnings_fail)]
