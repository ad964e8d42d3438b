"""The first errors of an edit, from a javac that stays resident while Maven starts. Maven still decides.

It repeats a compilation that Maven made, with the same JDK, sources and options, and checks only the edited
files and some of their users. Where Maven does not confirm what it said, it is not asked again.
"""

import base64
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import anyio

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.jvm import javac
from lidar_engine.process import Child, ProcessError
from lidar_engine.process.worker import Worker
from lidar_engine.tools.maven.javac_options import JavacOptions

_JAVA = (
    "--add-exports=jdk.compiler/com.sun.tools.javac.api=ALL-UNNAMED",
    "-XX:TieredStopAtLevel=1",
    "-XX:MaxHeapFreeRatio=50",
    "-Xms64m",
    str(Path(__file__).with_name("FirstErrors.java")),
)
# It shares the processor with Maven.
_MOST_FILES = 30
_MOST_SEARCHED = 2000
_MOST_SETBACKS = 3


@dataclass(frozen=True, slots=True)
class JavacCall:
    """One that Maven made. Paths are absolute."""

    options: JavacOptions
    sources: frozenset[str]
    # The files under its source roots that it was not given.
    left_out: frozenset[str]
    # It had errors, which hide those of control flow from Maven.
    failed: bool

    def sources_now(self, files: Iterable[str]) -> list[str]:
        roots = tuple(f"{root}/" for root in self.options.source_roots)
        found = {path for path in files if path.endswith(".java") and path.startswith(roots)}
        kept = (path for path in self.sources - found if not is_within(path, self.options.generated))
        return sorted({*found - self.left_out, *filter(os.path.isfile, kept)})


class FirstErrors:
    def __init__(self, setup: Setup) -> None:
        self.worker = Worker(retries=False)
        self._setup, self._scratch = setup, setup.cache / "javac"
        self._told: list[Diagnostic] = []
        # Requests in a row that it failed, or answered later than Maven.
        self._setbacks = 0
        self._is_refuted = False

    @property
    def is_useful(self) -> bool:
        return self._setbacks < _MOST_SETBACKS and not self._is_refuted

    def warm_up(self, call: JavacCall, environment: Mapping[str, str]) -> None:
        if self.is_useful and not self.worker.pids():
            with suppress(ProcessError):
                self.worker.start(lambda: self._launch(call, environment))

    async def report(
        self, call: JavacCall, edited: Collection[str], job: Job, environment: Mapping[str, str]
    ) -> None:
        """`edited` has absolute paths. Whatever goes wrong here, Maven's run says so."""

        def on_early(reply: Any) -> None:
            printed = base64.b64decode(reply["early"]).decode(errors="replace")
            found = javac.read_diagnostics(printed.splitlines(), self._setup.relative)
            errors = [each for each in found if each.severity == "error" and each.file in job.snapshot]
            errors = [each for each in errors if each.early] or errors
            if call.failed or not all(map(javac.is_flow_error, errors)):
                errors = [each for each in errors if not javac.is_flow_error(each)]
            if len(errors) > len(self._told):
                self._told = errors
                job.report_early(Run.partial(errors, "the edited files and some users are checked"))

        def request() -> str:
            sources = call.sources_now(f"{self._setup.root}/{path}" for path in job.snapshot)
            first = [path for path in sources if path in edited][:_MOST_FILES]
            return self._request(call, sources, first, _users(edited, sources))

        self._setbacks += 1
        with suppress(ProcessError, OSError):
            question = await anyio.to_thread.run_sync(request)
            await self.worker.ask(lambda: self._launch(call, environment), question, on_early)
            self._setbacks = 0

    def settle(self, run: Run) -> None:
        """Takes Maven's verdict."""
        told, self._told = self._told, []
        self._is_refuted |= not {each for each in told if not javac.is_flow_error(each)} <= {*run.diagnostics}
        if not self.is_useful:
            self.worker.end()

    def _launch(self, call: JavacCall, environment: Mapping[str, str]) -> Child:
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        sources = call.sources_now(())
        (self._scratch / "warm-up").write_text(self._request(call, sources, sources[:_MOST_FILES]))
        java = f"{home}/bin/java" if (home := environment.get("JAVA_HOME")) else "java"
        return Child([java, *_JAVA, str(self._scratch / "warm-up")], cwd=self._setup.cwd, env=environment)

    def _request(self, call: JavacCall, sources: Sequence[str], *groups: Sequence[str]) -> str:
        options = [*call.options.writing_in(str(self._scratch)), *javac.NO_LIMITS]
        text = "\n".join("\0".join(words) for words in (options, sources, *groups) if words)
        return base64.b64encode(text.encode(errors="replace")).decode()


def _users(edited: Collection[str], sources: Sequence[str]) -> list[str]:
    """Files that name an edited class, the nearest first. A bad guess makes the answer short, not wrong."""
    mention = re.compile(rf"\b(?:{'|'.join(re.escape(Path(path).stem) for path in edited)})\b")
    folders = set(map(os.path.dirname, edited))
    others = sorted(set(sources).difference(edited), key=lambda p: (os.path.dirname(p) not in folders, p))
    users = (path for path in others[:_MOST_SEARCHED] if mention.search(read_source(path) or ""))
    return list(islice(users, _MOST_FILES))
