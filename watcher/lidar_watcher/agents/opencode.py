"""OpenCode. It has no command hooks, so our plug-in there runs the hook, with the usual events."""

import json
import os

from lidar_watcher.agents import Agent, ClientInstall


class OpenCode(Agent):
    name = "opencode"
    user_folder = ".config/opencode"
    hook_file = ".opencode/plugins/lidar-harness.js"
    shell_tools = ("bash",)
    approvals = ("Restart OpenCode. It asks for no approval.",)
    unheard_events = ("SessionStart", "SubagentStart", *Agent.unheard_events)
    can_refuse = False
    allows_comments = True
    marker_variable = "OPENCODE_PID"

    def files(self, setup: ClientInstall) -> None:
        server = {"type": "local", "command": setup.server_argv()}
        # OpenCode adds `$schema` to a file that lacks it.
        blank = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
        settings = os.environ.get("XDG_CONFIG_HOME") or ".config"
        folder = setup.root / settings / "opencode" if setup.for_user else setup.root
        commented = (folder / "opencode.jsonc").exists()
        setup.server(folder / "opencode.json", "mcp", server, blank, wanted=not commented)
        setup.server(folder / "opencode.jsonc", "mcp", server, blank, wanted=commented)
        hook = json.dumps({"command": setup.argv(*setup.hook_arguments), "timeoutMs": setup.timeout * 1000})
        name = folder / "plugins/lidar-harness.js" if setup.for_user else self.hook_file
        setup.plugin(name, f"const hook = {hook};", "opencode_plugin.js")
