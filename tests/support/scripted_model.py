"""A model server that replays a script, in the four dialects that agent clients speak.

Run as a program inside a fresh network namespace, it serves one client and records its requests:
`python scripted_model.py SCRIPT.json REQUESTS.jsonl COMMAND...`. A step of the script is what the model
says next: a string, or a list of tool calls, each `{"name": ..., "input": ...}`. A call with
`"fills_context": true` reports so many tokens that the client compacts its history.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8765  # always free, since the namespace is ours alone
URL = f"http://127.0.0.1:{PORT}"


def tokens(calls):
    return 990_000 if any(call.get("fills_context") for call in calls) else 10


def anthropic(text, calls):
    usage = {"input_tokens": tokens(calls), "output_tokens": 1}
    message = {"id": f"msg_{calls[0]['id'] if calls else 'end'}", "type": "message", "role": "assistant"}
    yield {"type": "message_start", "message": message | {"model": "scripted", "content": [], "usage": usage}}
    blocks = [
        (
            {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(call["input"])},
        )
        for call in calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def openai_chat(text, calls):
    functions = [
        {
            "index": index,
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": json.dumps(call["input"])},
        }
        for index, call in enumerate(calls)
    ]
    delta = {"role": "assistant"} | ({"tool_calls": functions} if calls else {"content": text})
    yield {"id": "chat", "choices": [{"index": 0, "delta": delta}]}
    reason = "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": tokens(calls), "completion_tokens": 1}
    yield {"id": "chat", "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}


def openai_responses(text, calls):
    def item(call):
        named = {key: call[key] for key in ("name", "namespace") if key in call} | {"call_id": call["id"]}
        if isinstance(call["input"], str):
            return named | {"type": "custom_tool_call", "input": call["input"]}
        return named | {"type": "function_call", "arguments": json.dumps(call["input"])}

    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    yield {"type": "response.created", "response": {"id": "response"}}
    for done in [item(call) for call in calls] or [said]:
        yield {"type": "response.output_item.done", "item": done}
    usage = {"input_tokens": tokens(calls), "output_tokens": 0, "total_tokens": tokens(calls)}
    yield {"type": "response.completed", "response": {"id": "response", "usage": usage}}


def gemini(text, calls):
    parts = [{"functionCall": {"name": call["name"], "args": call["input"]}} for call in calls]
    content = {"role": "model", "parts": parts or [{"text": text}]}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


DIALECTS = {
    "/v1/messages": anthropic,
    "/chat/completions": openai_chat,
    "/responses": openai_responses,
    ":streamGenerateContent": gemini,
}


def handler_for(script, log):
    steps, helper = iter(script["steps"]), iter(script["helper"])
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path = self.path.split("?")[0]
            dialect = next((speak for end, speak in DIALECTS.items() if path.endswith(end)), None)
            if dialect is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in dialect(*self.next_step(request)):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def next_step(self, request):
            if not request.get("tools"):
                return "Side work, such as a title.", []
            with lock:
                print(json.dumps(request), file=log, flush=True)
                is_helper = script["helper"] and script["prompt"] not in json.dumps(request)
                step, place = next(helper if is_helper else steps, "Done."), log.tell()
            if isinstance(step, str):
                return step, []
            return "", [call | {"id": f"call_{place}_{index}"} for index, call in enumerate(step)]

        def log_message(self, *_):
            pass

    return Handler


def bring_up_loopback():
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def main(script, requests, *command):
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "a client must have no way out: run this under `unshare --net`"
    bring_up_loopback()
    with open(requests, "a") as log:
        server = ThreadingHTTPServer(
            ("127.0.0.1", PORT), handler_for(json.loads(Path(script).read_text()), log)
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
