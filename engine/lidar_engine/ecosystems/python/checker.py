"""What every Python checker does around its tool."""

import json
import os
from collections.abc import Iterable

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.scope import belongs_to, is_within
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems.python.reach import Reach

# -S would lose the .pth files. The first entry, the current folder, goes before anything is imported.
_PRINT_PATH = "import sys; sys.path[:] = filter(None, sys.path); print('\\0'.join(sys.path), end='')"


class PythonChecker(Checker):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.package = self.spec.option("package")
        self.config = self.spec.option("config")
        self.virtual_environment = self.spec.option("environment")
        self.others: list[str] = json.loads(self.spec.option("others"))
        self._roots: list[str] = json.loads(self.spec.option("roots"))
        nested = [str(setup.root / other) for other in self.others if is_within(other, self.package)]
        self._reach = Reach(str(setup.root), str(setup.root / self.package), nested)
        self._import_path: list[str] | None = None

    @property
    def python(self) -> str:
        """The interpreter of the package's environment; "" if it has none."""
        return self.virtual_environment and f"{self.virtual_environment}/bin/python"

    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        if self.virtual_environment:
            search = f"{self.virtual_environment}/bin{os.pathsep}{job.environ.get('PATH', os.defpath)}"
            extra = {"VIRTUAL_ENV": self.virtual_environment, "PATH": search} | extra
        return super().environment(job, PYTHONIOENCODING="utf-8", UV_OFFLINE="1", **extra)

    def owns(self, path: str) -> bool:
        return belongs_to(path, self.package, self.others)

    def own(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        return [found for found in diagnostics if self.owns(found.file)]

    def conclude(self, run: Run, reads: Iterable[str] = ()) -> Run:
        """For a tool that gets past a syntax error, marked as early, and loses only the rest of that file."""
        if run.outcome == "failed":
            return run
        found = self.own(run.diagnostics)
        # Syntax that is only too new for the target version still parses.
        broken = sorted({d.file for d in found if d.early and " on Python 3." not in d.message})
        if broken:
            return Run.partial(found, f"it could not parse {broken[0]}", unreached=broken, reads=reads)
        return Run.complete(found, reads=reads)

    async def import_path(self, job: Job) -> list[str]:
        """The interpreter's own search path: site-packages, editable installs and PYTHONPATH."""
        if self._import_path is None or job.environment_changed or self.sites_changed(job):
            try:
                argv = [self.python or "python3", "-c", _PRINT_PATH]
                done = await process.run(argv, cwd=self.setup.cwd, env=self.environment(job))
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
        return sites | await anyio.to_thread.run_sync(self._reach.unwatched, watched, self._roots, editable)

    def sites_changed(self, job: Job) -> bool:
        return any(map(is_site, job.changed or ()))


def describe_failure(done: process.Finished) -> str:
    """For tools that give the cause first, and then a picture of the place."""
    lines = (line for line in done.err.splitlines() if not line.startswith((b" INFO", b" WARN")))
    return process.Finished(done.status, done.out, b" ".join(lines)).describe()


def is_site(path: str) -> bool:
    return path.endswith(("/site-packages", "/dist-packages"))


def _is_standard(path: str) -> bool:
    return path.endswith((".zip", "/lib-dynload")) or os.path.exists(f"{path}/os.py")
