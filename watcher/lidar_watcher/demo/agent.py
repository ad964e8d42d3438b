"""Makes the edits, and asks the real MCP server after each."""

import json
import os
import shlex
import sys
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters, types

from lidar_engine import __version__
from lidar_engine.core.errors import UserError
from lidar_engine.report.entries import CHARACTERS_PER_TOKEN
from lidar_watcher.demo.shop import CHECKER_COMMANDS, EDITS, FORMAT_COMMAND, OLD_ERRORS, DemoEdit

_LONGEST_SECONDS = 120
_FINISH_WAIT_SECONDS = 30
_OPENING = "An agent starts work in a project that has seven old errors."


@dataclass(frozen=True, slots=True)
class Exchange:
    story: str
    tool: str
    answer: str
    # From the save, or for the first call from asking, to the answer.
    seconds: float
    # Of what the checkers print for the same files; 0 before any edit.
    pasted_tokens: int = 0

    @property
    def tokens(self) -> int:
        return tokens_in(self.answer)


def tokens_in(text: str) -> int:
    return round(len(text) / CHARACTERS_PER_TOKEN)


async def play(root: str, pause: float, report: Callable[[Exchange], None]) -> None:
    """`pause` is a person's time to read each exchange."""
    arguments = ["-P", "-m", "lidar_watcher.cli", "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=root)
    with anyio.move_on_after(_LONGEST_SECONDS) as limit:
        async with Client(server, client_info=types.Implementation(name="agent", version=__version__)) as mcp:
            async for exchange in _exchanges(mcp, root):
                report(exchange)
                await anyio.sleep(pause)
    if limit.cancelled_caught:
        raise UserError(f"the demo gave up after {_LONGEST_SECONDS} seconds; the machine may be too busy")


async def _exchanges(mcp: Client, root: str) -> AsyncIterator[Exchange]:
    began = time.perf_counter()
    answer = await _call(mcp, "harness_init", {}, "baselineErrorCount", OLD_ERRORS)
    yield Exchange(_OPENING, "harness_init", answer, time.perf_counter() - began)
    for edit in EDITS:
        arguments, commands = {}, list(CHECKER_COMMANDS)
        if edit.finishes:
            arguments["waitSeconds"] = _FINISH_WAIT_SECONDS
            commands.append(FORMAT_COMMAND)
        _save(root, edit)
        began = time.perf_counter()
        answer = await _call(mcp, "harness_pgo", arguments, "newErrorCount", edit.new_errors)
        seconds = time.perf_counter() - began
        pasted = await _run_by_hand(root, commands)
        yield Exchange(edit.story, "harness_pgo", answer, seconds, tokens_in(pasted))


async def _call(mcp: Client, tool: str, arguments: dict[str, int], key: str, expected: int) -> str:
    result = await mcp.call_tool(tool, arguments)
    answer = "".join(block.text for block in result.content if isinstance(block, types.TextContent))
    if result.is_error or json.loads(answer)[key] != expected:
        raise UserError(f"the demo expected {key} to be {expected}, but {tool} answered: {answer}")
    return answer


def _save(root: str, edit: DemoEdit) -> None:
    path = Path(root, edit.file)
    content = path.read_text(encoding="utf-8")
    for old, new in edit.replacements.items():
        content = content.replace(old, new)
    path.write_text(content, encoding="utf-8")


async def _run_by_hand(root: str, commands: list[str]) -> str:
    """Returns what an agent without us would read."""
    environment = os.environ | {"RUFF_NO_CACHE": "true"}
    printed = b""
    for command in commands:
        run = await anyio.run_process(shlex.split(command), cwd=root, env=environment, check=False)
        printed += run.stdout
    return printed.decode(errors="replace")
