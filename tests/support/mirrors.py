"""A project with a mirror, and commands run in that mirror."""

import os
from pathlib import Path

from lidar_engine.tree.mirror import Mirror
from support.toolchains import sh


class Mirrored:
    def __init__(self, project, earlier=None, *, watch=False, home=None):
        self.project, self.home = project, home or project.root.with_name(f"{project.root.name}-mirror")
        self.mirror = Mirror(self.home, str(project.root), earlier, watch=watch)
        self.root = Path(self.mirror.paths.in_mirror(project.root))

    async def update(self, user=""):
        await self.mirror.update(user)
        return self

    def run(self, line, **variables):
        return sh("sh", "-c", line, cwd=self.root, env=self.mirror.environment(os.environ | variables, ()))


def contents(root):
    """Each path outside .git -> a link's target, a file's bytes and mode, or None for a folder."""
    found = {}
    for folder, folders, files in os.walk(root):
        for name in {*folders, *files} - {".git"}:
            path = Path(folder, name)
            if path.is_symlink():
                entry = os.readlink(path)
            else:
                entry = None if path.is_dir() else (path.read_bytes(), path.stat().st_mode & 0o100)
            found[str(path.relative_to(root))] = entry
        folders[:] = set(folders) - {".git"}
    return found
