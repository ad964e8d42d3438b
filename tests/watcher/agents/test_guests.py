"""Cursor and VS Code can't be run here, so their documented events are replayed."""

import json

import pytest

from support.hook_calls import PATIENT
from support.marks import Marks

pytestmark = pytest.mark.slow

either_file = pytest.mark.parametrize("through_claudes_file", [False, True])


@pytest.fixture
def folder(projects):
    return Marks(projects, {"old.txt": "BAD old\n"}, PATIENT).folder


def sender(folder, client, **common):
    def send(event, **fields):
        done = folder.cli("hook", client, stdin=json.dumps(common | fields | {"hook_event_name": event}))
        assert (done.returncode, done.stderr) == (0, ""), done
        return json.loads(done.stdout) if done.stdout else None

    return send


@either_file
def test_cursor(folder, through_claudes_file):
    common = {
        "conversation_id": "one",
        "cursor_version": "3",
        "cwd": "",
        "workspace_roots": [str(folder.root)],
    }
    send = sender(folder, "claude" if through_claudes_file else "cursor", **common)
    assert [send("sessionStart"), send("beforeSubmitPrompt", prompt="Fix it."), send("stop")] == [{}] * 3
    assert send("preToolUse", tool_name="Shell") == {"permission": "allow"}, "it takes silence as deny"
    folder.write({"a.txt": "BAD\n"})
    told = send("postToolUse", tool_name="Shell")["additional_context"]
    assert "a.txt:1" in told and "old.txt" not in told
    assert send("stop", status="aborted") == {}
    refusal = send("stop", status="completed", loop_count=0)["followup_message"]
    send("beforeSubmitPrompt", prompt=refusal)
    folder.write({"b.txt": "BAD\n"})
    send("postToolUse", tool_name="Write", tool_input={"file_path": "b.txt"})
    assert "fix the 2 errors" in send("stop", status="completed", loop_count=1)["followup_message"]
    assert send("stop", status="completed", loop_count=2) == {}


@pytest.mark.parametrize(("client", "stamp"), [("copilot", True), ("claude", True), ("claude", False)])
def test_vs_code(folder, client, stamp):
    common = {"session_id": "one", "cwd": str(folder.root)} | ({"timestamp": "2026-01-01"} if stamp else {})
    send = sender(folder, client, **common)
    assert [send("SessionStart", source="new"), send("Stop")] == [None, None]
    folder.write({"a.txt": "BAD\n"})
    edit = {"replacements": [{"filePath": str(folder.root / "a.txt"), "newString": "BAD"}]}
    told = send("PostToolUse", tool_name="multi_replace_string_in_file", tool_input=edit)
    assert "a.txt:1" in told["hookSpecificOutput"]["additionalContext"]
    send("PreToolUse", tool_name="run_in_terminal")
    folder.write({"b.txt": "BAD\n"})
    send("PostToolUse", tool_name="run_in_terminal")
    refused = send("Stop")["hookSpecificOutput"]
    assert refused["decision"] == "block" and "fix the 2 errors" in refused["reason"]
