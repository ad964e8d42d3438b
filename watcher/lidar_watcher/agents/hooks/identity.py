"""Which session an MCP call belongs to, so that it shares one with the same client's hooks.

No client puts the whole answer in the call: a server may keep its first session's id, or be sent none. So
the hook that runs just before one of our tools notes the session under what both sides see: the call's id,
or else the client's process.
"""

import os
from collections.abc import Mapping

from lidar_watcher.agents import CLIENTS, agent_named
from lidar_watcher.agents.hooks.state import HookState

_CALLERS = "callers of tools"


def announce_call(call_id: str, client_process: str, session: str, subagent: str) -> None:
    HookState(_CALLERS).replace(
        f"call {call_id}" if call_id else f"process {client_process}", session, subagent
    )


def caller_of(environ: Mapping[str, str], meta: Mapping[str, object]) -> tuple[str, str] | None:
    """The `session` and `agent` ("" for the main one) that the caller's hooks send. Ask once for each call.

    None where no hook of that session has run: its baseline is then the one taken at connect.
    """
    callers, agents = HookState(_CALLERS), [agent_named(name) for name in CLIENTS]
    call_id = next((meta[a.call_id_key] for a in agents if a.call_id_key in meta), None)
    noted = callers.take(f"call {call_id}") if call_id else []
    if not noted and any(agent.marker_variable in environ for agent in agents):
        noted = callers.read(f"process {os.getppid()}")
    if len(noted) == 2:
        return noted[0], noted[1]
    named = [meta.get(a.session_key) for a in agents] + [environ.get(a.session_variable) for a in agents]
    session = next(filter(None, named), None)
    return (session, "") if isinstance(session, str) and HookState(session).exists() else None
