"""A note on why the last attempt failed, for the next prompt."""

import os
import re
import secrets
import tempfile
from pathlib import Path

from lidar_engine.core.errors import ConfigError
from lidar_engine.core.text import one_line, strip_escapes
from lidar_engine.gates.output import shorten

_MAX_LOG_CHARACTERS = 16_000


def write_failure_context(
    dir: str | os.PathLike[str],
    tag: str,
    reason: str = "unknown",
    tail_log: str = "",
    provider: str | None = None,
    model: str | None = None,
) -> Path:
    """Writes `<tag>-failure-context.md` in `dir`, whole or not at all, and returns its path."""
    path = context_path(dir, tag)
    facts = {"Reason": reason, "Provider": provider, "Model": model}
    lines = ["## The last attempt failed", ""]
    lines += [f"- {label}: {one_line(value)}" for label, value in facts.items() if value]
    if log := shorten(strip_escapes(tail_log or ""), _MAX_LOG_CHARACTERS).rstrip():
        # Longer than any in the log, so that nothing there can pose as part of the prompt.
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", log))])
        lines += ["", "Its output:", "", f"{fence}text", log.replace("\0", "\ufffd"), fence]
    lines += ["", "Find the cause of this failure first, and don't repeat the steps that led to it.", ""]
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".writing-")
    try:
        with open(descriptor, "wb") as file:
            file.write("\n".join(lines).encode("utf-8", "replace"))
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    return path


def read_and_consume_failure_context(dir: str | os.PathLike[str], tag: str) -> str | None:
    """The note's text, once: it is gone afterwards. None if there is none."""
    path = context_path(dir, tag)
    # Of several readers, the rename succeeds for one.
    claimed = path.with_name(f".reading-{secrets.token_hex(8)}")
    try:
        path.rename(claimed)
    except FileNotFoundError:
        return None
    text = claimed.read_bytes().decode("utf-8", "replace")
    claimed.unlink()
    return text


def context_path(folder: str | os.PathLike[str], tag: str) -> Path:
    if not re.fullmatch(r"(?!\.\.?$)[^/\\\x00-\x1f]+", tag) or len(tag.encode("utf-8", "replace")) > 200:
        raise ConfigError(f"the tag {tag!r} must be a short, plain name with no slash in it")
    return Path(folder, f"{tag}-failure-context.md")
