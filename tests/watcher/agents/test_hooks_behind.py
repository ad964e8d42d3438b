"""What hooks say, and refuse, while a checker is behind."""

import pytest

from support.asking import Asker, listed
from support.hook_calls import PATIENT, Hooks, context_of
from support.marks import Marks

pytestmark = pytest.mark.slow

HASTY = "wait = 0.2\nhook_wait = 0.1\nreview_every = 0"


def ready(projects, client="claude"):
    marks = Marks(projects, {}, HASTY)
    reader = Asker(marks.folder)
    reader.pgo(waitSeconds=60)
    return marks, reader, Hooks(marks.folder, client=client).ready()


@pytest.fixture
def behind(projects):
    """Two errors that the checker has found and the agent has not heard of, and a checker that now hangs."""
    marks, reader, agent = ready(projects)
    marks.hold()
    agent.write("a.txt", "BAD a\n")
    agent.write("b.txt", "BAD b\n")
    marks.release()
    assert listed(reader.pgo(waitSeconds=60)) == ["a.txt:1", "b.txt:1"]
    marks.hold()
    return marks, reader, agent


def test_an_error_in_a_file_that_changed_is_held_back_and_the_rest_have_a_caveat(behind):
    marks, reader, agent = behind
    told = agent.write("a.txt", "moved down\nBAD a\n")
    assert "a.txt" not in told and "b.txt:1" in told and "Still checking: marks" in told
    marks.release()
    reader.pgo(waitSeconds=60)
    assert "a.txt:2" in agent.read()


def test_a_prompt_that_lists_errors_has_the_caveat_too(behind):
    marks, _, agent = behind
    marks.folder.write({"c.txt": "fine\n"})
    told = agent.prompt()
    assert "a.txt:1" in told and "Still checking: marks" in told


def test_a_stop_is_refused_once_to_wait_and_never_for_an_old_result(behind):
    _, _, agent = behind
    agent.write("a.txt", "mended\n")
    first = agent.refusal()
    assert "not checked yet" in first and "a.txt" not in first and "fix the" not in first
    second = agent.stop(again=True)
    assert "decision" not in second and "not fully checked" in second["systemMessage"]
    agent.prompt()
    agent.write("a.txt", "mended again\n")
    assert "not checked yet" in agent.refusal()


def test_the_stop_after_the_wait_is_refused_for_what_the_checker_found(behind):
    marks, reader, agent = behind
    agent.shell({"a.txt": "mended\n"})
    assert "not checked yet" in agent.refusal()
    marks.release()
    reader.pgo(waitSeconds=60)
    refusal = agent.refusal(again=True)
    assert "b.txt:1" in refusal and "a.txt" not in refusal


def test_someone_elses_unchecked_edit_refuses_no_stop_and_is_named(projects):
    marks, _, agent = ready(projects)
    marks.hold()
    marks.folder.write({"theirs.txt": "BAD\n"})
    agent.write("notes.md", "")
    output = agent.stop()
    assert "decision" not in output and "Still checking: marks" in context_of(output)


def test_where_a_stop_cannot_be_refused_the_user_is_told(projects):
    marks, _, agent = ready(projects, "opencode")
    marks.hold()
    agent.write("a.txt", "BAD\n")
    assert list(output := agent.stop()) == ["systemMessage"] and "marks" in output["systemMessage"]


def test_a_failed_checker_is_always_named_and_its_cause_is_given_once(projects):
    marks = Marks(projects, {}, PATIENT)
    agent, reader = Hooks(marks.folder).ready(), Asker(marks.folder)
    reader.pgo()
    assert "gave up" in agent.write("a.txt", "CRASH\n") and "gave up" in reader.pgo()["message"]
    agent.prompt()
    answer = reader.pgo()
    assert not answer["converged"] and "marks failed as before" in answer["message"]
    assert "gave up" not in answer["message"] and "gave up" in marks.folder.cli("status").stdout
    assert "gave up" in agent.start("compact")

    agent.write("a.txt", "mended\n")
    assert reader.pgo()["converged"]
    assert "gave up" in agent.write("a.txt", "CRASH\n") and "gave up" in reader.pgo()["message"]
    agent.stop()
    told = agent.prompt() + agent.write("b.txt", "fine\n")
    assert "marks failed as before" in told and "gave up" not in told


def test_a_failed_checker_refuses_no_stop_for_its_last_errors_and_the_user_is_told(projects):
    agent = Hooks(Marks(projects, {}, PATIENT).folder).ready()
    agent.write("a.txt", "BAD\n")
    assert "marks failed" in agent.write("b.txt", "CRASH\n")
    output = agent.stop()
    assert "decision" not in output and "marks failed" in output["systemMessage"]
