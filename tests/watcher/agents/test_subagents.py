"""Whose stop is refused for the work of sub-agents and of commands that run in the background."""

import pytest

from support.hook_calls import PATIENT, Hooks, context_of
from support.marks import Marks
from support.projects import Folder

pytestmark = pytest.mark.slow

HELPING = [{"id": "helper", "type": "subagent", "status": "running"}]
SERVING = [{"id": "b1", "type": "shell", "status": "running"}]
NOTIFICATION = "<task-notification>\n<status>completed</status>\n</task-notification>"


@pytest.fixture
def parent(projects):
    return Hooks(Marks(projects, {"old.txt": "BAD old\n"}, PATIENT).folder).ready()


def started(parent, name="helper", folder=None):
    env = {"CLAUDE_PROJECT_DIR": str(parent.folder.root)}
    helper = Hooks(folder or parent.folder, client=parent.client, env=env, agent_id=name)
    assert helper.send("SubagentStart") == {}
    return helper


def test_a_sub_agent_is_refused_for_its_own_errors_alone(parent):
    parent.write("parent.txt", "BAD\n")
    one, two = started(parent, "one"), started(parent, "two")
    one.write("one.txt", "BAD\n")
    two.shell({"two.txt": "BAD\n"})
    first, second = one.refusal(), two.refusal()
    assert ["one.txt" in first, "two.txt" in first, "parent.txt" in first.split("\n")[1]] == [
        True,
        False,
        False,
    ]
    assert "two.txt" in second and "fix the 1 error" in first and "fix the 1 error" in second


def test_a_paused_parent_is_left_alone_and_answers_later_for_what_is_left(parent):
    helper = started(parent)
    helper.write("a.txt", "BAD half done\n")
    helper.write("b.txt", "BAD left\n")
    assert parent.stop(background_tasks=HELPING) == {}
    assert parent.folder.cli("stop").returncode == 0
    helper.write("a.txt", "done\n")
    assert "b.txt:1" in helper.refusal() and helper.stop(again=True) == {}
    parent.prompt("Is it ready?")
    refusal = parent.refusal(background_tasks=[])
    assert "b.txt:1" in refusal and "a.txt" not in refusal
    assert parent.stop(again=True) == {}
    parent.write("c.txt", "BAD\n")
    assert "b.txt" not in parent.refusal(), "that turn is over"


def test_a_paused_parent_still_answers_for_its_own_errors(parent):
    started(parent).write("theirs.txt", "BAD\n")
    assert "leave them to it" in parent.write("mine.txt", "BAD\n")
    refusal = parent.refusal(background_tasks=HELPING)
    assert "mine.txt" in refusal and "theirs.txt" not in refusal


def test_a_sub_agent_that_was_killed_no_longer_counts_as_running(parent):
    started(parent).write("a.txt", "BAD\n")
    assert "a.txt:1" in parent.refusal(background_tasks=[HELPING[0] | {"status": "killed"}])


def test_codex_names_no_running_sub_agent_so_its_events_do(projects):
    parent = Hooks(Marks(projects, {}, PATIENT).folder, client="codex").ready()
    helper = started(parent)
    helper.write("a.txt", "BAD\n")
    assert parent.stop() == {}
    assert helper.refusal() and helper.stop(again=True) == {}
    assert "a.txt:1" in parent.refusal()


def test_a_sub_agent_is_refused_in_a_worktree_of_its_own(parent, projects):
    parent.folder.git("worktree", "add", "--quiet", ".claude/worktrees/task")
    projects.made.append(tree := Folder(parent.folder.root / ".claude/worktrees/task"))
    helper = started(parent, folder=tree)
    assert "a.txt:1" in helper.write("a.txt", "BAD\n")
    refusal = helper.refusal()
    assert "a.txt:1" in refusal and "old.txt" not in refusal
    assert parent.shell({"b.txt": "fine\n"}) == "", "the checker walks into it, but it is another project"


def in_background(agent):
    agent.send("PreToolUse", tool_name="Bash")
    assert agent.after("Bash", command="make", run_in_background=True) == ""


def test_a_background_commands_errors_are_the_sessions_own_across_a_pause(parent):
    in_background(parent)
    assert parent.stop(background_tasks=SERVING) == {}
    parent.folder.write({"a.txt": "BAD\n"})
    parent.prompt(NOTIFICATION)
    assert "a.txt:1" in parent.refusal(background_tasks=[])
    assert parent.stop(again=True, background_tasks=[]) == {}
    parent.folder.write({"b.txt": "BAD by a person\n"})
    assert "decision" not in parent.stop()


def test_a_server_that_runs_on_claims_nothing_after_the_users_next_prompt(parent):
    in_background(parent)
    parent.stop(background_tasks=SERVING)
    parent.prompt("Now look at this.")
    parent.folder.write({"a.txt": "BAD by a person\n"})
    output = parent.stop(background_tasks=SERVING)
    assert "a.txt:1" in context_of(output) and "decision" not in output


@pytest.mark.parametrize("polled", [False, True])
def test_a_command_that_codex_never_polled_may_still_be_writing(polled, projects):
    agent = Hooks(Marks(projects, {}, PATIENT).folder, client="codex").ready()
    for call in ("slow", "quick"):
        agent.send("PreToolUse", tool_name="Bash", tool_use_id=call)
    for call in ("quick", *["slow"] * polled):
        agent.send("PostToolUse", tool_name="Bash", tool_use_id=call)
    agent.folder.write({"a.txt": "BAD\n"})
    assert bool(agent.refusal()) != polled
