"""What each client needs, and in which of its files."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from lidar_engine.core.places import HOME_VARIABLE
from lidar_engine.git.command import git_now
from lidar_watcher.agents.hooks.gemini import DELEGATING_TOOL
from lidar_watcher.agents.hooks.tool_calls import SHELL_TOOLS
from lidar_watcher.agents.install.entries import (
    Block,
    Entry,
    JsonHooks,
    JsonListing,
    JsonServer,
    TomlServer,
    WholeFile,
)
from lidar_watcher.agents.install.launcher import MARK, Launcher

_SHORTEST_HOOK_TIMEOUT = 600
_CLAUDE_SETTINGS = ".claude/settings.local.json"


@dataclass(frozen=True)
class Target:
    path: Path
    entries: list[Entry]
    blank: str = ""  # what a new file starts from
    wanted: bool = True  # False: only taken out, in case an earlier install put it there


@dataclass(frozen=True)
class Setup:
    targets: list[Target]
    approvals: list[str]
    allows_comments: bool = False  # in its JSON files


def setup_for(client: str, launcher: Launcher, wait: float) -> Setup:
    # Far above `wait`, so that raising it needs no new install. A hook notices a hung daemon by itself.
    return _SETUPS[client](launcher, max(_SHORTEST_HOOK_TIMEOUT, math.ceil(wait) + 60))


def _before_tool(client: str, *tools: str) -> str:
    return "^(" + "|".join([*SHELL_TOOLS[client], *tools, "mcp_.*lidar.harness.*"]) + ")$"


def _server(launcher: Launcher) -> dict[str, object]:
    command, *arguments = launcher.server_argv()
    return {"command": command, "args": arguments}


def _claude(launcher: Launcher, timeout: int) -> Setup:
    root, git_folder = launcher.root, launcher.git_folder
    tracked = bool(git_folder and git_now(root, "ls-files", "--", _CLAUDE_SETTINGS))
    events = ("SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop", "SubagentStart", "SubagentStop")
    matchers = dict.fromkeys(events, "") | {"PreToolUse": _before_tool("claude")}
    hooks = JsonHooks("claude", launcher.hook_command("claude", private=not tracked), timeout, matchers)
    targets = [
        Target(root / ".mcp.json", [JsonServer("mcpServers", _server(launcher) | {"alwaysLoad": True})]),
        Target(root / _CLAUDE_SETTINGS, [JsonListing("enabledMcpjsonServers"), hooks]),
    ]
    if git_folder:
        # Claude Code has git ignore this file only when it creates the file itself.
        ignored = git_now(root, "check-ignore", "--", _CLAUDE_SETTINGS, ok=(0, 1, 128))
        exclude = Block(f"# {MARK}.\n**/{_CLAUDE_SETTINGS}\n")
        targets.append(Target(git_folder / "info/exclude", [exclude], wanted=not tracked and not ignored))
    return Setup(
        targets,
        [
            "Restart Claude Code in this folder, and trust the folder if it asks.",
            "Allow a lidar-harness tool when the model first calls it. The hooks need no approval.",
        ],
    )


def _codex(launcher: Launcher, timeout: int) -> Setup:
    server = _server(launcher) | {"required": True, "startup_timeout_sec": 30}
    # Codex strips a server's environment, but not a hook's. Both must find the same daemon and tools.
    server["env_vars"] = [HOME_VARIABLE, "VIRTUAL_ENV"]
    events = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SubagentStart", "SubagentStop")
    matchers = dict.fromkeys(events, "") | {"PreToolUse": _before_tool("codex")}
    hooks = JsonHooks("codex", launcher.hook_command("codex"), timeout, matchers)
    return Setup(
        [
            Target(launcher.root / ".codex/config.toml", [TomlServer("mcp_servers", server)]),
            Target(launcher.root / ".codex/hooks.json", [hooks]),
        ],
        [
            "Restart Codex in this folder, and trust the project when it asks.",
            "Run /hooks in Codex and trust the lidar-harness hooks. Until then it skips them silently.",
        ],
    )


def _gemini(launcher: Launcher, timeout: int) -> Setup:
    matchers = dict.fromkeys(("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent"), "")
    matchers |= {"BeforeTool": _before_tool("gemini", DELEGATING_TOOL), "PreCompress": "manual"}
    hooks = JsonHooks("gemini", launcher.hook_command("gemini"), timeout * 1000, matchers)
    server = JsonServer("mcpServers", _server(launcher))
    return Setup(
        [Target(launcher.root / ".gemini/settings.json", [server, hooks])],
        [
            "Restart Gemini CLI in this folder, and trust the folder. Until then it loads neither part.",
            "Allow a lidar-harness tool when the model first calls it.",
        ],
        allows_comments=True,
    )


def _opencode(launcher: Launcher, timeout: int) -> Setup:
    root = launcher.root
    server = JsonServer("mcp", {"type": "local", "command": launcher.server_argv()})
    plugin = files(__package__).joinpath("opencode_plugin.js").read_text(encoding="utf-8")
    settings = {"command": launcher.argv("hook", "opencode"), "timeoutMs": timeout * 1000}
    plugin = f"// {MARK}, which overwrites any change.\nconst hook = {json.dumps(settings)};\n\n{plugin}"
    # OpenCode adds `$schema` to a file that lacks it.
    blank = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
    commented = (root / "opencode.jsonc").exists()
    return Setup(
        [
            Target(root / "opencode.json", [server], blank, wanted=not commented),
            Target(root / "opencode.jsonc", [server], blank, wanted=commented),
            Target(root / ".opencode/plugins/lidar-harness.js", [WholeFile(plugin, MARK)]),
        ],
        ["Restart OpenCode in this folder. It asks for no approval."],
        allows_comments=True,
    )


_SETUPS: dict[str, Callable[[Launcher, int], Setup]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
}
