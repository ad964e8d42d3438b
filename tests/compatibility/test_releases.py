"""What each release offered and stored still works. `record.py` had the release make the fixtures."""

import contextlib
import json
import re
import socket
import time

import pytest

from compatibility.gates_api import signatures
from compatibility.stage import RELEASES, Stage
from support.hook_calls import context_of
from support.projects import HARNESS

pytestmark = pytest.mark.slow


def each(pattern):
    paths = sorted(RELEASES.glob(f"*/{pattern}"))
    assert paths, f"no release has {pattern}"
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name} {path.stem}")


def load(path):
    return json.loads(path.read_text())


def places(hook_output):
    output = json.loads(hook_output or "{}")
    context = output.get("additional_context") or context_of(output)  # the first is Cursor's
    return sorted(re.findall(r"\w+\.txt:\d+", context))


@pytest.fixture
def stage(tmp_path):
    made = Stage(tmp_path, HARNESS)
    yield made
    made.cli("stop")


@each("offered.json")
def test_commands_flags_tools_arguments_and_keys_remain(path, stage):
    assert len(load(path)) > 60
    assert set(load(path)) - set(stage.offered()) == set()


@each("gates_api.json")
def test_every_call_of_the_gates_api_means_the_same(path):
    present = signatures()
    for name, then in load(path).items():
        now = present[name]
        in_order = [parameter for parameter, kind in then.items() if not kind.startswith("KEYWORD_ONLY")]
        assert list(now)[: len(in_order)] == in_order, name
        for parameter, kind in then.items():
            # A required one may gain a default.
            assert kind in (now[parameter], now[parameter].partition(" = ")[0]), (name, parameter)
        assert [new for new in now if new not in then and " = " not in now[new]] == [], name


@each("config.example.toml")
def test_the_example_config_is_accepted(path, stage):
    stage.write({"lidar-harness.toml": path.read_text(), "site/index.html": ""})
    planned = json.loads(stage.cli("gates", "--dry-run", "--format", "json"))
    assert [gate["name"] for gate in planned] == re.findall(r"(?m)^\[gates\.(\w+)\]", path.read_text())


@each("session.json")
def test_a_stored_session_keeps_its_baseline_and_what_it_was_told(path, stage):
    stage.restore(load(path))
    told = stage.hook_after_writing("b.txt", "BAD fresh\n")
    assert places(told) == ["b.txt:1"]
    still_open = stage.hook("SessionStart", source="compact")
    assert places(still_open) == ["a.txt:1", "b.txt:1"]


@each("rollback.json")
def test_a_saved_rollback_can_be_undone(path, stage):
    stage.restore(load(path))
    assert "b.txt" in stage.cli("guard", "--list")
    stage.cli("guard", "--undo")
    assert (stage.read("a.txt"), stage.read("b.txt")) == ("changed\n", "new\n")
    assert stage.git("log", "-1", "--format=%s") == "attempt"
    assert stage.git("status", "--porcelain") == "?? b.txt"


@each("trusted.json")
def test_a_trusted_folder_stays_trusted(path, stage):
    stage.restore(load(path))
    assert stage.cli("trust", "--list") == f"{stage.root}\n"


def installed(stage, path):
    """The client's name, and the project's files as they were before the release's install."""
    before = stage.write(load(path)["before"]).contents()
    stage.restore(load(path)["installed"])
    return path.stem.removeprefix("install_"), before


def hook_commands(stage, client):
    """The argv of each of our hooks: a client hands its line to a shell, and a plug-in has a list."""
    text = "\n".join(content.decode("latin-1") for content in stage.contents().values())
    lines = re.findall(rf'"command": ("(?:[^"\\]|\\.)* hook {client}")', text)
    lists = re.findall(rf'"command": (\[.*"hook", "{client}"\])', text)
    return [["/bin/sh", "-c", json.loads(line)] for line in lines] + [json.loads(argv) for argv in lists]


@each("install_*.json")
@pytest.mark.parametrize("upgraded", [False, True], ids=["as it is", "upgraded"])
def test_an_install_is_removed_without_a_trace(path, upgraded, stage):
    client, before = installed(stage, path)
    if upgraded:
        stage.cli("install", client)
        assert "Already installed" in stage.cli("install", client)
    stage.cli("uninstall", client)
    assert stage.contents() == before


@each("install_*.json")
def test_an_installed_hook_still_tells_of_a_new_error(path, stage):
    client, _ = installed(stage, path)
    command = hook_commands(stage, client)[0]
    start, stop, after_tool, silence = {
        "gemini": ("SessionStart", "AfterAgent", "AfterTool", ""),
        "cursor": ("sessionStart", "stop", "postToolUse", "{}\n"),
    }.get(client, ("SessionStart", "Stop", "PostToolUse", ""))
    assert (stage.hook(start, command, source="startup"), stage.hook(stop, command)) == (silence, silence)
    told = stage.hook_after_writing("a.txt", "BAD new\n", after_tool, command)
    assert places(told) == ["a.txt:1"]


def send(stage, request, connections):
    """The first reply that is no progress, read as a released client reads it."""
    connection = connections.enter_context(socket.socket(socket.AF_UNIX))
    connection.settimeout(60)
    with contextlib.chdir(stage.state / stage.state_name):  # the whole path may be too long for a socket
        connection.connect("socket")
    filled = request | {"environ": stage.environ, "askedAt": time.time_ns()}
    connection.sendall(json.dumps(filled).encode() + b"\n")
    replies = map(json.loads, connections.enter_context(connection.makefile("rb")))
    reply = next(reply for reply in replies if "progress" not in reply)
    if reply.get("confirm"):
        connection.sendall(b"{}\n")
        assert list(replies) == []
    return reply


def verdict(answer):
    """What a client concludes from an answer."""
    kept = {key: answer.get(key) for key in ("converged", "newErrorCount", "totalUniqueErrors")}
    return kept, bool(answer.get("context")), bool(answer.get("refusal")), "BAD new" in json.dumps(answer)


@each("requests.json")
def test_a_released_client_is_served_or_told_to_restart(path, stage):
    """It is never told that all is well."""
    stage.hook("SessionStart", session_id="starts the daemon")
    with contextlib.ExitStack() as connections:
        for step in stage.thaw(load(path)):
            if "write" in step:
                stage.write(step["write"])
                continue
            op, reply = step["request"]["op"], send(stage, step["request"], connections)
            # These two are how a user finds and ends a daemon of another version.
            if "error" in reply and op not in ("status", "stop"):
                assert "restart" in reply["error"].lower() and "result" not in reply, (op, reply)
                continue
            kind = "frame" if "frame" in step["reply"] else "result"
            then, now = step["reply"][kind], reply[kind]
            assert then.keys() <= now.keys(), op
            if kind == "result":  # a first frame may come before the first scan
                assert verdict(now) == verdict(then), (op, now)
