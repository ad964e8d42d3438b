"""A mirror's own git repository, which `commit.sh` makes.

A commit takes longer than copying an edit, the more so in a large tree, and most commands never ask git.
So after an edit, a `git` that we put first on PATH makes the commit when it is first called.
"""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from lidar_engine import process
from lidar_engine.core.paths import relative_within, upward
from lidar_engine.git.command import GitError, without_git_variables
from lidar_engine.git.history import common_folder
from lidar_engine.tree.entries import Paths

_COMMIT = str(Path(__file__).with_name("commit.sh"))
_WRAPPER = """\
#!/bin/sh
# Several calls may come at once. The one that renames `due` commits, and the others wait for it.
state={state}
if mv "$state/due" "$state/under-way" 2> /dev/null; then
  (
    PATH={search}
    [ ! -e "$state/under-way/commit" ] || {{ {commit}; }}
    {refresh}
  ) < /dev/null >&2
  rm -rf "$state/under-way"
fi
while [ -e "$state/under-way" ]; do sleep 0.02; done
exec {git} "$@"
"""


class MirrorRepository:
    def __init__(self, paths: Paths, home: Path) -> None:
        """`home` is a folder of ours beside the mirror."""
        self._paths = paths
        self.programs = home / "bin"
        # The wrapper's marks. A confined command must be able to write there.
        self.state = home / "git-state"
        self._wrapper = ""

    async def commit(self, commits: Mapping[str, str]) -> None:
        """`commits` has the top and each submodule, with an earlier tree's commit or "" for the present."""
        for command in self._commands(commits):
            done = await process.run(command, cwd="/", env=without_git_variables(os.environ))
            if done.status and commits[self._paths.top]:
                raise GitError(f"the mirror's repository could not be made: {done.describe()}")

    def prepare_for_command(self, commits: Mapping[str, str], *, is_committed: bool) -> None:
        git = shutil.which("git")
        if git is None or not (commands := self._commands(commits)):
            return
        refresh = (
            ["git", "-C", self._paths.in_mirror(top), "update-index", "-q", "--refresh"] for top in commits
        )
        wrapper = _WRAPPER.format(
            state=shlex.quote(str(self.state)),
            search=shlex.quote(os.environ.get("PATH", os.defpath)),
            commit="; ".join(map(shlex.join, commands)),
            refresh="; ".join(map(shlex.join, refresh)),
            git=shlex.quote(git),
        )
        if wrapper != self._wrapper or not self.programs.exists():
            self.programs.mkdir(exist_ok=True)
            (self.programs / "git").write_bytes(os.fsencode(wrapper))
            (self.programs / "git").chmod(0o700)
            self._wrapper = wrapper
        shutil.rmtree(self.state / "under-way", ignore_errors=True)
        (self.state / "due").mkdir(parents=True, exist_ok=True)
        if not is_committed:
            (self.state / "due/commit").mkdir(exist_ok=True)

    def _commands(self, commits: Mapping[str, str]) -> list[list[str]]:
        """Submodules come first, since their parent's commit names theirs."""
        commands = []
        main = f"{self._paths.in_mirror(self._paths.top)}/.git"
        for top in sorted(commits, reverse=True):
            mirror = self._paths.in_mirror(top)
            if (common := common_folder(top)) and os.path.isdir(mirror):
                inside = relative_within(top, self._paths.top)
                repository = f"{main}/modules/{inside}" if inside else main
                below = [path for path in commits if _parent_of(path, commits) == top]
                submodules = [os.path.relpath(path, top) for path in below]
                commands.append(
                    ["/bin/sh", _COMMIT, top, common, mirror, repository, commits[top], *submodules]
                )
        return commands


def _parent_of(submodule: str, repositories: Mapping[str, str]) -> str | None:
    return next((folder for folder in upward(submodule)[1:] if folder in repositories), None)
