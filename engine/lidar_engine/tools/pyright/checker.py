"""Drives worker.cjs: one request, one report."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.command import promoted
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems.python.checker import PythonChecker
from lidar_engine.process import Child
from lidar_engine.process.worker import Worker

_WORKER = str(Path(__file__).with_name("worker.cjs"))
# Syntax errors have no rule, nor have a few others.
_SYNTAX = re.compile(
    r"Expected |Unexpected |Unindent |Statements must|String literal is unt|.* was not closed"
)
_BAD_SETTING = re.compile(r'Config |File or directory ".*" does not exist|venv |Invalid ')
_UNREAD_CONFIG = re.compile(r"could not be (parsed|read)|parse attempt")


class ResidentPyright(PythonChecker):
    names_its_reads = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.worker: Worker = Worker(answers_at_start=True)
        self._read: set[str] = set()
        # What is wrong with the config, which is read once.
        self._bad_settings: list[Diagnostic] | None = None

    async def check(self, job: Job) -> Run:
        survey = await self.survey(job)
        changed = {str(self.setup.root / path) for path in job.changed or ()}
        # It settles a notebook's cells, and whether a package is typed, when it first meets the file.
        settled = any(path.endswith((".ipynb", "py.typed")) for path in changed)
        if job.changed is None or self.installation_changed(job) or settled:
            await self.close()
        # A file or folder that came can change where any import leads. The worker sees those that went.
        reshaped = survey.edited is None and (job.follows_dirty_run or not changed <= self._read)
        reply = await self.worker.ask(
            lambda: self._launch(job), {"changed": sorted(changed), "reshaped": reshaped}
        )
        run = read_reply(reply, self.setup.relative)
        if run.outcome == "failed":
            return run
        if self._bad_settings is None:
            remarks = (one_line(text) for text in reply["remarks"] if _BAD_SETTING.match(text))
            self._bad_settings = [Diagnostic(self.options.config, 1, 1, "config", text) for text in remarks]
        if not reply["resident"]:
            await self.close()
        self._read = set(reply["read"])
        installed = {path for path in reply["read"] if "-packages/" in path}
        installed |= set(map(os.path.dirname, installed))
        checked = None if reply["checked"] is None else self.checked.among(reply["checked"])
        return self.conclude([*run.diagnostics, *self._bad_settings], survey.reads | installed, checked)

    def _launch(self, job: Job) -> Child:
        self._bad_settings = None
        runtime, entry, *words = self.spec.argv
        scratch = self.setup.cache / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        english = {"LC_ALL": "en_US.UTF-8", "VSCODE_NLS_CONFIG": ""}
        # In CI, basedpyright takes a baseline that is out of date for a broken config.
        environment = self.environment(job, CI="false", TMPDIR=str(scratch), **english)
        names_venv = any(word == "-v" or word.startswith("--venvpath") for word in words)
        interpreter = ["--pythonpath", self.python] if self.python and not names_venv else []
        return Child([runtime, _WORKER, entry, *interpreter, *words], cwd=self.setup.cwd, env=environment)


def read_reply(reply: Any, relative: Callable[[str], str]) -> Run:
    try:
        remarks, report = [str(text) for text in reply["remarks"]], reply["report"]
        if report is None or reply["status"] not in (0, 1) or any(map(_UNREAD_CONFIG.search, remarks)):
            return Run.failed(one_line(remarks[-1], 240) if remarks else "gave no report")
        entries = (entry for entry in report["generalDiagnostics"] if entry["severity"] != "information")
        found = [_diagnostic(entry, relative) for entry in entries]
        if len(found) < report["summary"]["errorCount"]:
            raise ValueError
    except (ValueError, KeyError, TypeError, AttributeError):
        return Run.failed("gave a report that could not be read")
    return Run.complete(found)


def _diagnostic(entry: Any, relative: Callable[[str], str]) -> Diagnostic:
    start = entry.get("range", {}).get("start", {"line": 0, "character": 0})
    message = " ".join(entry["message"].split())
    is_syntax = "rule" not in entry and bool(_SYNTAX.match(message))
    found = Diagnostic(
        relative(entry["file"] if "file" in entry else entry["uri"]["_filePath"]),  # 1.1.340 has `uri`
        max(int(start["line"]) + 1, 1),
        max(int(start["character"]) + 1, 1),
        str(entry.get("rule", "syntax" if is_syntax else "error")),
        f"{message} (cell {entry['cell'] + 1})" if isinstance(entry.get("cell"), int) else message,
        "warning" if entry["severity"] == "warning" else "error",
        is_first_stage=is_syntax,
    )
    return promoted(found) if entry.get("fails") else found
