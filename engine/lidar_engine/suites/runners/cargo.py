"""`cargo test`, read from its plain output: stable Rust has no other."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lidar_engine.checking.project import Project
from lidar_engine.core.paths import is_within
from lidar_engine.core.stamps import digest
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems import rust
from lidar_engine.suites.model import Failure, Job, Runner, Suite
from lidar_engine.tools.cargo.freshness import Freshness

_BINARY = re.compile(
    r" +(?:Running (?:unittests )?(?P<file>.+) \(.*/(?P<crate>[\w-]+?)(?:-\w{16})?\)|Doc-tests (\S+))"
)
_RESULT = re.compile(
    r"test (?P<name>.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (?P<outcome>ok|FAILED|ignored).*"
)
_IN_DOCS = re.compile(r"(?P<file>.+?) - (?P<item>.*?) ?\(line (?P<line>\d+)\)")
_PANIC = re.compile(
    r"thread '.*?'(?: \(\d+\))? panicked at (?:'(?P<text>.*)', )?(?P<file>.+?):(?P<line>\d+):\d+:?"
)
_PACKAGE = re.compile(r'^\[package\][^\[]*?^name\s*=\s*"([^"]+)"', re.MULTILINE)
_RESHAPING = re.compile(r"--|-[qv]+|--(?:quiet|verbose|color|message-format|target-dir)(?:=.*)?")
_REASON_LINES = 3
_USUAL_OUTPUT = {
    "CARGO_TERM_QUIET": "false",
    "CARGO_TERM_VERBOSE": "false",
    "RUST_BACKTRACE": "0",
    "RUST_TEST_NOCAPTURE": "0",
}


class CargoTest(Runner):
    name = "cargo"

    def __init__(self, suite: Suite, job: Job) -> None:
        super().__init__(suite, job)
        self._binary = self._file = self._complaint = ""
        # Each name that the present binary printed -> its id; and the one whose output is being read.
        self._ids: dict[str, str] = {}
        self._explaining, self._lines_wanted = "", 0
        self._unfinished = 0
        self._freshness = Freshness(job.cache / "sources.json", job.cache / "target")
        self._had_lock = (self.cwd / "Cargo.lock").exists()

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        own = [str(self.job.root / path) for path in self.job.files if is_within(path, self.suite.folder)]
        manifests = (read_source(path) or "" for path in own if path.endswith("/Cargo.toml"))
        packages = [name for text in manifests for name in _PACKAGE.findall(text)]
        sources = {path: digest(path) or "" for path in own if path.endswith(".rs")}
        self._freshness.begin(sources, set(), packages)
        # A filter takes every test whose name holds it.
        filters = sorted({failure.title.rpartition(" ")[2].partition("<")[0] for failure in self.job.only})
        argv = [*self.suite.argv, "--no-fail-fast", "--color=never", "--", *filters]
        return argv, {"CARGO_TARGET_DIR": str(self.job.cache / "target")} | _USUAL_OUTPUT

    def read_line(self, line: str) -> None:
        if binary := _BINARY.fullmatch(line):
            self._file, self._ids = binary["file"] or "", {}
            self._binary = f"{binary['crate']} {self._file}" if self._file else binary[3]
        elif re.fullmatch(r"running \d+ tests?", line):
            self._unfinished += 1
        elif line.startswith("test result: "):
            self._unfinished, self._explaining = self._unfinished - 1, ""
        elif heading := re.fullmatch(r"---- (.+) stdout ----", line):
            self._explaining, self._lines_wanted = self._ids.get(heading[1], ""), 1
        elif self._explaining:
            self._explain(line)
        elif result := _RESULT.fullmatch(line):
            self._take(result["name"], result["outcome"])
        elif line.startswith("error") and not re.match(
            r"error: (?:doc)?test failed|error: \d+ targets? failed", line
        ):
            self._complaint = self._complaint or line

    def finish(self, status: int, ending: str) -> None:
        self._freshness.end(set(), ())
        if self._unfinished:
            self.run.gap = "a test program ended before all of its tests had run"
        elif status and (self._complaint or not self.run.failures):
            self.run.gap = f"cargo failed ({self._complaint or ending})"

    def clean_up(self) -> None:
        if not self._had_lock:
            (self.cwd / "Cargo.lock").unlink(missing_ok=True)

    def _take(self, printed: str, outcome: str) -> None:
        docs = _IN_DOCS.fullmatch(printed)
        # An example's line changes with every edit above it.
        title = f"{docs['file']} {docs['item']}".strip() if docs else printed
        name = f"{self._binary} {title}"
        twins = sum(each.partition(" #")[0] == name for each in self._ids.values()) if docs else 0
        name += f" #{twins + 1}" * bool(twins)
        self._ids[printed] = name
        if outcome == "FAILED":
            file = self.relative(docs["file"] if docs else self._file)
            self.run.failures[name] = Failure(
                name, file, int(docs["line"]) if docs else 1, title, "it failed"
            )
        else:
            (self.run.passed if outcome == "ok" else self.run.skipped).add(name)

    def _explain(self, line: str) -> None:
        if (failure := self.run.failures.get(self._explaining)) is None:
            return
        if panic := _PANIC.fullmatch(line):
            if self._file and not panic["file"].startswith("/"):
                failure = replace(failure, file=self.relative(panic["file"]), line=int(panic["line"]))
            failure, self._lines_wanted = replace(failure, reason=panic["text"] or ""), _REASON_LINES
        elif self._lines_wanted and line.strip() and not line.startswith(("note: run with", "failures:")):
            reason = f"{failure.reason.removeprefix('it failed')} {line.strip()}".strip()
            failure, self._lines_wanted = replace(failure, reason=reason), self._lines_wanted - 1
        elif failure.reason not in ("", "it failed"):
            self._lines_wanted = 0
        self.run.failures[failure.id] = failure


def detect(project: Project) -> Iterator[Suite]:
    for folder in rust.workspaces(project):
        sources = (project.read(path) or "" for path in project.find_below(folder, "*.rs"))
        if any(re.search(r"#\[(?:\w+::)*(?:rs)?test\b|//[/!] ```", text) for text in sources):
            program = project.which("cargo")
            argv = (program or "cargo", "test", "--workspace")
            yield Suite(
                CargoTest, folder, argv, problem="" if program else "cargo is not on PATH; install Rust"
            )


def from_command(project: Project, folder: str, words: Sequence[str]) -> Suite | None:
    """`cargo test`, unless a flag changes what it prints or is meant for the test programs."""
    if words[:2] != ["cargo", "test"] or any(map(_RESHAPING.fullmatch, words[2:])):
        return None
    flags = [word for word in words[2:] if word != "--no-fail-fast"]  # Cargo refuses it twice
    suites = (suite for suite in detect(project) if suite.folder == folder)
    return next((replace(suite, argv=(*suite.argv[:2], *flags)) for suite in suites), None)
