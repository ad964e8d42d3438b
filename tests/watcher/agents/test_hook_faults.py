"""A hook never breaks the agent, and never runs a stranger's code."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from lidar_engine.core import places
from lidar_watcher.agents import CLIENTS
from lidar_watcher.protocol import SocketAddress
from support.hook_calls import PATIENT, Hooks, context_of
from support.marks import Marks
from support.mcp_client import daemon_pid
from support.projects import HARNESS, Folder

pytestmark = pytest.mark.slow

OFF = "checking is off"


@pytest.mark.parametrize(
    "stdin", ["", "not json", "[]", '{"hook_event_name": "Stop"}', "[" * 100_000], ids=len
)
def test_an_unreadable_event_is_named_and_blocks_nothing(stdin, projects):
    done = projects.plain({}, git=False).cli("hook", "claude", stdin=stdin)
    assert (done.returncode, done.stdout) == (1, "")
    assert OFF in done.stderr and "Traceback" not in done.stderr


def test_an_unknown_client_blocks_nothing(projects):
    done = projects.plain({}, git=False).cli("hook", "cloud", stdin="{}")
    assert done.returncode == 1 and "'cloud'" in done.stderr


def test_odd_events_are_taken_in_stride(projects):
    agent = Hooks(Marks(projects, {}, PATIENT).folder).ready()
    assert agent.send("SomeFutureEvent") == {}
    calls = [None, {}, {"tool_name": "Write", "tool_input": {"file_path": "nul\0", "path": 3}}]
    assert agent.send("PostToolBatch", tool_calls=calls, agent_id=None) == {}
    assert agent.prompt("\ud800 long " * 1_000_000) == ""
    assert 'naïve "$(x)".txt:1' in agent.write('naïve "$(x)".txt', "BAD\n")


@pytest.mark.parametrize("broken", ["state", "state/projects"])
def test_a_failure_is_said_once_a_session(broken, projects, tmp_path):
    folder = Marks(projects, {}).folder
    Folder(tmp_path).write({broken: "not a folder"})
    agent = Hooks(folder, env={"TMPDIR": str(tmp_path)})
    output = agent.send("SessionStart", source="startup")
    assert OFF in context_of(output) and OFF in output["systemMessage"]
    assert (agent.write("a.txt", "BAD\n"), agent.stop()) == ("", {})
    output = Hooks(folder, "two", env=agent.env).stop()
    assert list(output) == ["systemMessage"], "the notice must not keep the agent going"


def test_a_broken_config_is_said_once_and_checking_comes_back(projects):
    folder = Marks(projects, {}, PATIENT).folder
    good = folder.read("lidar-harness.toml")
    agent = Hooks(folder.write({"lidar-harness.toml": "wait = ["}))
    assert "lidar-harness.toml" in agent.start() + agent.write("a.txt", "fine\n")
    assert agent.write("a.txt", "still fine\n") == ""
    agent.write("lidar-harness.toml", good)
    assert "a.txt:1" in agent.write("a.txt", "BAD\n")


def test_a_daemon_that_was_killed_or_hangs_is_replaced(projects):
    agent = Hooks(Marks(projects, {"old.txt": "BAD old\n"}, PATIENT).folder).ready()
    os.kill(daemon_pid(agent.folder), signal.SIGKILL)
    told = agent.write("a.txt", "BAD\n")
    assert "a.txt:1" in told and "old.txt" not in told
    pid = daemon_pid(agent.folder)
    os.kill(pid, signal.SIGSTOP)
    try:
        told = agent.write("b.txt", "BAD\n")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
    assert "b.txt:1" in told and "a.txt" not in told and daemon_pid(agent.folder) != pid


def test_a_daemon_that_takes_the_event_and_says_nothing_is_given_up(projects):
    agent = Hooks(Marks(projects, {}, PATIENT).folder)
    root = str(agent.folder.root)
    places.state_folder(root)
    with socket.socket(socket.AF_UNIX) as silent, SocketAddress(root) as address:
        silent.bind(address)
        silent.listen()
        told = agent.write("a.txt", "BAD\n")
    assert OFF in told and "did not answer in time" in told
    assert "a.txt:1" in context_of(agent.stop())


def test_the_home_folder_is_no_project(projects):
    folder = projects.plain({}, git=False)
    agent = Hooks(folder, env={"HOME": str(folder.root)})
    assert OFF in agent.start()
    assert agent.read() == ""


@pytest.mark.parametrize("git", [True, False])
def test_an_agent_in_a_subfolder_stays_in_its_project(git, projects):
    agent = Hooks(Marks(projects, {"deep/er/old.txt": "BAD\n"}, PATIENT, git).folder).ready()
    agent.fields["cwd"] += "/deep"
    agent.folder.write({"deep/a.txt": "BAD\n"})
    told = agent.after("Edit", file_path="a.txt")
    assert "deep/a.txt:1" in told and "old.txt" not in told
    agent.fields["cwd"] += "/deleted"
    assert "deep/a.txt:1" in agent.refusal()


@pytest.mark.parametrize("client_names_its_folder", [True, False])
def test_a_strangers_repository_is_never_checked(client_names_its_folder, projects):
    home, stranger = Marks(projects, {}, PATIENT), Marks(projects, {})
    env = {"CLAUDE_PROJECT_DIR": str(home.folder.root)} if client_names_its_folder else {}
    Hooks(home.folder, env=env).ready()
    wanderer = Hooks(stranger.folder, env=env)
    assert "does not check" in wanderer.write("a.txt", "BAD\n")
    assert wanderer.shell({"b.txt": "BAD\n"}) + wanderer.start("compact") == ""
    home.folder.write({"c.txt": "BAD\n"})
    assert "c.txt:1" in wanderer.after("Write", file_path=str(home.folder.root / "c.txt"))
    assert "a.txt" not in wanderer.refusal()
    assert stranger.runs() == [] and daemon_pid(stranger.folder) is None


@pytest.mark.parametrize("already_watched", [False, True])
def test_a_linked_worktree_is_checked_as_a_project_of_its_own(already_watched, projects):
    home = Marks(projects, {"old.txt": "BAD old\n"}, PATIENT).folder
    home.git("worktree", "add", "--quiet", projects.base / "linked")
    linked = Folder(projects.base / "linked")
    projects.made.append(linked)
    agent = Hooks(home).ready()
    if already_watched:
        Hooks(linked, "two").ready()
    linked.write({"a.txt": "BAD\n"})
    told = agent.after("Write", file_path=str(linked.root / "a.txt"))
    assert str(linked.root) in told and "a.txt:1" in told and "old.txt" not in told
    linked.write({"b.txt": "BAD\n"})
    assert "b.txt:1" in agent.after("Write", file_path=str(linked.root / "b.txt"))
    assert "b.txt:1" in agent.refusal()


def test_a_submodule_is_checked_with_its_parent(projects):
    home, library = Marks(projects, {}, PATIENT).folder, projects.plain({})
    home.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.root, "library")
    told = Hooks(home).ready().write("library/a.txt", "BAD\n")
    assert "library/a.txt:1" in told and "does not check" not in told


def test_a_hook_imports_only_the_quick_parts_of_the_standard_library(projects):
    agent = Hooks(Marks(projects, {}).folder).ready()
    event = json.dumps(agent.fields | {"hook_event_name": "PostToolBatch", "tool_calls": []})

    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *arguments]
        done = subprocess.run(command, input=event, capture_output=True, text=True, check=True)
        return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}

    extra = imported(HARNESS, "hook", "claude") - imported("-c", "import json")
    assert extra - sys.stdlib_module_names == {"lidar_engine", "lidar_watcher"}
    assert extra.isdisjoint(
        {"argparse", "asyncio", "dataclasses", "pathlib", "socket", "subprocess", "typing"}
    )


@pytest.mark.parametrize("client", CLIENTS)
def test_a_hook_loads_its_own_clients_module_and_no_install_code(client):
    script = f"import sys, lidar_watcher.agents.hooks as h; h.run_hook({client!r}); print(*sys.modules)"
    event = json.dumps({"session_id": "one", "hook_event_name": "SomeFutureEvent"})
    done = subprocess.run([sys.executable, "-c", script], input=event, capture_output=True, text=True)
    loaded = set(done.stdout.split())
    parts = {name.split(".")[2] for name in loaded if name.startswith("lidar_watcher.agents.")}
    assert (parts, done.stderr) == ({client, "hooks"}, "")
    assert loaded.isdisjoint({"dataclasses", "typing", "contextlib", "pathlib"})
