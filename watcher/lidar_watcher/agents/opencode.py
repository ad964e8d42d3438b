"""OpenCode. It has no command hooks, so our plug-in there runs the hook, with the usual events."""

import json

from lidar_watcher.agents import Agent, ClientInstall


class OpenCode(Agent):
    name = "opencode"
    shell_tools = ("bash",)
    approvals = ("Restart OpenCode in this folder. It asks for no approval.",)
    unheard_events = ("SessionStart", "SubagentStart", *Agent.unheard_events)
    can_refuse = False
    allows_comments = True
    marker_variable = "OPENCODE_PID"

    def project_files(self, setup: ClientInstall) -> None:
        server = {"type": "local", "command": setup.server_argv()}
        # OpenCode adds `$schema` to a file that lacks it.
        blank = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
        commented = (setup.root / "opencode.jsonc").exists()
        setup.server("opencode.json", "mcp", server, blank, wanted=not commented)
        setup.server("opencode.jsonc", "mcp", server, blank, wanted=commented)
        hook = json.dumps({"command": setup.argv("hook", self.name), "timeoutMs": setup.timeout * 1000})
        setup.plugin(".opencode/plugins/lidar-harness.js", f"const hook = {hook};", "opencode_plugin.js")
