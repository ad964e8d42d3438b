"""Throwaway projects on disk."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from lidar_watcher.protocol.requests import Stop
from support.toolchains import MYPY_AND_RUFF, TYPESCRIPT, node_modules, sh, venv

HARNESS = str(Path(sys.executable).with_name("lidar-harness"))
COMPILER_OPTIONS = {
    "strict": True,
    "noEmit": True,
    "skipLibCheck": True,
    "types": [],
    "lib": ["es2022"],
    "target": "es2022",
    "module": "esnext",
    "moduleResolution": "bundler",
}


def tsconfig(**options):
    return json.dumps({"compilerOptions": COMPILER_OPTIONS | options, "include": ["src"]})


def wait_until(condition, seconds=30):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Folder:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        """path -> text or bytes; a Path makes a link to it, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            elif isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def edit(self, name, old, new):
        text = self.read(name)
        assert old in text, f"{old!r} is not in {name}"
        self.write({name: text.replace(old, new, 1)})

    def git(self, *args):
        return sh("git", *args, cwd=self.root).strip()

    def commit(self, message="work"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)

    def init_git(self):
        self.git("init", "--quiet", "--initial-branch", "main")
        self.git("config", "user.name", "Tests")
        self.git("config", "user.email", "tests@example.invalid")
        self.commit("start")
        return self

    def cli(self, *args, stdin="", env=None):
        return subprocess.run(
            [HARNESS, *map(str, args)],
            cwd=self.root,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )


class Projects:
    """Makes committed git repositories under one folder."""

    def __init__(self, base):
        self.base = Path(base).resolve()
        self.made = []

    def plain(self, files, git=True):
        folder = Folder(self.base / f"project{len(self.made)}")
        self.made.append(folder)
        folder.write({".gitignore": "node_modules\n.venv\n"} | files)
        return folder.init_git() if git else folder

    def worktree(self, folder, name, place=None):
        """A linked worktree on a new branch, with nothing installed."""
        top = place or folder.root.with_name(f"{folder.root.name}-{name}")
        folder.git("worktree", "add", "--quiet", "-b", name, top)
        self.made.append(Folder(top))
        return self.made[-1]

    def outside(self):
        """A folder beside the projects, in which a confined checker may write."""
        return Folder(self.base / "outside").root

    def typescript(self, files, version="ts5", packages=(), scripts=None):
        manifest = {
            "type": "module",
            "scripts": {"typecheck": "tsc --noEmit"} if scripts is None else scripts,
        }
        modules = node_modules(TYPESCRIPT[version], *packages)
        usual = {"package.json": json.dumps(manifest), "tsconfig.json": tsconfig(), "node_modules": modules}
        return self.plain(usual | files)

    def python(self, files):
        settings = "[tool.mypy]\n[tool.ruff.lint]\nselect = ['F']\n"
        return self.plain({"pyproject.toml": settings, ".venv": venv(*MYPY_AND_RUFF)} | files)

    def stop_daemons(self):
        from lidar_watcher import client

        for folder in self.made:
            try:
                client.ask(str(folder.root), Stop(), start=False, timeout=20)
            except client.DaemonError:
                continue
