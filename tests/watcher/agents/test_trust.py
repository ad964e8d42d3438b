"""A user-wide install runs nothing in a project until the user trusts it."""

import json

import pytest

from support.hook_calls import PATIENT, Hooks
from support.marks import Marks
from support.mcp_client import McpClient, ToolError
from support.projects import Folder

pytestmark = pytest.mark.slow

USER = ("--user",)


@pytest.fixture
def marks(projects):
    return Marks(projects, {"deep/old.txt": "BAD old\n"}, PATIENT)


def has_daemon(folder):
    return json.loads(folder.cli("status", "--format=json").stdout)["pid"] is not None


def test_the_user_hears_once_and_the_model_never_until_it_is_trusted(marks):
    agent = Hooks(marks.folder, flags=USER)
    output = agent.send("SessionStart", source="startup")
    assert list(output) == ["systemMessage"] and f"lidar-harness trust {marks.folder.root}" in str(output)
    assert (agent.prompt(), agent.write("a.txt", "BAD early\n"), agent.stop()) == ("", "", {})
    assert not marks.runs() and not has_daemon(marks.folder)
    assert marks.folder.cli("trust", "deep").returncode == 0
    agent.prompt()
    assert "b.txt:1" in agent.write("b.txt", "BAD\n")
    assert marks.folder.cli("trust", "--remove").returncode == 0
    assert agent.write("c.txt", "BAD\n") == ""


def test_a_folder_covers_the_projects_below_it_and_their_worktrees(marks, projects, tmp_path_factory):
    linked, stranger = tmp_path_factory.mktemp("far") / "linked", Folder(tmp_path_factory.mktemp("stranger"))
    marks.folder.git("worktree", "add", "--quiet", linked)
    projects.made.append(Folder(linked))
    stranger.write({".git": Folder(linked).read(".git"), "lidar-harness.toml": marks.config})
    marks.folder.cli("trust", "..")
    assert marks.folder.cli("trust", "--list").stdout == f"{projects.base}\n"
    assert "a.txt:1" in Hooks(Folder(linked), flags=USER).ready().write("a.txt", "BAD\n")
    assert "trust" in Hooks(stranger, "two", flags=USER).stop()["systemMessage"], "it only claims to be one"
    refused = marks.folder.cli("trust", "--remove")
    assert refused.returncode == 2 and f"still trusted through {projects.base}" in refused.stderr


def test_outside_any_project_hooks_are_silent_and_the_server_waits(projects, marks):
    folder = projects.plain({}, git=False)
    folder.cli("trust", "..")
    for env in ({}, {"HOME": str(folder.root)}):
        agent = Hooks(folder, env=env, flags=USER)
        assert (agent.send("SessionStart", source="startup"), agent.write("a.py", "x(\n"), agent.stop()) == (
            {},
            "",
            {},
        )
    with McpClient(folder, *USER) as client:
        with pytest.raises(ToolError, match="no git repository"):
            client.pgo()
        assert client.init(cwd=str(marks.folder.root))["baselineErrorCount"] == 1
    assert not has_daemon(folder)


def test_no_tool_runs_anything_in_an_untrusted_project(marks):
    with McpClient(marks.folder, *USER) as client:
        for tool in ("init", "pgo", "reset", "status", "review", "gates"):
            with pytest.raises(ToolError, match="has not trusted"):
                client.text(tool)
    assert not marks.runs() and marks.folder.cli("trust", "--list").stdout == ""


def test_a_damaged_list_trusts_nothing_and_is_not_overwritten(marks, projects):
    state = Folder(projects.base / "state").write({"trusted.json": '{"format": 1, "folders": "/"}'})
    assert "trusted.json" in Hooks(marks.folder, flags=USER).stop()["systemMessage"]
    assert marks.folder.cli("trust").returncode == 2 and '"/"' in state.read("trusted.json")
    assert not marks.runs()


@pytest.mark.parametrize("trusted", [True, False])
def test_with_both_installs_all_is_told_once_whichever_runs_first(marks, trusted):
    marks.folder.cli("install", "claude")
    if trusted:
        marks.folder.cli("trust")
    copies = [Hooks(marks.folder, flags=USER), Hooks(marks.folder)]

    def both(step):
        copies.reverse()
        return [said for said in map(step, copies) if said]

    assert both(lambda hook: hook.send("SessionStart", source="startup")) + both(Hooks.stop) == []
    for name in ("a.txt", "b.txt"):
        marks.folder.write({name: "BAD\n"})
        [told] = both(lambda hook, name=name: hook.after("Write", file_path=name))
        [refusal] = both(Hooks.stop)
        assert f"{name}:1" in told and "a.txt:1" in refusal["reason"]
    marks.folder.write({"c.txt": "BAD\n"})
    assert "c.txt:1" in copies[1].after("Write", file_path="c.txt"), "either is enough"
