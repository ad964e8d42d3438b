"""What Gemini CLI's events leave out, worked out from their order."""

from __future__ import annotations

import os

from lidar_watcher.agents.hooks.dialects import text_field
from lidar_watcher.agents.hooks.notes import Notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DELEGATING_TOOL = "invoke_agent"


def with_agent(payload: dict[str, Any]) -> dict[str, Any]:
    """A sub-agent's events carry no id, but they come while its parent's delegating call is under way."""
    notes, name = Notes(payload["session_id"]), payload["hook_event_name"]
    if name in ("BeforeAgent", "AfterAgent"):
        notes.forget("delegations")  # a cancelled call reports no end
    elif payload.get("tool_name") != DELEGATING_TOOL:
        return payload | {"agent_id": next(iter(notes.read("delegations")), "")}
    elif name == "BeforeTool":
        notes.add("delegations", os.urandom(6).hex())
    else:
        notes.add("delegations", *notes.take("delegations")[:-1])
    return payload


def note_refusal(session: str, reason: str) -> None:
    Notes(session).replace("refusal", reason.strip())


def repeats_refusal(payload: dict[str, Any]) -> bool:
    """A refused stop comes back as a prompt, which must not begin a new turn."""
    if payload["hook_event_name"] != "BeforeAgent":
        return False
    return text_field(payload, "prompt").strip() in Notes(payload["session_id"]).take("refusal")
