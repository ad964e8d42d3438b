"""What the hooks make of tool calls and ids, without a daemon."""

import os

import pytest

from lidar_watcher.agents.hooks.events import written_files
from lidar_watcher.agents.hooks.identity import announce_call, caller_of
from lidar_watcher.agents.hooks.state import HookState

PATCH = """\
*** Begin Patch
*** Add File: new file.ts
+*** Add File: content.ts
*** Update File: old.ts\r
*** Move to: /elsewhere/moved.ts
*** Delete File: ../gone.ts
*** End Patch
"""
PATCHED = ["/top/in/new file.ts", "/top/in/old.ts", "/elsewhere/moved.ts", "/top/gone.ts"]


@pytest.mark.parametrize(
    ("tool", "arguments", "files"),
    [
        ("Edit", {"file_path": "/a.ts", "new_string": PATCH}, ["/a.ts"]),
        ("NotebookEdit", {"notebook_path": "a.ipynb"}, ["/top/in/a.ipynb"]),
        ("replace", {"file_path": "a.ts"}, ["/top/in/a.ts"]),
        ("write", {"filePath": "a.ts"}, ["/top/in/a.ts"]),
        ("apply_patch", {"command": PATCH}, PATCHED),
        ("apply_patch", {"patchText": PATCH}, PATCHED),
        ("apply_patch", PATCH, PATCHED),
        ("mcp__files__move_file", {"source": "/a.ts", "destination": "/b.ts"}, ["/a.ts", "/b.ts"]),
        ("mcp__editor__read_file", {"path": "/a.ts"}, []),
        ("Read", {"file_path": "/a.ts"}, []),
        ("TodoWrite", {"todos": []}, []),
    ],
)
def test_only_a_tool_that_writes_claims_the_files_it_names(tool, arguments, files):
    assert written_files(tool, arguments, "/top/in") == files


def test_a_call_belongs_to_the_session_whose_hook_announced_it():
    HookState("before clear").add("homes", "/project")
    environ = {"CLAUDE_CODE_SESSION_ID": "before clear"}
    announce_call("call 1", "7", "after clear", "")
    announce_call("call 2", "7", "after clear", "helper")
    assert caller_of(environ, {"claudecode/toolUseId": "call 2"}) == ("after clear", "helper")
    assert caller_of({}, {"callId": "call 1"}) == ("after clear", "")
    assert caller_of(environ, {"claudecode/toolUseId": "call 3"}) == ("before clear", "")


def test_without_hooks_a_connection_is_its_own_session():
    assert (
        caller_of({"CLAUDE_CODE_SESSION_ID": "a", "GEMINI_CLI": "1"}, {"threadId": "b", "callId": 3}) is None
    )


def test_old_notes_are_pruned(tmp_path):
    HookState("old").add("topic", "text")
    for path in tmp_path.glob("state/*/*/*"):
        os.utime(path, (0, 0))
    HookState("recent").add("topic", "text")
    HookState("new").prune_others()
    assert not HookState("old").exists()
    assert HookState("recent").read("topic") == ["text"]
