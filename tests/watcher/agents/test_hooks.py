"""What an agent hears, and when it may stop."""

import json

import pytest

from support.hook_calls import PATIENT, Hooks, context_of
from support.marks import Marks
from support.projects import tsconfig, wait_until


@pytest.fixture
def agent(projects):
    return Hooks(Marks(projects, {"old.txt": "BAD old\n"}, PATIENT).folder).ready()


def test_only_new_errors_are_told_and_only_once(agent):
    assert agent.prompt() == ""
    assert agent.write("a.txt", "fine\n") == ""
    assert agent.write("old.txt", "moved down\nBAD old\n") == ""
    told = agent.write("a.txt", "BAD new\n")
    assert "a.txt:1" in told and "old.txt" not in told
    assert agent.read() == ""
    assert "b.txt:1" in agent.shell({"b.txt": "BAD shell\n"})
    assert agent.write("a.txt", "mended\n") == ""
    assert "a.txt:1" in agent.write("a.txt", "BAD new\n")


def test_compaction_tells_the_open_errors_again_and_resume_keeps_the_baseline(agent):
    agent.write("a.txt", "BAD told\n")
    again = agent.start("compact")
    assert "a.txt:1" in again and "old.txt" not in again
    assert agent.folder.cli("stop").returncode == 0
    agent.folder.write({"b.txt": "BAD while away\n"})
    told = agent.start("resume") + agent.read() + json.dumps(agent.stop())
    assert "b.txt:1" in told and "old.txt" not in told


def test_a_simple_prompt_never_hides_an_error(agent):
    assert agent.prompt("What does this file do?") == ""
    assert "a.txt:1" in agent.write("a.txt", "BAD\n")
    assert "a.txt:1" in agent.refusal()


def test_the_start_does_not_wait_for_the_first_scan(projects):
    marks = Marks(projects, {"old.txt": "BAD old\n"}, "wait = 600\nhook_wait = 600")
    marks.hold()
    agent = Hooks(marks.folder)
    assert agent.start() == ""
    wait_until(marks.runs)
    assert agent.prompt("Explain this.") == ""
    marks.release()
    assert agent.stop() == {}


def test_a_slow_checker_is_named_after_each_write_and_its_result_comes_later(projects):
    marks = Marks(projects, {}, "hook_wait = 0.1\nreview_every = 0")
    agent = Hooks(marks.folder).ready()
    marks.hold()
    assert "marks" in agent.write("a.txt", "BAD\n")
    assert "marks" in agent.write("b.txt", "fine\n")
    assert agent.read() == ""
    assert "marks" in agent.prompt() + agent.write("c.txt", "fine\n")
    marks.release()
    assert "a.txt:1" in wait_until(agent.read)


def test_the_stop_waits_for_a_slow_checker(projects):
    marks = Marks(projects, {}, "hook_wait = 0")
    agent = Hooks(marks.folder).ready()
    marks.hold()
    assert "a.txt" not in agent.write("a.txt", "BAD\n")
    marks.release()
    assert "a.txt:1" in agent.refusal()


def test_a_stop_that_runs_out_of_time_waits_once_more_then_says_so_and_lets_go(projects):
    marks = Marks(projects, {}, "hook_wait = 0")
    agent = Hooks(marks.folder).ready()
    marks.hold()
    marks.folder.write({"lidar-harness.toml": f"wait = 0.1\nhook_wait = 0\n{marks.config}"})
    agent.write("a.txt", "BAD\n")
    assert "marks" in agent.refusal()
    output = agent.stop()
    assert "marks" in json.dumps(output) and "decision" not in output
    assert context_of(agent.stop(again=True)) == "", "context would give the model yet another go"


def test_a_failed_checker_is_never_silence(agent):
    assert "marks" in agent.write("a.txt", "CRASH\n")


def test_warnings_wait_for_the_stop_and_never_refuse(agent):
    assert agent.write("a.txt", "ODD mended\n") == ""
    assert agent.write("a.txt", "fine\nODD stays\n") == ""
    output = agent.stop()
    assert "decision" not in output
    assert "a.txt:2" in context_of(output) and "mended" not in context_of(output)
    assert agent.stop(again=True) == {}


def test_an_unused_import_waits_for_the_stop(projects):
    agent = Hooks(projects.python({"a.py": "", "lidar-harness.toml": PATIENT})).ready()
    told = agent.write("a.py", "import os\n\nprint(missing)\n")
    assert "a.py:3" in told and "F401" not in told
    assert agent.write("a.py", "import os\n") == ""
    assert "F401" in agent.refusal()


def test_every_third_round_with_changes_brings_the_reviews_new_findings(projects):
    agent = Hooks(Marks(projects, {}, "hook_wait = 30").folder).ready()
    assert "Review" not in agent.write("a.py", "count = 1  # type: ignore\n")
    assert agent.read() == ""
    assert agent.write("b.txt", "2\n") == ""
    # A review that is slow to load stays due.
    assert "a.py:1" in (agent.write("b.txt", "3\n") or wait_until(agent.read))
    assert [agent.write("b.txt", f"{round}\n") for round in (4, 5, 6)] == ["", "", ""]


def test_the_stop_is_refused_once_for_each_set_of_own_errors(agent):
    agent.write("a.txt", "BAD one\n")
    first = agent.refusal()
    assert "a.txt:1" in first and "old.txt" not in first
    agent.shell({"b.txt": "BAD two\n"})
    second = agent.refusal(again=True)
    assert "a.txt:1" in second and "b.txt:1" in second
    agent.write("a.txt", "moved down\nBAD one\n")
    assert agent.refusal(again=True) == ""


