"""ty's language server answers for edits, and its command for all else."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.command import count_warnings, promoted
from lidar_engine.checking.lsp import LanguageServer, Lsp
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.stamps import CLOCK_SLACK, last_written
from lidar_engine.core.tasks import plain_task_group
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.python.checker import PythonCommand, Survey

EARLY_CODES = ("invalid-syntax", "io")
_NOTES = re.compile(r"\n\n(?:info|help): ")
_SCRIPT_SETTINGS = "# /// script"


def _reword(code: str, message: str) -> tuple[str, bool]:
    if code == "panic":
        raise ValueError(message)
    return _NOTES.split(message, maxsplit=1)[0], code in EARLY_CODES


_LSP = Lsp("server", r"1\.5\.\d+( \(.*\))?", "python", {"diagnosticMode": "workspace"}, _reword)


class ResidentTy(PythonCommand):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.worker: LanguageServer = LanguageServer(_LSP, setup)
        # Whether the server has agreed with the command, under these settings.
        self._is_proven = False
        self._has_notebooks = False
        self._reads: frozenset[str] = frozenset()

    def further_settings(self, job: Job) -> Iterable[str]:
        """The user's own config applies beneath the project's."""
        folder = self.environment(job).get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        return [os.path.join(folder, "ty/ty.toml")]

    async def check(self, job: Job) -> Run:
        if self.installation_changed(job):
            self.worker.end()
            self.worker, self._is_proven = LanguageServer(_LSP, self.setup), False
        survey = await self.survey(job)
        if survey.edited is None:
            # The server reports nothing for a notebook that is not open.
            self._has_notebooks = any(path.endswith(".ipynb") for path in job.snapshot)
        may_serve = job.will_run_again and self.worker.fast_path.is_usable and not self._has_notebooks
        may_serve &= not any(
            name.startswith("TY_") for name, _ in (*self.spec.variables.values, *self.spec.env)
        )
        if may_serve and self._is_proven and (found := await self._after_edits(job, survey)) is not None:
            return self.conclude(found, survey.reads, self.listed)
        # The next edit starts it again, so that no run but the first pays for both.
        self.worker.end()
        if may_serve and not self._is_proven:
            return await self._prove(job, survey)
        return await self.run_command(job, survey.reads)

    async def _after_edits(self, job: Job, survey: Survey) -> list[Diagnostic] | None:
        # An open file is checked even if it is excluded.
        if survey.edited is None or not survey.edited <= (self.listed or frozenset()):
            return None
        if any(_SCRIPT_SETTINGS in (read_source(self.setup.root / path) or "") for path in survey.edited):
            return None
        if survey.reads is not self._reads:
            # Nobody was watching these, and the server may have seen them as they were.
            since = self.worker.started - CLOCK_SLACK
            if any(last_written(Path(path)) > since for path in survey.reads - self._reads):
                self.worker.end()
            self._reads = survey.reads
        return await self._judged(job, await self.worker.diagnostics(survey.edited, self.environment(job)))

    async def _judged(self, job: Job, served: list[Diagnostic] | None) -> list[Diagnostic] | None:
        """The server has no exit status, so the sample decides on warnings. None if the command must."""
        if served is None or self.spec.origin.is_built_in or not (count := count_warnings(served)):
            return served
        fails = await self.sample_fails(job, count)
        if fails is None:
            return None
        return list(map(promoted, served)) if fails else served

    async def _prove(self, job: Job, survey: Survey) -> Run:
        """Runs both side by side. The command's answer is the one that counts."""
        served: list[list[Diagnostic] | None] = []

        async def ask_server() -> None:
            served.append(await self.worker.diagnostics((), self.environment(job)))

        self._reads = survey.reads
        async with plain_task_group() as tasks:
            tasks.start_soon(ask_server)
            run = await self.run_command(job, survey.reads)
        if run.outcome != "failed" and (found := await self._judged(job, served[0])) is not None:
            self._is_proven = set(self.own(found)) == set(run.diagnostics)
            if not self._is_proven:
                self.worker.fast_path.blame("it disagrees with the command")
        return run
