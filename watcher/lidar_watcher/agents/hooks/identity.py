"""Which session an MCP call belongs to, so that it shares one with the same client's hooks.

No client puts the whole answer in the call: Claude Code's server keeps the first session's id after
`/clear`, and Gemini CLI and OpenCode send none. So the hook that runs just before one of our tools leaves
a note under what both sides see: the call's id, or else the client's process.
"""

from __future__ import annotations

import os

from lidar_watcher.agents.hooks.notes import Notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_CALLERS = "callers of tools"
_CALL_ID_KEYS = ("claudecode/toolUseId", "callId")


def announce_call(call_id: str, session: str, agent: str) -> None:
    Notes(_CALLERS).replace(f"call {call_id}" if call_id else f"process {os.getppid()}", session, agent)


def caller_of(environ: Mapping[str, str], meta: Mapping[str, object]) -> tuple[str, str] | None:
    """The `session` and `agent` ("" for the main one) that the caller's hooks send. Ask once for each call.

    None where no hook of that session has run: its baseline is then the one taken at connect.
    """
    callers = Notes(_CALLERS)
    call_id = next((meta[key] for key in _CALL_ID_KEYS if key in meta), None)
    noted = callers.take(f"call {call_id}") if call_id else []
    if not noted and ("GEMINI_CLI" in environ or "OPENCODE_PID" in environ):
        noted = callers.read(f"process {os.getppid()}")
    if len(noted) == 2:
        return noted[0], noted[1]
    session = meta.get("threadId") or environ.get("CLAUDE_CODE_SESSION_ID")
    return (session, "") if isinstance(session, str) and Notes(session).exist() else None
