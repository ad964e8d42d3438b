"""Keeps what `go list` said, for as long as edits leave the head of every file alone."""

from pathlib import Path

from lidar_engine.checking.checker import Job
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.text import read_source
from lidar_engine.tools.go.output import ListedPackage
from lidar_engine.tools.go.sources import head_of


class LastListing:
    """Paths are as `Job` names them."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # None unless the listing still holds, and every package in it was sound.
        self.packages: list[ListedPackage] | None = None
        # A digest of each source's head.
        self._heads: dict[str, str] = {}

    def invalidate(self) -> None:
        self.packages, self._heads = None, {}

    def follow(self, job: Job) -> None:
        """Drops the listing unless it holds after the job's changes. It reads files."""
        if not job.changed or job.environment_changed or job.follows_dirty_run:
            self.invalidate()
        if not job.will_run_again:
            return
        for path in (job.changed or ()) if self._heads else job.snapshot:
            before, now = self._heads.pop(path, None), self._read_head(path, job)
            if now is None or now != before:
                self.packages = None
            if now is not None:
                self._heads[path] = now

    def keep(self, packages: list[ListedPackage]) -> None:
        if all(package.compiled for package in packages):
            self.packages = packages

    def _read_head(self, path: str, job: Job) -> str | None:
        text = read_source(self._root / path) if path.endswith(".go") and path in job.snapshot else None
        head = None if text is None else head_of(text)
        return None if head is None else digest_of(head.encode(errors="replace"))
