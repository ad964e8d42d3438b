"""The MCP server, through the official client, a plain one, and a bare pipe."""

import json
import os
import signal
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from support.asking import listed, tally
from support.marks import Marks
from support.mcp_client import McpClient, ToolError, daemon_pid
from support.projects import HARNESS, is_alive, wait_until

KEYS = ["converged", "autoReset", "newErrorCount", "totalUniqueErrors", "newErrors", "message"]


@pytest.mark.anyio
@pytest.mark.parametrize(("mode", "protocol"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_both_protocol_generations(projects, mode, protocol):
    marks = Marks(projects, {"old.txt": "BAD old"})
    server = StdioServerParameters(command=HARNESS, args=["mcp"], cwd=marks.folder.root, env=dict(os.environ))
    progress = []

    async def on_progress(step, total, message):
        if not progress:
            marks.release()
        progress.append(message)

    async with Client(server, mode=mode) as client:
        assert client.protocol_version == protocol and "harness_pgo" in client.instructions
        tools = (await client.list_tools()).tools
        assert len(tools) == 8 and all(tool.annotations for tool in tools)
        unconfined = {tool.name for tool in tools if tool.annotations.destructive_hint}
        assert unconfined == {"harness_gates", "harness_tests"}
        assert not marks.runs() and daemon_pid(marks.folder) is None
        await client.call_tool("harness_init", {})
        marks.hold()
        marks.folder.write({"新.txt": "BAD 错误"})
        result = await client.call_tool("harness_pgo", {}, progress_callback=on_progress)
    [block] = result.content
    assert result.structured_content is None and list(json.loads(block.text)) == KEYS
    assert '"newErrors":["新.txt:1:1 marks found BAD 错误"]' in block.text
    assert progress[0] == "waiting for marks"


def test_a_bare_pipe_is_answered_past_garbage_and_the_end_of_input(projects):
    folder = Marks(projects, {"a.txt": "BAD"}).folder
    call = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "harness_pgo"}}
    lines = ["not json", json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}), json.dumps(call)]
    done = folder.cli("mcp", stdin="\n".join(lines))
    replies = {reply.get("id"): reply for reply in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 0 and len(replies[1]["result"]["tools"]) == 8
    assert listed(json.loads(replies[2]["result"]["content"][0]["text"])) == ["a.txt:1"]


def test_every_line_gets_its_answer(projects):
    def request(number, method="ping"):
        return {"jsonrpc": "2.0", "id": number, "method": method}

    notice = {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}
    refused = [[], 7, {"id": 1, "method": "ping"}, request([2]), [1, notice]]
    batch = [request(3, "tools/list"), notice, "text", request("four")]
    lines = ['{"jsonrpc": ', *map(json.dumps, [*refused, [notice], batch])]
    done = Marks(projects, {}).folder.cli("mcp", stdin="\n".join(lines))
    *errors, [in_batch], answers = map(json.loads, done.stdout.splitlines())
    assert [(reply["id"], reply["error"]["code"]) for reply in (*errors, in_batch)] == [
        (None, -32700),
        *((number, -32600) for number in (None, None, 1, None, None)),
    ]
    assert {reply["id"]: "result" in reply for reply in answers} == {None: False, 3: True, "four": True}


def test_no_refusal_overtakes_the_handshake(projects):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    opening = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
    done = projects.plain({}, git=False).cli("mcp", stdin=f"{opening}\n{{\n")
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == [0, None]


def test_bad_calls_name_their_cause(projects):
    with McpClient(Marks(projects, {}).folder) as agent:
        for tool, arguments, named in [
            ("nothing", {}, "harness_nothing"),
            ("pgo", {"cwd": "nowhere"}, "nowhere"),
            ("pgo", {"cwd": "/"}, "not a project"),
            ("pgo", {"waitSeconds": -1}, "waitSeconds"),
            ("pgo", {"wait": 1}, "'wait'"),
            ("status", {"show": "some"}, "baseline"),
            ("init", {"commands": "tsc"}, "list of strings"),
            ("init", {"commands": ["tsc; id"]}, "tsc; id"),
            ("classify", {}, "message"),
            ("gates", {"names": ["absent"]}, "absent"),
        ]:
            with pytest.raises(ToolError, match=named):
                agent.text(tool, **arguments)


def test_a_cancelled_call_tells_nothing(projects):
    marks = Marks(projects, {})
    with McpClient(marks.folder) as agent:
        agent.init()
        marks.hold()
        marks.folder.write({"a.txt": "BAD"})
        call = agent.send("tools/call", {"name": "harness_pgo", "_meta": {"progressToken": 1}})
        wait_until(lambda: agent.notifications)
        agent.notify("notifications/cancelled", {"requestId": call})
        assert not agent.pgo(waitSeconds=0)["converged"]
        marks.release()
        assert listed(agent.pgo()) == ["a.txt:1"]


def test_with_root_the_baseline_is_taken_at_connect_and_other_projects_are_refused(projects):
    marks, stranger = Marks(projects, {"old.txt": "BAD old\n"}), Marks(projects, {})
    folder, linked = marks.folder, projects.base / "linked"
    folder.git("worktree", "add", "--quiet", linked)
    with McpClient(stranger.folder, "--root", folder.root) as agent:
        wait_until(lambda: "marks: ok" in folder.cli("status").stdout)
        folder.write({"old.txt": "BAD old\nBAD mine\n"})
        assert listed(agent.init(), "baselineErrors") == ["old.txt:1"]
        assert listed(agent.pgo()) == ["old.txt:2"]
        with pytest.raises(ToolError, match="--root"):
            agent.pgo(cwd=str(stranger.folder.root))
        assert agent.init(cwd=str(linked))["cwd"] == str(linked)
        assert tally(agent.pgo()) == (0, 1, True)
    folder.cli("stop", linked)
    assert not stranger.runs()


def test_a_connected_server_brings_a_killed_daemon_back_but_not_a_stopped_one(projects):
    folder = Marks(projects, {"old.txt": "BAD old"}).folder
    with McpClient(folder) as agent:
        agent.init()
        wait_until(lambda: "1 client" in folder.cli("status").stdout)
        first = daemon_pid(folder)
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: not is_alive(first) and "1 client" in folder.cli("status").stdout)
        folder.cli("stop")
        folder.write({"a.txt": "BAD"})
        assert daemon_pid(folder) is None
        assert listed(agent.pgo()) == ["a.txt:1"]


