"""What every Python checker does around its tool."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup, run_of
from lidar_engine.checking.command import CommandChecker, CommandOptions
from lidar_engine.checking.scope import belongs_to, inside
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems.python.reach import ImportReach

# -S would lose the .pth files. The first entry, the current folder, goes before anything is imported.
_PRINT_PATH = "import sys; sys.path[:] = filter(None, sys.path); print('\\0'.join(sys.path), end='')"
_LOG_LEVELS = (b" INFO", b" WARN", b"INFO ", b"DEBUG ")


@dataclass(frozen=True, slots=True, kw_only=True)
class PythonOptions(CommandOptions):
    is_configured: bool  # else `config` is only a place for errors
    package: str
    environment: str  # the package's virtual environment, or ""
    others: tuple[str, ...]  # the folders of the same tool's other checkers that it may meet
    roots: tuple[str, ...]  # absolute paths beyond the package that it checks or imports from
    says_no_files: str = ""
    # Flags for the reports that its settings ask for, which must not be written in the project.
    reports: tuple[str, ...] = ()
    # Patterns of modules, weakest first, each with whether its settings ignore all errors there.
    ignored_modules: tuple[tuple[str, bool], ...] = ()
    # Whether it keeps quiet about what it only follows into the interpreter's search path.
    silences_installed: bool = True


class PythonChecker(Checker[PythonOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        nested = [str(setup.root / other) for other in inside(self.options.package, self.options.others)]
        self._reach = ImportReach(str(setup.root), str(setup.root / self.options.package), nested)
        self._import_path: list[str] | None = None

    @property
    def python(self) -> str:
        """The interpreter of the package's environment; "" if it has none."""
        return self.options.environment and f"{self.options.environment}/bin/python"

    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        if self.options.environment:
            search = f"{self.options.environment}/bin{os.pathsep}{job.environ.get('PATH', os.defpath)}"
            extra = {"VIRTUAL_ENV": self.options.environment, "PATH": search} | extra
        return super().environment(job, PYTHONIOENCODING="utf-8", UV_OFFLINE="1", **extra)

    def owns(self, path: str) -> bool:
        return belongs_to(path, self.options.package, self.options.others)

    def own(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        return [found for found in diagnostics if self.owns(found.file)]

    def conclude(
        self, diagnostics: Iterable[Diagnostic], reads: Iterable[str], checked: frozenset[str] | None
    ) -> Run:
        found = self.own(diagnostics)
        # Syntax that is only too new for the target version still parses.
        broken = (d.file for d in found if d.early and " on Python 3." not in d.message)
        return replace(run_of(found, reads, "it could not parse {}", broken), checked=checked)

    async def import_path(self, job: Job) -> list[str]:
        """The interpreter's own search path: site-packages, editable installs and PYTHONPATH."""
        if self._import_path is None or job.environment_changed or self.sites_changed(job):
            try:
                done = await self.execute(job, [self.python or "python3", "-c", _PRINT_PATH])
                entries = done.stdout.split("\0") if done.status == 0 else []
            except process.ProcessError:
                entries = []  # the tool has no interpreter either, and checks without one
            self._import_path = [path for path in entries if os.path.isabs(path) and not _is_standard(path)]
        return self._import_path

    async def unwatched_sources(self, job: Job) -> set[str]:
        """For a tool that does not say what it read: all that it could import, beyond its inputs."""
        entries = await self.import_path(job)
        sites = {path for path in entries if is_site(path)}
        watched = {f"{self.setup.root}/{path}" for path in job.snapshot}
        editable = (path for path in entries if path not in sites)
        return sites | await anyio.to_thread.run_sync(
            self._reach.unwatched, watched, self.options.roots, editable
        )

    def sites_changed(self, job: Job) -> bool:
        return any(map(is_site, job.changed or ()))


class PythonCommand(PythonChecker, CommandChecker[PythonOptions]):
    async def check(self, job: Job) -> Run:
        reads = await self.unwatched_sources(job) if self.spec.kind == "types" else set()
        done, no_files = await self.run_tool(job), self.options.says_no_files
        sources = (path for path in job.snapshot if path.endswith((".py", ".pyi")))
        if no_files and no_files in done.stderr and not any(map(self.owns, sources)):
            return self.conclude([], reads, frozenset())
        run = await anyio.to_thread.run_sync(self.read, done)
        if run.outcome == "failed":
            return run
        if self.spec.kind == "lint":
            # Outside git, or when told to, it also lints folders that are not watched.
            unwatched = {found.file for found in run.diagnostics} - job.snapshot.keys()
            reads = {os.path.normpath(self.setup.root / file) for file in unwatched}
        return self.conclude(run.diagnostics, reads, await self.files_checked(job, done))

    def explain(self, done: process.Finished) -> str:
        """They give the cause first, and then a picture of the place."""
        return done.describe(line for line in done.err.splitlines() if not line.startswith(_LOG_LEVELS))


def is_site(path: str) -> bool:
    return path.endswith(("/site-packages", "/dist-packages"))


def _is_standard(path: str) -> bool:
    return path.endswith((".zip", "/lib-dynload")) or os.path.exists(f"{path}/os.py")
