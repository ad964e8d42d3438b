"""The project that a session belongs to, and whether a user-wide install may check it."""

from __future__ import annotations

import os

from lidar_engine.core.errors import UserError
from lidar_watcher.agents import SERVER_NAME, Agent, Payload
from lidar_watcher.agents.hooks.projects import project_at
from lidar_watcher.agents.hooks.state import HookState
from lidar_watcher.agents.hooks.trusted import trusting_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def home_of(agent: Agent, payload: Payload, cwd: str, project_of: Callable[[str], str]) -> str:
    """The project that the user started the client in; the agent's own folder may have moved since."""
    if launched_in := agent.launch_folder(payload):
        return project_of(launched_in)
    state = HookState(payload.text("session_id"))
    homes = state.read("homes")
    if (here := project_at(cwd)) in homes:
        return here
    is_start = agent.events.get(payload.text("hook_event_name")) == "start"
    is_launch = is_start and payload.get("source") != "compact" and not payload.text("agent_id")
    if homes and not is_launch:
        return homes[-1]
    if home := project_of(cwd):
        state.add("homes", home)
    return home


def why_idle(agent: Agent, installed_for: Agent, payload: Payload, cwd: str) -> str | None:
    """None where a user-wide hook may check. Else what the user should hear, which may be nothing."""
    home = home_of(agent, payload, cwd, lambda folder: project_at(folder) or "")
    try:
        if home and trusting_folder(home):
            return None
    except (UserError, OSError) as error:
        return f"lidar-harness: checking is off: {error}."
    if not home or any(_has_our_hook(os.path.join(home, each.hook_file)) for each in (agent, installed_for)):
        return ""
    import shlex

    from lidar_engine.core.text import printable

    return printable(
        "lidar-harness does not check this project, since that would run its tools and configs. "
        f"If you trust it, run: lidar-harness trust {shlex.quote(home)}"
    )


def _has_our_hook(path: str) -> bool:
    from lidar_engine.core.text import read_source

    return SERVER_NAME in (read_source(path) or "")
