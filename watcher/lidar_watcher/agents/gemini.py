"""Gemini CLI. What its events leave out is worked out from their order."""

import os

from lidar_watcher.agents import Agent, ClientInstall, Payload
from lidar_watcher.agents.hooks.state import HookState

_DELEGATING_TOOL = "invoke_agent"


class Gemini(Agent):
    name = "gemini"
    shell_tools = ("run_shell_command",)
    approvals = (
        "Restart Gemini CLI in this folder, and trust the folder. Until then it loads neither part.",
        "Allow a lidar-harness tool when the model first calls it.",
    )
    events = Agent.events | {"BeforeAgent": "prompt", "BeforeTool": "shell", "AfterTool": "tools"}
    events |= {"AfterAgent": "stop", "PreCompress": "start"}
    unheard_events = ("AfterAgent", "PreCompress", *Agent.unheard_events)
    allows_comments = True
    project_variable = "GEMINI_PROJECT_DIR"
    marker_variable = "GEMINI_CLI"

    def normalize(self, payload: Payload) -> Payload | None:
        state, event = HookState(payload.text("session_id")), payload.text("hook_event_name")
        if event == "PreCompress":
            # It also comes before every request, whether that then compresses or not.
            if payload.get("trigger") != "manual":
                return None
            payload["source"] = "compact"
        # A refused stop comes back as a prompt, which must not begin a new turn.
        if event == "BeforeAgent" and payload.text("prompt").strip() in state.take("refusal"):
            return None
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

    def render(self, payload: Payload, context: str, refusal: str, for_user: str) -> dict[str, object]:
        if refusal:
            HookState(payload.text("session_id")).replace("refusal", refusal.strip())
        return super().render(payload, context, refusal, for_user)

    def project_files(self, setup: ClientInstall) -> None:
        settings, events = ".gemini/settings.json", "SessionStart BeforeAgent AfterTool AfterAgent"
        setup.server(settings, "mcpServers", setup.server_fields())
        matchers = {"BeforeTool": setup.tool_matcher(_DELEGATING_TOOL), "PreCompress": "manual"}
        setup.hooks(settings, events, matchers, per_second=1000)
