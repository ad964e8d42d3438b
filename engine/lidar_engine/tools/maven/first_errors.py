"""The first errors of an edit, from a javac that stays resident while Maven starts. Maven still decides.

It repeats a compilation that Maven made, with the same JDK, sources and options, and checks only the edited
files and some of their users.
"""

import base64
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import anyio

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.quick_route import ResidentRoute, Tell
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.jvm import javac
from lidar_engine.process import Child
from lidar_engine.tools.maven.javac_options import JavacOptions
from lidar_engine.tools.maven.log import CompilerStep
from lidar_engine.tools.maven.units import Unit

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


def repeatable_call(steps: Iterable[CompilerStep], files: Iterable[str]) -> JavacCall | None:
    """Returns the largest of a module's compilations that needs no classes from an earlier one.

    A module may have several, as for its module-info.java or a multi-release jar.
    """
    earlier_roots: set[str] = set()
    candidates = []
    for step in steps:
        if (options := step.options) is None:
            continue
        sources = frozenset(path for path in options.sources if not is_within(path, options.generated))
        if sources and step.is_in_process and earlier_roots.issubset(options.source_roots):
            failed = any(found.severity == "error" for found in step.diagnostics)
            candidates.append(JavacCall(options, sources, frozenset(), failed))
        earlier_roots.update(options.source_roots)
    if not candidates:
        return None
    call = max(candidates, key=lambda each: len(each.sources))
    roots = tuple(f"{root}/" for root in call.options.source_roots)
    return replace(call, left_out=frozenset(path for path in files if path.startswith(roots)) - call.sources)


class FirstErrors(ResidentRoute):
    def __init__(self, setup: Setup, environment: Callable[[Job], dict[str, str]]) -> None:
        super().__init__("the resident javac", setup)
        self._environment, self._scratch = environment, setup.cache / "javac"
        # The compilations that it can repeat, and the one that it should repeat for the coming job.
        self.calls: dict[Unit, JavacCall] = {}
        self.next_call: JavacCall | None = None

    async def start(self, job: Job) -> None:
        if not self.calls:
            return
        call, environment = next(iter(self.calls.values())), self._environment(job)
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        sources, warm_up = call.sources_now(()), self._scratch / "warm-up"
        warm_up.write_text(self._request(call, sources, sources[:_MOST_FILES]))
        java = f"{home}/bin/java" if (home := environment.get("JAVA_HOME")) else "java"
        self.worker.start(lambda: Child([java, *_JAVA, str(warm_up)], cwd=self.setup.cwd, env=environment))

    async def ask(self, job: Job, tell: Tell) -> None:
        call = self.next_call
        if call is None:
            return
        edited = {os.path.join(self.setup.root, path) for path in job.changed or ()}

        def on_early(reply: Any) -> None:
            printed = base64.b64decode(reply["early"]).decode(errors="replace")
            found = javac.read_diagnostics(printed.splitlines(), self.setup.relative)
            errors = [each for each in found if each.severity == "error" and each.file in job.snapshot]
            errors = [each for each in errors if each.is_first_stage] or errors
            if call.failed or not all(map(javac.is_flow_error, errors)):
                errors = [each for each in errors if not javac.is_flow_error(each)]
            tell(errors)

        def request() -> str:
            sources = call.sources_now(f"{self.setup.root}/{path}" for path in job.snapshot)
            first = [path for path in sources if path in edited][:_MOST_FILES]
            return self._request(call, sources, first, _users(edited, sources))

        await self.worker.ask_running(await anyio.to_thread.run_sync(request), on_early)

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
