"""Keeps vet's findings, so that an edit which only breaks the build needs no run of vet."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lidar_engine.checking.checker import Job
from lidar_engine.core.model import Diagnostic
from lidar_engine.tools.go.output import ListedPackage, folders_reached, has_links


class LastVet:
    """Folders are absolute."""

    def __init__(self, root: Path, folder_of: Callable[[Diagnostic], str]) -> None:
        self._root, self._folder_of = root, folder_of
        self._findings: dict[str, list[Diagnostic]] = {}

    def keep(self, vetted: Iterable[str], findings: Iterable[Diagnostic]) -> None:
        self._findings = {folder: [] for folder in vetted}
        for found in findings:
            if self._folder_of(found) not in self._findings:  # a `//line` comment has moved it
                self.invalidate()
                return
            self._findings[self._folder_of(found)].append(found)

    def invalidate(self) -> None:
        self._findings = {}

    def in_folders(
        self, sound: set[str], packages: Sequence[ListedPackage], job: Job
    ) -> list[Diagnostic] | None:
        """Returns the findings in these folders, or None if the job's changes may reach one of them."""
        if not job.changed or job.environment_changed or job.follows_dirty_run:
            return None
        if not all(path.endswith(".go") for path in job.changed):
            return None
        edited = (os.path.normpath(self._root / path) for path in job.changed)
        if not sound <= self._findings.keys() - folders_reached(edited, packages) or has_links(packages):
            return None
        return [found for folder in sorted(sound) for found in self._findings[folder]]
