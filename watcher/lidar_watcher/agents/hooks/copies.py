"""One event may reach several installed copies of our hook: a project's, the user's, another client's.

Which of them a client really runs depends on approvals that we can't see, so the first to get an event
answers it.
"""

import zlib

from lidar_watcher.agents import Payload
from lidar_watcher.agents.hooks.state import HookState

_FIELDS = "hook_event_name agent_id tool_name tool_use_id tool_input tool_calls prompt stop_hook_active"
_REMEMBERED = 100  # tool calls may run side by side


def is_first_copy(payload: Payload, copy: str) -> bool:
    """The same event may well come again. It has, when a copy that saw the last one sees it."""
    event = format(zlib.crc32(ascii([payload.get(key) for key in _FIELDS.split()]).encode()), "x")
    seen = f"{event} {copy}"

    def note(earlier: list[str]) -> list[str]:
        kept = [each for each in earlier if seen not in earlier or not each.startswith(f"{event} ")]
        return [*kept, seen][-_REMEMBERED:]

    noted = HookState(payload.text("session_id")).update("events", note)
    return sum(each.startswith(f"{event} ") for each in noted) <= 1
