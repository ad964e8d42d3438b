"""Tells the files that a run's tests wrote from those that someone edited while it ran."""

import json
import re
from contextlib import suppress
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.git.command import GitError, git, split_paths
from lidar_engine.git.ignored import ignored_among
from lidar_engine.source.languages import source_language
from lidar_engine.suites.state import ProjectState

_USUAL_OUTPUT = re.compile(
    r"(?:^|/)(?:\.coverage[^/]*|(?:coverage|junit)[^/]*\.(?:xml|json|txt|out)|[^/]*\.tsbuildinfo|Cargo\.lock)$"
)
# What editors, servers and other tools keep writing.
_TOOLS_OWN = re.compile(r"(?:^|/)\.(?!env)|\.(?:log|pid|out|xml|db|sqlite\w*)(?:-\w+)?$|~$")


def may_be_read_by_tests(ignored: str) -> bool:
    """For a git-ignored file that is no source code, such as `.env`."""
    return not (source_language(ignored) or _TOOLS_OWN.search(ignored) or _USUAL_OUTPUT.search(ignored))


class Disturbances:
    def __init__(self, root: Path, record: Path) -> None:
        """`record` keeps what changed during the last run, for the next process too."""
        self._root, self._record = root, record

    @property
    def last_written(self) -> set[str]:
        with suppress(OSError, ValueError, TypeError):
            return set(json.loads(self._record.read_text()))
        return set()

    async def edits_between(self, before: ProjectState, after: ProjectState) -> set[str]:
        """The changes that no test would make: new content in source code, or in what git tracks."""
        changed = before.changes_in(after)
        changed = {path for path in changed if path[0] != "/" and not before.has_same_content(after, path)}
        if not changed:
            return set()
        tracked: list[str] = []
        with suppress(GitError):
            tracked = split_paths(await git(str(self._root), "ls-files", "-z"))
        sources = {path for path in changed if source_language(path)}
        return changed.intersection(tracked) | (
            sources - await run_sync(ignored_among, str(self._root), sources)
        )

    async def during(self, before: ProjectState, after: ProjectState, reports: set[str]) -> set[str]:
        """The changes that void a run. One that is no edit is the tests' own if the last run had it too."""
        changed, edits = before.changes_in(after), await self.edits_between(before, after)
        earlier, doubtful = self.last_written, changed - edits
        with suppress(OSError):
            self._record.write_text(json.dumps(sorted(doubtful)))

        ignored = await run_sync(
            ignored_among, str(self._root), {path for path in doubtful if path[0] != "/"}
        )
        ignored |= {path for path in doubtful - after.installed if path[0] == "/"}
        builds = any(suite.command.builds for suite in before.suites)

        def is_own(path: str) -> bool:
            if path in earlier or path in reports or _USUAL_OUTPUT.search(path):
                return True
            if path not in before.stamps:
                return path in ignored or bool(earlier)  # its name may be new each time
            is_built = builds and (path[0] == "/" or bool(source_language(path)))
            return path in ignored and (is_built or not (source_language(path) or may_be_read_by_tests(path)))

        return edits | {path for path in doubtful if not is_own(path)}
