import json
import sys

import anyio
import pytest

from lidar_engine.process import Child, ProcessError
from lidar_engine.process.json_rpc import ErrorReply, JsonRpc
from support.garble import garbled

pytestmark = pytest.mark.anyio

SERVER = r"""
import json, sys, time

def read():
    length = int(sys.stdin.buffer.readline().split(b":")[1])
    sys.stdin.buffer.readline()
    return json.loads(sys.stdin.buffer.read(length))

def write(**message):
    body = json.dumps(message, ensure_ascii=False).encode()
    frame = b"Content-Length: %d\r\nContent-Type: application/json\r\n\r\n%b" % (len(body), body)
    for part in (frame[:7], frame[7:-3], frame[-3:]):
        sys.stdout.buffer.write(part)
        sys.stdout.buffer.flush()

while True:
    asked = read()
    if asked["method"] == "chatter":
        print("x" * 200_000, file=sys.stderr, flush=True)
        write(method="log", params="y" * 200_000)
    elif asked["method"] == "echo":
        write(id=asked["id"], result=asked.get("params"))
    elif asked["method"] == "ask back":
        write(id="own", method="settings", params=[1])
        write(id=asked["id"], result=read())
    elif asked["method"] == "after the next":
        write(id=read()["id"], result="first")
        write(id=asked["id"], result="second")
    elif asked["method"] == "die":
        sys.exit("out of memory")
    elif asked["method"] == "hang":
        time.sleep(600)
    else:
        write(id=asked["id"], error={"code": -32601, "message": "no such method"})
"""


@pytest.fixture
async def server(tmp_path):
    rpc = JsonRpc(lambda method, params: [method, params])
    rpc.start(lambda: Child([sys.executable, "-S", "-c", SERVER], cwd=tmp_path))
    yield rpc
    rpc.end()


async def test_replies_and_the_servers_own_requests(server):
    assert await server.request("echo", {"text": "é😀"}) == {"text": "é😀"}
    assert await server.request("echo") is None
    assert await server.request("ask back") == {"jsonrpc": "2.0", "id": "own", "result": ["settings", [1]]}


async def test_both_sides_may_write_more_than_a_pipe_holds(server):
    await server.notify("chatter")
    assert await server.request("echo", ["z" * 500_000]) == ["z" * 500_000]


async def test_a_refusal_leaves_it_in_step(server):
    with pytest.raises(ErrorReply, match="refused what: no such method"):
        await server.request("what")
    assert await server.request("echo", [1]) == [1]


async def test_replies_that_nobody_waits_for_are_passed_by(server):
    await server.post("echo", [1])
    await server.post("what")
    assert await server.request("echo", [2]) == [2]


async def test_overlapping_requests_each_get_their_own_reply(server):
    replies = {}

    async def ask(method):
        replies[method] = await server.request(method)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ask, "after the next")
        tasks.start_soon(ask, "echo")
    assert replies == {"after the next": "second", "echo": "first"}


async def test_a_server_that_is_stuck_on_its_error_output_is_freed(server):
    await server.notify("chatter")
    assert await server.request("echo", [1]) == [1]


async def test_death_gives_its_last_words(server):
    with pytest.raises(ProcessError, match="exit status 1: out of memory"):
        await server.request("die")
    with pytest.raises(ProcessError, match="not running"):
        await server.request("echo")


async def test_a_cancelled_request_ends_it(server):
    assert server.pids()
    with anyio.move_on_after(0.05):
        await server.request("hang")
    assert not server.pids()


async def test_a_garbled_frame_is_an_error(tmp_path):
    body = json.dumps({"id": 1, "result": [[[]]]}).encode()
    for damaged in garbled(b"Content-Length: %d\r\n\r\n%b" % (len(body), body), count=100):
        (tmp_path / "reply").write_bytes(damaged)
        rpc = JsonRpc()
        rpc.start(lambda: Child(["cat", "reply"], cwd=tmp_path))
        try:
            assert await rpc.request("echo") == [[[]]], damaged
        except ProcessError:
            assert not rpc.pids()
        finally:
            rpc.end()
