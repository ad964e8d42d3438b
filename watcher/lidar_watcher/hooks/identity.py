"""Which session an MCP call belongs to, so that it shares one with the same client's hooks."""

from collections.abc import Mapping


def session_of_call(environ: Mapping[str, str], meta: Mapping[str, object]) -> str | None:
    """The id that the calling client's hooks send as `session`; None if the call does not show it."""
    thread = meta.get("threadId")
    return thread if isinstance(thread, str) and thread else None
