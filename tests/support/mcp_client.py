"""A plain MCP client on pipes: no event loop, so tests read top to bottom and benchmarks time only us."""

import itertools
import json
import os
import subprocess
import threading
from queue import Queue

from support.projects import HARNESS


class ToolError(Exception):
    pass


class McpClient:
    """A context manager. Each tool is a method that returns its JSON: `agent.init()`, `agent.pgo()`."""

    def __init__(self, folder, *flags, env=None, name="tests", launcher=(HARNESS,)):
        self.process = subprocess.Popen(
            [*launcher, "mcp", *map(str, flags)],
            cwd=folder.root,
            env=os.environ | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.notifications = []
        self._ids = itertools.count(1)
        self._messages = Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": name, "version": "1"},
        }
        self.hello = self.result_of(self.send("initialize", hello))
        self.notify("notifications/initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def __getattr__(self, tool):
        if tool not in ("init", "pgo", "reset", "status", "review", "gates", "tests"):
            raise AttributeError(tool)
        return lambda **arguments: json.loads(self.text(tool, **arguments))

    def text(self, tool, **arguments):
        result = self.result_of(self.send("tools/call", {"name": f"harness_{tool}", "arguments": arguments}))
        [block] = result["content"]
        if result.get("isError"):
            raise ToolError(block["text"])
        return block["text"]

    def send(self, method, params):
        number = next(self._ids)
        self._write({"id": number, "method": method, "params": params})
        return number

    def notify(self, method, params):
        self._write({"method": method, "params": params})

    def result_of(self, number):
        while (message := self._messages.get(timeout=600)) is not None:
            if message.get("id") == number:
                assert "result" in message, message
                return message["result"]
        raise AssertionError("the MCP server ended")

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()

    def _write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()

    def _listen(self):
        with self.process.stdout:
            for message in map(json.loads, self.process.stdout):
                (self._messages.put if "id" in message else self.notifications.append)(message)
        self._messages.put(None)


def daemon_pid(folder):
    return json.loads(folder.cli("status", "--format", "json").stdout)["pid"]
