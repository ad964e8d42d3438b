"""Codex."""

from lidar_engine.core.places import HOME_VARIABLE
from lidar_watcher.agents import Agent, ClientInstall, Payload
from lidar_watcher.agents.hooks.state import HookState


class Codex(Agent):
    name = "codex"
    user_folder, user_folder_variable = ".codex", "CODEX_HOME"
    hook_file = ".codex/hooks.json"
    shell_tools = ("Bash",)
    approvals = (
        "Restart Codex, and trust the project when it asks.",
        "Run /hooks in Codex and trust the lidar-harness hooks. Until then it skips them silently.",
    )
    hides_running_subagents = True
    call_id_key = "callId"
    session_key = "threadId"

    def follow(self, payload: Payload) -> Payload | None:
        """A slow command's end is reported only if the model polls for it. Till then it may be writing."""
        state, event = HookState(payload.text("session_id")), payload.text("hook_event_name")
        topic, call = f"commands {payload.text('agent_id')}", payload.text("tool_use_id")
        if event == "UserPromptSubmit":
            state.forget(topic)
        elif payload.get("tool_name") not in self.shell_tools:
            payload["awaits_command"] = bool(state.read(topic))
        elif event == "PreToolUse":
            state.add(topic, call)
        else:
            state.add(topic, *(others := [each for each in state.take(topic) if each != call]))
            payload["awaits_command"] = bool(others)
        return payload

    def files(self, setup: ClientInstall) -> None:
        server = setup.server_fields(
            required=False,  # or Codex would not start for a teammate who lacks us
            startup_timeout_sec=30,
            tool_timeout_sec=setup.timeout,
            # Codex strips a server's environment, but not a hook's. Both must find the same daemon and tools.
            env_vars=[HOME_VARIABLE, "VIRTUAL_ENV"],
        )
        setup.server(setup.own_file("config.toml"), "mcp_servers", server)
        # It waits only 1 s for a server that is not required, and then starts the turn without its tools.
        setup.toml_default(setup.own_file("config.toml"), "mcp_optional_startup_grace_ms", 5000)
        events = "SessionStart UserPromptSubmit PostToolUse Stop SubagentStart SubagentStop"
        setup.hooks(setup.own_file("hooks.json"), events, {"PreToolUse": setup.tool_matcher()})
