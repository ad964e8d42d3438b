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
from lidar_watcher import client
from lidar_watcher.demo.shop import FILES
from lidar_watcher.protocol.requests import GetStatus, Stop

# They would lead the checkers to the user's packages, or change what the checkers print.
_FOREIGN = ("VIRTUAL_ENV", "CONDA_", "PYTHONPATH", "RUFF_", "TY_", "FORCE_COLOR", "CLICOLOR")


def checker_commands() -> dict[str, list[str]]:
    return {"ruff": [ruff_path(), "check", "."], "ty": [ty_path(), "check", "."]}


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
        root = _write_project(base / "shop")
        daemon = psutil.Process(client.ask(root, GetStatus())["pid"])
        try:
            yield root
        finally:
            with suppress(client.DaemonError):
                client.ask(root, Stop(), start=False, timeout=10)
            # It writes its log to the last.
            psutil.wait_procs([daemon], timeout=3)


def _write_project(root: Path) -> str:
    # As a project's own checker, ty gives errors. Left to stand in for none, it would only warn.
    config = {"checkers": {name: {"command": command} for name, command in checker_commands().items()}}
    for name, content in (FILES | {CONFIG_NAME: tomlkit.dumps(config)}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, encoding="utf-8")
    settings = ("-c", "user.name=demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false")
    for command in (("init",), ("add", "--force", "."), ("commit", "--message", "Open the shop")):
        git_now(root, *settings, *command)
    return str(root)
