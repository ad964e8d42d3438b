"""Records what a release offers and stores, in releases/VERSION. A recorded folder is never edited.

cd tests && python -m compatibility.record CHECKOUT

CHECKOUT is the release's source, installed in its own .venv.
"""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from compatibility.stage import RELEASES, Stage
from support.projects import wait_until

# Only the install's record can bring these back: taking our entries out removes an empty table too.
USERS_FILES = {
    "claude": {".mcp.json": '{"mcpServers": {}}'},
    "codex": {".codex/hooks.json": '{"hooks": {}}'},
    "gemini": {".gemini/settings.json": '{"mcpServers": {}}'},
    "opencode": {"opencode.json": '{"mcp": {}}'},
}


def gates_api(stage):
    python, script = Path(stage.program).with_name("python"), Path(__file__).with_name("gates_api.py")
    return json.loads(stage.run(python, script))


def session(stage):
    """old.txt has an error from before the session, and a.txt one that it made and was told of."""
    stage.hook("SessionStart", source="startup")
    stage.hook("Stop")
    assert "a.txt:1" in stage.hook_after_writing("a.txt", "BAD told\n")
    stage.cli("stop")
    kept = [*stage.state.glob("hooks*/*/*"), *stage.state.glob(f"{stage.state_name}/sessions.sqlite")]
    return stage.snapshot([*kept, stage.root / "a.txt"])


def rollback(stage):
    """A commit and a new file, which now exist only in the saved state."""
    work = "echo changed > a.txt; git commit -qam attempt; echo new > b.txt; exit 1"
    stage.cli("guard", "--", "sh", "-c", work, status=1)
    return stage.snapshot(stage.state.glob(f"{stage.state_name}/guard/*.sqlite3"))


def trusted(stage):
    stage.cli("trust")
    return stage.snapshot([stage.state / "trusted.json"])


def install(stage, client):
    users = USERS_FILES.get(client, {})
    before = stage.write(users).contents()
    stage.cli("install", client)
    written = [path for path, content in stage.contents().items() if before.get(path) != content]
    return {"before": users, "installed": stage.snapshot(written)}


def requests(stage):
    """What each front end sends and gets first, in order, with the edit that comes in between."""
    with _tapped(stage) as steps, stage.mcp() as client:
        client.init()
        client.pgo()
        stage.hook("SessionStart", source="startup")
        stage.hook("Stop")
        stage.hook("UserPromptSubmit", prompt="Fix the bug.")
        stage.hook("PreToolUse", tool_name="Bash")
        steps.append({"write": {"a.txt": "BAD new\n"}})
        stage.hook_after_writing("a.txt", "BAD new\n")
        stage.hook("Stop")
        for tool in (client.pgo, client.status, client.review, client.reset):
            tool()
        stage.cli("check", status=1)
        stage.cli("status")
        argv = [stage.program, "watch", "--plain"]
        with subprocess.Popen(argv, cwd=stage.root, env=stage.environ, stdout=subprocess.DEVNULL) as watch:
            wait_until(lambda: "frame" in steps[-1].get("reply", {}))
            watch.terminate()
        stage.cli("stop")
    for step in steps:
        if "request" in step:
            step["request"] |= {"environ": "@ENVIRON@", "askedAt": "@NOW@"}
    return stage.freeze(steps)


@contextmanager
def _tapped(stage):
    """Points the clients at another state folder, whose socket passes all on to the daemon and notes it."""
    stage.hook("SessionStart", session_id="starts the daemon")
    tap = stage.state.with_name("tap")
    (tap / stage.state_name).mkdir(parents=True)
    stage.environ["LIDAR_HARNESS_HOME"] = str(tap)
    steps = []

    def forward(source, target, note):
        with suppress(OSError), source.makefile("rb") as lines:
            for line in lines:
                note(json.loads(line))
                target.sendall(line)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def serve(client):
        daemon, step = socket.socket(socket.AF_UNIX), {}
        daemon.connect(str(stage.state / stage.state_name / "socket"))
        steps.append(step)
        _start(forward, client, daemon, lambda message: step.setdefault("request", message))
        _start(forward, daemon, client, lambda reply: "progress" in reply or step.setdefault("reply", reply))

    def accept():
        with suppress(OSError):
            while True:
                serve(listener.accept()[0])

    with socket.create_server(str(tap / stage.state_name / "socket"), family=socket.AF_UNIX) as listener:
        _start(accept)
        try:
            yield steps
        finally:
            stage.environ["LIDAR_HARNESS_HOME"] = str(stage.state)


def _start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=lambda path: Path(path).resolve())
    checkout = parser.parse_args().checkout

    def made_by(scene, *arguments):
        with tempfile.TemporaryDirectory() as base:
            stage = Stage(base, checkout / ".venv/bin/lidar-harness")
            try:
                value = scene(stage, *arguments)
            finally:
                stage.cli("stop")
        for path in (base, str(checkout), os.path.expanduser("~/")):
            assert path not in json.dumps(value), f"{scene.__name__} would hold {path}"
        return value

    folder = RELEASES / made_by(Stage.cli, "--version").split()[-1]
    if folder.exists():
        parser.error(f"{folder} is recorded already")
    scenes = (Stage.offered, gates_api, session, rollback, requests, trusted)
    fixtures = {scene.__name__: made_by(scene) for scene in scenes}
    clients = re.search(r"(?ms)^ +CLIENT +(.+?)\n +DIR", made_by(Stage.cli, "install", "--help"))[1]
    fixtures |= {f"install_{client}": made_by(install, client) for client in re.findall(r"\w+", clients)}
    folder.mkdir(parents=True)
    shutil.copyfile(checkout / "config.example.toml", folder / "config.example.toml")
    for name, value in fixtures.items():
        (folder / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


if __name__ == "__main__":
    main()
