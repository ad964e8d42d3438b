"""Gemini CLI. What its events leave out is worked out from their order."""

import os

from lidar_watcher.agents import Agent, ClientInstall, Payload
from lidar_watcher.agents.hooks.state import HookState

_DELEGATING_TOOL = "invoke_agent"


class Gemini(Agent):
    name = "gemini"
    user_folder, home_variable = ".gemini", "GEMINI_CLI_HOME"
    hook_file = ".gemini/settings.json"
    shell_tools = ("run_shell_command",)
    approvals = (
        "Restart Gemini CLI, and trust the folder. Until then it loads neither part.",
        "Allow a lidar-harness tool when the model first calls it.",
    )
    events = Agent.events | {"BeforeAgent": "prompt", "BeforeTool": "shell", "AfterTool": "tools"}
    events |= {"AfterAgent": "stop", "PreCompress": "start"}
    unheard_events = ("AfterAgent", "PreCompress", *Agent.unheard_events)
    echoes_refusal = escapes_brackets = allows_comments = True
    project_variable = "GEMINI_PROJECT_DIR"
    marker_variable = "GEMINI_CLI"

    def translate(self, payload: Payload) -> Payload | None:
        if payload.get("hook_event_name") != "PreCompress":
            return payload
        # It also comes before every request, whether that then compresses or not.
        return Payload(payload, source="compact") if payload.get("trigger") == "manual" else None

    def follow(self, payload: Payload) -> Payload | None:
        state, event = HookState(payload.text("session_id")), payload.text("hook_event_name")
        # What the start hook said stands in front of the user's words.
        payload["prompt"] = payload.text("prompt").split("</hook_context>")[-1]
        # A sub-agent's events carry no id, but they come while its parent's delegating call is under way.
        if event in ("BeforeAgent", "AfterAgent"):
            state.forget("delegations")  # a cancelled call reports no end
        elif payload.get("tool_name") != _DELEGATING_TOOL:
            payload["agent_id"] = next(iter(state.read("delegations")), "")
        elif event == "BeforeTool":
            state.add("delegations", os.urandom(6).hex())
        else:
            state.add("delegations", *state.take("delegations")[:-1])
        return payload

    def files(self, setup: ClientInstall) -> None:
        settings, events = setup.own_file("settings.json"), "SessionStart BeforeAgent AfterTool AfterAgent"
        setup.server(settings, "mcpServers", setup.server_fields())
        matchers = {"BeforeTool": setup.tool_matcher(_DELEGATING_TOOL), "PreCompress": "manual"}
        setup.hooks(settings, events, matchers, per_second=1000)
