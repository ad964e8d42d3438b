"""Our Gradle daemon ends with us, and the user's does not."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support.checking import warm
from support.java import QUICK_GRADLE, java
from support.projects import is_alive, wait_until
from support.toolchains import require

pytestmark = pytest.mark.jvm

FILES = {"build.gradle": "plugins { id 'java' }\n", "src/main/java/App.java": java("App")} | QUICK_GRADLE
HOLDER = """
import anyio, sys
from support.checking import warm
from support.projects import Folder

async def main():
    async with warm(Folder(sys.argv[1]), "gradle") as checker, anyio.create_task_group() as tasks:
        tasks.start_soon(checker.check)
        while not checker.runner.resident_pids():
            assert checker.last is None, checker.last
            await anyio.sleep(0.05)
        print(*checker.runner.resident_pids(), flush=True)
        await anyio.sleep_forever()

anyio.run(main)
"""


@pytest.mark.anyio
async def test_closing_ends_our_daemon_and_spares_the_users(projects, tmp_path, monkeypatch):
    gradle = require("gradle")
    # Set where both builds read it, so that the two would share a daemon but for our own registry.
    monkeypatch.setenv("GRADLE_OPTS", f"-Dorg.gradle.daemon.registry.base={tmp_path / 'daemons'}")
    project = projects.plain(FILES)
    subprocess.run([gradle, "--daemon", "help"], cwd=project.root, check=True, capture_output=True)
    (log,) = (tmp_path / "daemons").glob("*/daemon-*.out.log")
    users = psutil.Process(int(log.name.split(".")[0].removeprefix("daemon-")))
    try:
        async with warm(project, "gradle") as checker:
            assert (await checker.check()).outcome == "complete"
            (ours,) = checker.runner.resident_pids()
            project.write({"src/main/java/App.java": java("App", "int n;")})
            assert (await checker.check()).outcome == "complete"
            assert checker.runner.resident_pids() == [ours]
        assert not is_alive(ours) and is_alive(users.pid)
    finally:
        users.terminate()
        wait_until(lambda: not is_alive(users.pid))


def test_our_daemon_does_not_outlive_a_sigkill(projects):
    require("gradle")
    argv = [sys.executable, "-c", HOLDER, projects.plain(FILES).root]
    with subprocess.Popen(argv, cwd=Path(__file__).parents[3], stdout=subprocess.PIPE) as holder:
        try:
            daemon = int(holder.stdout.readline())
            wait_until(lambda: os.getpgid(daemon) == daemon, 120)  # it has left the client's group
        finally:
            holder.kill()
    wait_until(lambda: not is_alive(daemon))
