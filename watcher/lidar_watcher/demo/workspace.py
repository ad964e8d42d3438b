"""A temporary home for the demo's project and its daemon, removed with all that they leave."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import tomlkit

from lidar_engine.core.places import CONFIG_NAME, HOME_VARIABLE
from lidar_engine.git.command import git_now, switching_off
from lidar_engine.planning.built_in import ruff_path, ty_path
from lidar_engine.process import sandbox
from lidar_watcher import client
from lidar_watcher.demo.shop import FILES, FORMAT_COMMAND
from lidar_watcher.protocol.requests import GetStatus, Stop

# They would lead the checkers to the user's packages, or change what the checkers print.
_FOREIGN = ("VIRTUAL_ENV", "CONDA_", "PYTHONPATH", "RUFF_", "TY_", "FORCE_COLOR", "CLICOLOR")


@contextmanager
def running_shop() -> Iterator[str]:
    """Yields the project's root. Changes this process's environment for good."""
    with tempfile.TemporaryDirectory(prefix="lidar-harness-demo-") as folder:
        base = Path(folder).resolve()
        for name in [name for name in os.environ if name.startswith(_FOREIGN)]:
            del os.environ[name]
        os.environ.update(switching_off(), XDG_CONFIG_HOME=str(base), **{HOME_VARIABLE: str(base / "state")})
        (base / "tmp").mkdir()
        os.environ["TMPDIR"] = str(base / "tmp")
        _put_programs_on_path(base / "bin")
        root = _write_project(base / "shop")
        daemon = psutil.Process(client.ask(root, GetStatus())["pid"])
        try:
            yield root
        finally:
            with suppress(client.DaemonError):
                client.ask(root, Stop(), start=False, timeout=10)
            # It writes its log to the last.
            psutil.wait_procs([daemon], timeout=3)


def _put_programs_on_path(folder: Path) -> None:
    """The shop's CI calls ruff and ty by name, and gets the copies that were installed with us."""
    folder.mkdir()
    for name, path in (("ruff", ruff_path()), ("ty", ty_path()), ("sh", "/bin/sh")):
        (folder / name).symlink_to(path)
    os.environ["PATH"] = os.pathsep.join([str(folder), *os.get_exec_path()])


def _write_project(root: Path) -> str:
    files = dict(FILES)
    if sandbox.why_missing():
        # A workflow's step then runs only if the config asks for it.
        step = {"command": FORMAT_COMMAND, "when": "stop"}
        files[CONFIG_NAME] = tomlkit.dumps({"checkers": {"ruff-format": step}})
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, encoding="utf-8")
    settings = ("-c", "user.name=demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false")
    for command in (("init",), ("add", "--force", "."), ("commit", "--message", "Open the shop")):
        git_now(root, *settings, *command)
    return str(root)