def test_the_server_does_not_outlive_its_client(projects):
    reading, writing = os.pipe()
    script = "import subprocess, sys; s = subprocess.Popen(sys.argv[1:], stdout=-1); s.stdout.readline(); "
    client = subprocess.Popen(
        [sys.executable, "-c", script + "print(s.pid)", HARNESS, "mcp"],
        cwd=projects.base,
        stdin=reading,
        stdout=subprocess.PIPE,
    )
    try:
        os.write(writing, b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n')
        server = int(client.communicate(timeout=120)[0])
        wait_until(lambda: not is_alive(server))
    finally:
        os.close(reading)
        os.close(writing)


@pytest.mark.parametrize("refused", ["connect", "__new__"])
def test_where_sockets_are_refused_it_works_in_process(projects, refused):
    sandbox = f"""
import sys
from lidar_watcher import cli, client
def refuse(event, arguments):
    if event == "socket.{refused}" and sys._getframe(1).f_globals is vars(client):
        raise PermissionError(1, "Operation not permitted")
sys.addaudithook(refuse)
sys.exit(cli.main())
"""
    marks = Marks(projects, {"old.txt": "BAD old"})
    with McpClient(marks.folder, "--root", ".", launcher=(sys.executable, "-c", sandbox)) as agent:
        assert agent.init()["baselineErrorCount"] == 1
        marks.folder.write({"a.txt": "BAD"})
        assert listed(agent.pgo()) == ["a.txt:1"]
        assert daemon_pid(marks.folder) is None
