"""oxlint."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lidar_engine.checking.arguments import Flags
from lidar_engine.checking.checker import Job
from lidar_engine.checking.command import Command, Listing, Sample
from lidar_engine.checking.output import Output
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems import node
from lidar_engine.ecosystems.node.traced import TracedCommand
from lidar_engine.process import Finished
from lidar_engine.tools import eslint
from lidar_engine.tools.linter import Linter, LinterOptions
from lidar_engine.tools.per_file_linter import PerFileLinter

# These are sought in the config that it prints, and in its flags.
_ACROSS_FILES = re.compile(
    r'"import"|--import-plugin|"type(?:Aware|Check)": true|--type-(?:aware|check)|"jsPlugins": \[\s*+[^\]]'
)
_WARNING_LIMIT = re.compile(r'"denyWarnings": true|"maxWarnings": \d|--deny-warnings|--max-warnings')
# Each takes a process.
_MOST_CONFIGS_ASKED = 20


class OxlintCommand(TracedCommand[LinterOptions], PerFileLinter):
    """Its configs and plug-ins may be scripts, which can read anything."""

    file_counts = re.compile(rb'"number_of_files": ?(\d+)')

    async def check(self, job: Job) -> Run:
        run = await super().check(job)
        if "--quiet" not in self.spec.argv:
            return run
        return replace(run, diagnostics=tuple(d for d in run.diagnostics if d.severity == "error"))

    async def judges_files_alone(self, job: Job) -> bool:
        configs = self.options.configs
        # A script may work out its settings from any source.
        if len(configs) > _MOST_CONFIGS_ASKED or not all(c.endswith((".json", ".jsonc")) for c in configs):
            return False
        commands = [self.spec.argv]
        for config in configs[1:]:
            commands.append((self.spec.argv[0], "--config", str(self.setup.root / config)))
        settings = " ".join(self.spec.argv[1:])
        for command in commands:
            done = await self.run_program(job, [*command, "--print-config"])
            if done.status or '"plugins":' not in done.stdout:
                return False
            settings += done.stdout
        self.has_warning_limit = bool(_WARNING_LIMIT.search(settings))
        return not _ACROSS_FILES.search(settings)

    async def run_program(self, job: Job, argv: Sequence[str]) -> Finished:
        """With --quiet, warnings could fail the command with nothing to show for it."""
        return await super().run_program(job, [word for word in argv if word != "--quiet"])


def _parse(output: Output) -> list[Diagnostic]:
    return output.each_entry(_finding, "diagnostics")


def _finding(output: Output, entry: Any) -> Diagnostic:
    span = (entry.get("labels") or [{}])[0].get("span", {})
    code, message = entry.get("code") or "", entry["message"].strip()
    # Rules have codes. What has a place but no code comes from the parser.
    is_syntax = bool(span) and not code and not message.startswith("Unused ")
    place = entry.get("filename"), span.get("line"), span.get("column")
    code = "parse" if is_syntax else re.sub(r"\(([^(]+)\)$", r"/\1", code)
    level = entry["severity"].replace("advice", "hint")
    return output.diagnostic(*place, code, message, level, is_first_stage=is_syntax)


TOOL = Linter(
    name="oxlint",
    ecosystem=node.NODE,
    checker=OxlintCommand,
    config_files=(".oxlintrc.json", ".oxlintrc.jsonc", "oxlint.config.ts", "oxlint.config.mts"),
    extensions="js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro",
    across_files=r"""type-?(?:[aA]ware|[cC]heck)|--import-plugin|["']import["'/]""",
    file_flags=("-c", "--config", "--tsconfig", "--ignore-path"),
    flags=Flags(
        switches="""--*-plugin --no-ignore --quiet --deny-warnings --report-unused-disable-directives
            --disable-nested-config --type-aware --type-check --no-error-on-unmatched-pattern""",
        valued="""-c --config --tsconfig -A -W -D --allow --warn --deny --ignore-path --ignore-pattern
            --max-warnings --report-unused-disable-directives-severity""",
        dropped_switches="--fix --fix-* --silent",
        dropped_valued="-f --format --threads",
        respell=(r"^(-[AWDcf])(?=[^=])", r"\1="),  # `-Dno-debugger` is `-D no-debugger`
    ),
    variables="OXLINT_* OXC_*",
    command=Command(
        "--format=json",
        _parse,
        listing=Listing(lambda done: None if done.status else done.stdout.split("\n"), "--debug=files"),
        sample=Sample("sample.js", "debugger;\n", "--allow=all --warn=no-debugger", has_budget=True),
    ),
    suppressions=eslint.TOOL.suppressions,
    strictness=replace(eslint.STRICTNESS, files={r"\.oxlintrc(\.\w+)?|oxlint\.config\.ts": ""}),
)
