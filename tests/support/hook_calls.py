"""A client's side of the hooks, played through the real `lidar-harness hook` command."""

import json

# Settings with which a slow machine changes no answer, and the review is not loaded.
PATIENT = "hook_wait = 30\nreview_every = 0"
GEMINI_EVENTS = {
    "UserPromptSubmit": "BeforeAgent",
    "PreToolUse": "BeforeTool",
    "PostToolUse": "AfterTool",
    "Stop": "AfterAgent",
}


def context_of(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


class Hooks:
    """One session. Each method returns the context for the model, but `send` and `stop` the whole output."""

    def __init__(self, folder, session="one", client="claude", env=None, flags=(), **fields):
        self.folder, self.client, self.env, self.flags = folder, client, env or {}, flags
        self.fields = {"session_id": session, "cwd": str(folder.root)} | fields

    def send(self, event, **fields):
        name = GEMINI_EVENTS.get(event, event) if self.client == "gemini" else event
        payload = json.dumps(self.fields | {"hook_event_name": name} | fields)
        done = self.folder.cli(
            "hook", self.client, *self.flags, stdin=payload, env={"CLAUDE_PROJECT_DIR": ""} | self.env
        )
        assert (done.returncode, done.stderr) == (0, ""), done
        assert done.stdout.strip() != "{}", "silence is no output at all"
        return json.loads(done.stdout or "{}")

    def start(self, source="startup"):
        return context_of(self.send("SessionStart", source=source))

    def ready(self):
        """Started, with the first scan done."""
        said = self.start(), self.stop()
        assert said == ("", {}), said
        return self

    def prompt(self, text="Fix the bug."):
        return context_of(self.send("UserPromptSubmit", prompt=text))

    def after(self, tool, **arguments):
        call = {"tool_name": tool, "tool_input": arguments}
        if self.client == "claude":
            return context_of(self.send("PostToolBatch", tool_calls=[call]))
        return context_of(self.send("PostToolUse", **call))

    def write(self, name, text):
        self.folder.write({name: text})
        return self.after("Write", file_path=str(self.folder.root / name))

    def read(self, name="old.txt"):
        return self.after("Read", file_path=str(self.folder.root / name))

    def shell(self, files):
        assert self.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"}) == {}
        self.folder.write(files)
        return self.after("Bash", command="make")

    def stop(self, again=False, **fields):
        return self.send(
            "SubagentStop" if "agent_id" in self.fields else "Stop", stop_hook_active=again, **fields
        )

    def refusal(self, again=False, **fields):
        output = self.stop(again, **fields)
        return output["reason"] if output.get("decision") == "block" else ""
