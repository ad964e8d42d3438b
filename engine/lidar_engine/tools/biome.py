"""Biome's linter, versions 1 and 2."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.command import Command, Listing
from lidar_engine.checking.leniency import SLASHES, Directive, SettingKind, Strictness
from lidar_engine.checking.output import Output
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems import node
from lidar_engine.process import Finished
from lidar_engine.source.jsonc import read_table, table
from lidar_engine.source.settings import Setting
from lidar_engine.tools import biome_rules
from lidar_engine.tools.linter import Linter
from lidar_engine.tools.per_file_linter import PerFileLinter

_LINT_ONLY = "--formatter-enabled=false"
_IN_FULL = "--max-diagnostics=none --colors=off"
_PROCESSED = re.compile(r"^  i Files processed:$(.*?)^  i Files fixed:$", re.MULTILINE | re.DOTALL)
_SAFE_FIX = "Safe fix: "
# In the report for people: a finding's heading, then any lines up to its safe fix that are no heading.
_SAFELY_FIXABLE = re.compile(
    rf"^(\S.*):(\d+):\d+ (\S+)  FIXABLE  ━+\n(?:(?: .*)?\n)*?  i {_SAFE_FIX}", re.MULTILINE
)
_MOST_FILES_ASKED = 100
# Each takes a process.
_MOST_RULES_ASKED = 60
_SCANNING_DOMAIN = re.compile(rf"^- Name: (?:{'|'.join(biome_rules.SCANNING_DOMAINS)})$", re.MULTILINE)


class BiomeCommand(PerFileLinter):
    file_counts = re.compile(rb'"(?:un)?changed": ?(\d+)')

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._json_omits_fixes = False
        # For each file with findings: its digest and those findings, then the same with their fixes marked.
        self._marked: dict[str, tuple[object, list[Diagnostic]]] = {}
        # For each version and rule, whether the rule judges each file by itself.
        self._is_local_rule: dict[tuple[str, str], bool] = {}

    async def check(self, job: Job) -> Run:
        run = await super().check(job)
        if self._json_omits_fixes and run.outcome != "failed":
            run = replace(run, diagnostics=await self._with_fixes_marked(job, run.diagnostics))
        return run

    def read(self, done: Finished) -> Run:
        # The shorter JSON of later versions has no tags, and names only the fixes that follow a code frame.
        if b'"category":' in done.out:
            self._json_omits_fixes = b'"tags":' not in done.out
        return super().read(done)

    async def judges_files_alone(self, job: Job) -> bool:
        if "BIOME_CONFIG_PATH" in self.environment(job):
            return False
        if any(word.startswith("--only") for word in self.spec.argv):  # it turns rules on
            return False
        rules = biome_rules.named_rules(str(self.setup.root / path) for path in self.options.configs)
        if rules is None or len(rules) > _MOST_RULES_ASKED:
            return False
        if not rules:
            return True
        program = self.spec.argv[0]
        version = (await self.run_program(job, [program, "--version"])).stdout
        for rule in sorted(rules):
            if (version, rule) not in self._is_local_rule:
                done = await self.run_program(job, [program, "explain", rule])
                is_explained = done.status == 0 and rule in done.stdout
                self._is_local_rule[version, rule] = is_explained and not _SCANNING_DOMAIN.search(done.stdout)
            if not self._is_local_rule[version, rule]:
                return False
        return True

    async def _with_fixes_marked(self, job: Job, found: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
        """A second command runs on the files whose text or findings have changed."""
        by_file: dict[str, list[Diagnostic]] = {}
        for each in found:
            by_file.setdefault(each.file, []).append(each)
        known = {} if job.environment_changed or job.follows_dirty_run else self._marked
        states = {file: (job.snapshot.get(file), findings) for file, findings in by_file.items()}
        self._marked = {file: known[file] for file in known if known[file][0] == states.get(file)}
        stale = [file for file in by_file if file not in self._marked]
        doubtful = [
            file for file in stale if not all(d.is_fixable or d.is_first_stage for d in by_file[file])
        ]
        safe = await self._safe_fixes(job, doubtful) if 0 < len(doubtful) <= _MOST_FILES_ASKED else set()
        for file in stale:
            marked = [
                replace(each, is_fixable=True) if (file, each.line, each.code) in safe else each
                for each in by_file[file]
            ]
            self._marked[file] = states[file], marked
        return tuple(each for file in by_file for each in self._marked[file][1])

    async def _safe_fixes(self, job: Job, files: Sequence[str]) -> set[tuple[str, int, str]]:
        """The file, line and code of each finding in these files that has a safe fix."""
        paths = (os.path.relpath(self.setup.root / file, self.setup.cwd) for file in files)
        done = await self.run_program(job, [*self.spec.argv, *_IN_FULL.split(), "--", *paths])
        places = _SAFELY_FIXABLE.findall(done.stderr)
        return {(self.setup.relative(path), int(line), code) for path, line, code in places}


@dataclass(frozen=True, eq=False, kw_only=True)
class Biome(Linter):
    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        spec = super().for_arguments(project, folder, arguments)
        return replace(spec, fix_argv=(*spec.argv, "--write"))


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
        path, line, column, category, message, entry["severity"], is_first_stage=category == "parse"
    )
    if category == "format":  # an override can turn the formatter on again
        return None
    # Version 1 sorts imports with --write, though it calls that no fix.
    is_fixable = category == "organizeImports" or _has_safe_fix(entry.get("advices") or [])
    return replace(found, is_fixable=True) if is_fixable else found


def _has_safe_fix(advices: Any) -> bool:
    if isinstance(advices, list):
        return any(advice["text"].startswith(_SAFE_FIX) for advice in advices)
    logs = (advice["log"][1] for advice in advices["advices"] if "log" in advice)
    return any(parts[0]["content"].startswith(_SAFE_FIX) for parts in logs if parts)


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


TOOL = Biome(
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
        f"--reporter=json {_IN_FULL}",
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
