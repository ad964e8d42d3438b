"""Standard input and output for the MCP library, made to answer a bare piped request.

The stock server refuses a request that comes with no handshake, and cancels calls at the end of input.
It also passes over a line that it can't read, and a batch. This supplies the handshake, holds the end of
input back until the replies are out, and gives every line its answer.
"""

import json
import os
import select
import stat
from collections.abc import AsyncIterator
from typing import Any

import anyio
from mcp.types import jsonrpc_message_adapter

from lidar_watcher.protocol import MAX_REQUEST_BYTES

_OUR_ID = "lidar-harness-handshake"
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_TOO_LONG = f"the message is over the limit of {MAX_REQUEST_BYTES // 2**20} MiB"
_CLIENT = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "pipe", "version": "0"},
}


class Stdio:
    """Stands in for both of the library's files: it reads lines from here, and writes lines to here."""

    def __init__(self) -> None:
        self._input, self._output = os.dup(0), os.dup(1)
        os.dup2(2, 1)  # a stray print must not reach the client
        self._can_wait = not stat.S_ISREG(os.fstat(self._input).st_mode) and not _is_null(self._input)
        self._opened = False
        self._unanswered: set[Any] = set()
        self._replied = anyio.Event()
        # Each batch under way: the ids that it awaits, and the replies so far.
        self._batches: list[tuple[set[Any], list[str]]] = []

    async def __aiter__(self) -> AsyncIterator[str]:
        parent = os.getppid()
        async for line in self._messages():
            message = _parsed(line)
            is_handshake = not self._opened and message.get("method") == "initialize"
            if "method" in message and isinstance(message.get("id"), int | str):
                if not self._opened and _is_bare(message):
                    self._unanswered.add(_OUR_ID)
                    yield json.dumps(
                        {"jsonrpc": "2.0", "id": _OUR_ID, "method": "initialize", "params": _CLIENT}
                    )
                    await self._until_answered(parent)
                    yield json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"})
                self._opened |= message["method"] != "ping"
                if message["method"] != "subscriptions/listen":
                    self._unanswered.add(message["id"])
            elif message.get("method") == "notifications/cancelled":
                cancelled = (message.get("params") or {}).get("requestId")
                if isinstance(cancelled, int | str):
                    self._unanswered.discard(cancelled)
                    self._add_to_batch(cancelled, [])
            yield line
            if is_handshake:  # a client takes the first line that it reads for the handshake's answer
                await self._until_answered(parent)
        await self._until_answered(parent)

    async def write(self, line: str) -> None:
        message = _parsed(line)
        answered = message.get("id") if "method" not in message else None
        if answered != _OUR_ID and not self._add_to_batch(answered, [line.strip()]):
            self._put(line)
        if answered is not None:
            self._unanswered.discard(answered)
            self._replied.set()

    async def flush(self) -> None:
        return

    async def _until_answered(self, parent: int) -> None:
        """Gives up if nobody is left to read the answers."""
        while self._unanswered and os.getppid() == parent and not _has_no_reader(self._output):
            self._replied = anyio.Event()
            with anyio.move_on_after(0.5):
                await self._replied.wait()

    async def _messages(self) -> AsyncIterator[str]:
        """Each valid message, those of a batch one by one. Anything else is refused here."""
        async for line in self._lines():
            try:
                value = json.loads(line)
            except (ValueError, RecursionError):
                self._put(_refusal(-32700, "the line is not JSON") + "\n")
                continue
            is_batch = isinstance(value, list) and bool(value)
            members = value if is_batch else [value]
            texts = list(map(json.dumps, members)) if is_batch else [line]
            valid, awaited, refusals = [], set(), []
            for member, text in zip(members, texts, strict=True):
                given = member.get("id") if isinstance(member, dict) else None
                known = given if type(given) in (int, str) else None
                if given != known or not _is_valid(text):
                    refusals.append(_refusal(-32600, "this is no JSON-RPC 2.0 message", known))
                else:
                    valid.append(text)
                    awaited |= {known} if known is not None and "method" in member else set()
            if is_batch and awaited:
                self._batches.append((awaited, refusals))
            elif refusals:
                self._put(f"[{','.join(refusals)}]\n" if is_batch else f"{refusals[0]}\n")
            for text in valid:
                yield text

    def _add_to_batch(self, answered: object, replies: list[str]) -> bool:
        """Whether a batch awaited that id. Its replies go out together, once it awaits no more."""
        batch = next((batch for batch in self._batches if answered in batch[0]), None)
        if batch is None:
            return False
        awaited, gathered = batch
        awaited.remove(answered)
        gathered += replies
        if not awaited:
            self._batches.remove(batch)
            self._put(f"[{','.join(gathered)}]\n" if gathered else "")
        return True

    async def _lines(self) -> AsyncIterator[str]:
        pending, too_long = b"", False
        while True:
            if self._can_wait:
                await anyio.wait_readable(self._input)
            chunk = _read(self._input)
            *lines, pending = (pending + (chunk or b"\n")).split(b"\n")
            for line in lines:
                if too_long or len(line) > MAX_REQUEST_BYTES:
                    self._put(_refusal(-32600, _TOO_LONG) + "\n")
                elif line.strip():
                    yield line.decode("utf-8-sig", "replace")
                too_long = False
            if len(pending) > MAX_REQUEST_BYTES:
                pending, too_long = b"", True
            if not chunk:
                return

    def _put(self, line: str) -> None:
        rest = memoryview(line.encode(errors="replace"))
        while rest:
            try:
                rest = rest[os.write(self._output, rest) :]
            except BlockingIOError:
                select.select([], [self._output], [])
            except OSError:
                return


def _refusal(code: int, why: str, request: object = None) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": why}})


def _is_valid(text: str) -> bool:
    try:
        jsonrpc_message_adapter.validate_json(text, by_name=False)
    except ValueError:
        return False
    return True


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 1 << 20)
    except OSError:
        return b""


def _parsed(line: str) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _is_bare(request: dict[str, Any]) -> bool:
    params = request.get("params")
    meta = params.get("_meta") if isinstance(params, dict) else None
    modern = isinstance(meta, dict) and _VERSION_KEY in meta
    return not modern and request["method"] not in ("initialize", "ping", "server/discover")


def _is_null(descriptor: int) -> bool:
    return os.path.samestat(os.fstat(descriptor), os.stat(os.devnull))


def _has_no_reader(descriptor: int) -> bool:
    poller = select.poll()
    poller.register(descriptor, select.POLLERR | select.POLLHUP)
    return bool(poller.poll(0))