def test_an_error_that_was_mended_or_made_in_an_earlier_turn_does_not_refuse(agent):
    agent.write("a.txt", "BAD earlier\n")
    agent.prompt("Never mind, do something else.")
    agent.write("b.txt", "BAD mended\n")
    agent.write("b.txt", "fine\n")
    assert agent.refusal() == ""


def test_a_persons_error_is_told_and_never_refuses(agent):
    agent.folder.write({"before.txt": "BAD\n"})
    assert "before.txt:1" in agent.shell({"mine.txt": "fine\n"})
    agent.folder.write({"beside.txt": "BAD\n"})
    assert "beside.txt:1" in agent.write("mine.txt", "still fine\n")
    agent.folder.write({"read.txt": "BAD\n"})
    assert "read.txt:1" in agent.read("read.txt")
    agent.folder.write({"last.txt": "BAD\n"})
    output = agent.stop()
    assert "last.txt:1" in context_of(output) and "decision" not in output


def test_a_second_agents_error_refuses_only_its_own_stop(agent):
    second = Hooks(agent.folder, "two")
    second.start()
    agent.send("PreToolUse", tool_name="Bash")
    assert "a.txt:1" in second.write("a.txt", "BAD\n")
    assert "a.txt:1" in agent.after("Bash")
    assert agent.refusal() == ""
    assert "a.txt:1" in second.refusal()


def test_a_caller_that_an_edit_broke_is_the_editors_own(projects):
    library = "export const name = 'a';\n"
    user = "import { name } from './library';\nexport const text: string = name;\n"
    files = {"src/library.ts": library, "src/user.ts": user, "lidar-harness.toml": PATIENT}
    agent = Hooks(projects.typescript(files)).ready()
    assert "src/user.ts:2" in agent.write("src/library.ts", library.replace("'a'", "1"))
    assert "src/user.ts:2" in agent.refusal()


def test_a_shell_command_counts_even_if_its_start_was_not_seen(agent):
    agent.folder.write({"a.txt": "BAD\n"})
    assert "a.txt:1" in agent.after("Bash", command="make")
    assert "a.txt:1" in agent.refusal()


def test_sub_agents_are_told_separately(agent):
    helper = Hooks(agent.folder, agent_id="helper")
    assert helper.send("SubagentStart") == {}
    told = helper.write("a.txt", "BAD\n")
    assert "a.txt:1" in told and "old.txt" not in told
    assert helper.read() == ""
    assert helper.prompt("A second task.") == ""
    assert "a.txt:1" in helper.refusal() and helper.stop(again=True) == {}
    assert "a.txt:1" in agent.after("Agent")
    assert agent.read() == ""
    assert "a.txt:1" in agent.refusal(), "the parent answers for its sub-agents"


@pytest.mark.parametrize("client", ["codex", "gemini", "opencode"])
def test_what_a_stop_cannot_show_the_model_comes_with_the_next_prompt(client, projects):
    agent = Hooks(Marks(projects, {}, PATIENT).folder, client=client).ready()
    assert agent.write("a.txt", "ODD\n") == ""
    output = agent.stop()
    assert list(output) == ["systemMessage"] and "a.txt:1" in output["systemMessage"]
    assert "a.txt:1" in agent.prompt()
    assert agent.prompt() == ""


def test_opencode_is_never_refused(projects):
    agent = Hooks(Marks(projects, {}, PATIENT).folder, client="opencode").ready()
    assert "a.txt:1" in agent.write("a.txt", "BAD\n")
    assert "decision" not in agent.stop()


def test_gemini_hears_the_open_errors_again_only_after_a_real_compression(projects):
    agent = Hooks(Marks(projects, {}, PATIENT).folder, client="gemini").ready()
    agent.write("a.txt", "BAD\n")
    agent.write("b.txt", "BAD\n")
    assert (agent.send("PreCompress", trigger="auto"), agent.read()) == ({}, "")
    assert agent.send("PreCompress", trigger="manual") == {}
    told = agent.write("b.txt", "mended\n")
    assert "a.txt:1" in told and "b.txt" not in told


def test_a_refusal_that_gemini_sends_back_as_a_prompt_begins_no_new_turn(projects):
    agent = Hooks(Marks(projects, {}, PATIENT).folder, client="gemini").ready()
    agent.write("a.txt", "BAD one\nBAD two\n")
    agent.prompt(agent.refusal())
    agent.write("b.txt", "BAD three\n")
    second = agent.refusal(again=True)
    assert "a.txt:1" in second and "b.txt:1" in second


@pytest.mark.parametrize("client", ["gemini", "qwen"])
def test_a_client_that_escapes_angle_brackets_gets_none(client, projects):
    agent = Hooks(Marks(projects, {}, PATIENT).folder, client=client).ready()
    told = agent.write("a.txt", "BAD Promise<T>\n")
    assert "Promise\u2039T\u203a" in told and not {"<", ">"} & set(told)
    assert "Promise<T>" in agent.refusal(), "a reason is not escaped"


@pytest.mark.parametrize("is_own", [True, False])
def test_a_flood_from_the_agents_own_config_edit_refuses_one_stop(projects, is_own):
    loose = "".join(f"export function f{n}(given{n}) {{}}\n" for n in range(20))
    files = {"src/a.ts": loose, "tsconfig.json": tsconfig(noImplicitAny=False), "lidar-harness.toml": PATIENT}
    agent = Hooks(projects.typescript(files)).ready()
    agent.prompt()
    if is_own:
        assert "join the baseline" in agent.write("tsconfig.json", tsconfig())
        assert "brought 20 errors" in agent.refusal()
    else:
        agent.folder.write({"tsconfig.json": tsconfig()})
        agent.write("notes.md", "Strict now.\n")
    assert not agent.refusal(again=is_own)
