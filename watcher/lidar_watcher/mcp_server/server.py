"""The tools on the MCP library's low-level server, for both protocol generations."""

import os
from itertools import count
from typing import Any, cast

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from lidar_engine import __version__
from lidar_engine.core.errors import UserError
from lidar_engine.core.text import one_line
from lidar_watcher.mcp_server.attachment import Attachment
from lidar_watcher.mcp_server.calls import Calls
from lidar_watcher.mcp_server.catalogue import INSTRUCTIONS, TOOLS
from lidar_watcher.mcp_server.routing import Router
from lidar_watcher.mcp_server.transport import Stdio

_ERROR_LIMIT = 4000


async def serve(session: str, root: str | None, attachment: Attachment | None, needs_trust: bool) -> None:
    stdio = cast(anyio.AsyncFile[str], Stdio())
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_end_with_parent, tasks.cancel_scope)
        router = Router(tasks)
        if root is not None and attachment is not None:
            await router.adopt(root, attachment)
        server = _make_server(Calls(router, session, root, needs_trust))
        async with stdio_server(stdio, stdio) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
        tasks.cancel_scope.cancel()


def _make_server(calls: Calls) -> Server[Any]:
    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        named = ({"name": name, **tool.definition} for name, tool in TOOLS.items())
        return types.ListToolsResult(tools=list(map(types.Tool.model_validate, named)))

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        steps = count(1)

        async def progress(text: str) -> None:
            await context.session.report_progress(next(steps), message=one_line(text, 200))

        client = context.session.client_params
        label = client.client_info.name if client else "MCP client"
        try:
            text = await calls.answer(
                params.name, params.arguments or {}, context.meta or {}, label, progress
            )
        except (UserError, OSError) as error:
            failure = types.TextContent(type="text", text=one_line(str(error), _ERROR_LIMIT))
            return types.CallToolResult(content=[failure], is_error=True)
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

    return Server(
        "lidar-harness",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _end_with_parent(scope: anyio.CancelScope) -> None:
    """End of input is not enough: another child of a killed client may hold the pipe open."""
    parent = os.getppid()
    while os.getppid() == parent:
        await anyio.sleep(2)
    scope.cancel()
