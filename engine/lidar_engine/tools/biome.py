"""Biome's linter, versions 1 and 2."""

import re
from dataclasses import replace
from typing import Any

from lidar_engine.checking.arguments import Flags
from lidar_engine.checking.checker import Job
from lidar_engine.checking.command import Command, Listing
from lidar_engine.checking.leniency import SLASHES, Directive, SettingKind, Strictness
from lidar_engine.checking.output import Output
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import node
from lidar_engine.process import Finished
from lidar_engine.source.jsonc import read_table, table
from lidar_engine.source.settings import Setting
from lidar_engine.source.tree import USUALLY_BUILT
from lidar_engine.tools.linter import Linter, LinterCommand

_LINT_ONLY = "--formatter-enabled=false"
_PROCESSED = re.compile(r"^  i Files processed:$(.*?)^  i Files fixed:$", re.MULTILINE | re.DOTALL)


class BiomeCommand(LinterCommand):
    """Unless told to heed git, it lints ignored build folders too, which the index leaves out."""

    async def check(self, job: Job) -> Run:
        if not all(path in job.snapshot for path in job.changed or ()):
            self._listed_among = None
        run = await super().check(job)
        beyond = (path for path in run.checked or () if path not in job.snapshot)
        ways = {up for path in beyond for up in upward(path) if not USUALLY_BUILT.isdisjoint(up.split("/"))}
        awaited = (self.setup.cwd / name for name in USUALLY_BUILT)
        reads = [*(self.setup.root / path for path in ways), *(path for path in awaited if not path.exists())]
        return replace(run, reads=run.reads.union(map(str, reads)))


def _parse(output: Output) -> list[Diagnostic | None]:
    return output.each_entry(_finding, "diagnostics")


def _finding(output: Output, entry: Any) -> Diagnostic | None:
    category, place = (entry["category"] or "biome").strip(), entry["location"]
    path, start = place.get("path"), place.get("start") or {}
    line, column = start.get("line"), start.get("column")
    # Earlier versions give byte offsets into a copy of the source.
    if place.get("span") and place.get("sourceCode"):
        before = place["sourceCode"].encode()[: place["span"][0]].decode(errors="ignore")
        line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    path = path.get("file") if isinstance(path, dict) else path
    message = entry["description"] if "description" in entry else entry["message"]
    found = output.diagnostic(
        path, line, column, category, message, entry["severity"], early=category == "parse"
    )
    return None if category == "format" else found  # an override can turn the formatter on again


def _processed(done: Finished) -> list[str] | None:
    """Only its report for people has the list."""
    section = _PROCESSED.search(done.stdout) or _PROCESSED.search(done.stderr)
    return re.findall(r"^  - (.+)", section[1], re.MULTILINE) if section else None


def _has_own_run(text: str, is_covered: bool) -> bool:
    settings = read_table(text)
    is_nested = settings.get("root") is False or settings.get("extends") in ("//", ["//"])
    return not (is_nested and is_covered) and table(settings.get("linter")).get("enabled") is not False


def _only_exclusions(setting: Setting, kind: SettingKind) -> Setting | None:
    return None if setting.name == "includes" and not setting.value.startswith("!") else setting


TOOL = Linter(
    name="biome",
    ecosystem=node.NODE,
    checker=BiomeCommand,
    package="@biomejs/biome",
    config_files=("biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc"),
    extensions="js,jsx,mjs,cjs,ts,tsx,mts,cts,json,jsonc,json5,webmanifest,css,scss,graphql,gql,grit,html,"
    "svg,vue,svelte,astro,md,yaml,yml",
    across_files=r'"(?:project|types)"|noImportCycles|no(?:Unresolved|Private|Deprecated)Imports|Promises"',
    has_own_run=_has_own_run,
    folder_flags=("--config-path",),
    strict_flags=("--error-on-warnings",),
    flags=Flags(
        switches="--no-errors-on-unmatched --skip-parse-errors --error-on-warnings",
        valued="""--config-path --only --skip --diagnostic-level --enforce-assist --vcs-* --files-*
            --*-enabled --*-parse-* --jsx-everywhere --md-analyze-embeds""",
        # --changed and --staged would make the result depend on git's state.
        dropped_switches="""--write --fix --unsafe --apply --apply-unsafe --suppress --watch --staged
            --changed --use-server --verbose --profile-*""",
        dropped_valued="""--reporter* --max-diagnostics --colors --log-* --since --reason --threads
            --*formatter-* --format-with-errors --indent-* --line-*""",
        verbs={"lint": "lint", "check": f"check {_LINT_ONLY}", "ci": f"check {_LINT_ONLY}"},
    ),
    without_formatter=_LINT_ONLY,
    variables="BIOME_* !BIOME_LOG_* !BIOME_THREADS",
    command=Command(
        "--reporter=json --max-diagnostics=none --colors=off",
        _parse,
        listing=Listing(_processed, "--verbose --max-diagnostics=0 --colors=off"),
    ),
    suppressions=(
        Directive(rf"{SLASHES}biome-ignore-(?:all|start) (?P<codes>lint[\w/]*)", "biome-ignore", "rest"),
        Directive(rf"{SLASHES}biome-ignore (?P<codes>lint[\w/]*)", "biome-ignore", "next item"),
    ),
    strictness=Strictness(
        errors=node.LINT_ERRORS,
        files={r"\.?biome\.jsonc?": ""},
        keys={
            r"(overrides\.)?linter\.(enabled|rules\.recommended)": "on",
            r"(overrides\.)?linter\.rules\..+": "level",
            r"(files|linter)\.(ignore|includes)": "excludes",
        },
        on_by_default=("enabled", "recommended"),
        normalise=_only_exclusions,
    ),
)
