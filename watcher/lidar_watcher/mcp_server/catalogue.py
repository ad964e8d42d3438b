"""The tools' definitions, and the checks on their arguments. They are in every prompt, so they are terse."""

from collections.abc import Mapping
from typing import Any

from lidar_engine.core.errors import UserError

INSTRUCTIONS = (
    "Use these tools instead of running the type checker or linter. Call harness_init before you edit, "
    "harness_pgo after each edit, and fix what it lists until converged is true. Baseline errors are not "
    "yours to fix unless asked. Call harness_review before you finish. "
    "A task that changes no file needs none of this."
)

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_READ_ONLY = {"readOnlyHint": True}
_HARMLESS = {"destructiveHint": False, "openWorldHint": False}


def _tool(name: str, description: str, hints: dict[str, bool], **arguments: object) -> dict[str, Any]:
    schema = {"type": "object", "properties": arguments}
    return {
        "name": f"harness_{name}",
        "description": description,
        "inputSchema": schema,
        "annotations": hints,
    }


TOOLS = [
    _tool(
        "init",
        "Call before editing: takes the baseline of errors. commands replaces the detected checkers.",
        _READ_ONLY,
        cwd=_TEXT,
        taskMessage=_TEXT,
        commands=_TEXTS,
    ),
    _tool(
        "pgo",
        "Call after edits: only new type and lint errors. Done when converged.",
        _READ_ONLY,
        cwd=_TEXT,
        waitSeconds={"type": "number"},
    ),
    _tool("classify", "Is a task simple (no checks) or complex?", _READ_ONLY, message=_TEXT),
    _tool(
        "review",
        "Review your changes for security, correctness and style.",
        _READ_ONLY,
        cwd=_TEXT,
        scanGitDiff={"type": "boolean"},
        files=_TEXTS,
    ),
    _tool("reset", "Forgive all open errors: take a new baseline.", _HARMLESS, cwd=_TEXT, commands=_TEXTS),
    _tool(
        "status",
        "Page through standing errors.",
        _READ_ONLY,
        cwd=_TEXT,
        show={"type": "string", "enum": ["open", "baseline", "all"]},
        path=_TEXT,
        offset={"type": "integer"},
    ),
    _tool("gates", "Run the quality gates. Never rolls back.", _HARMLESS, cwd=_TEXT, names=_TEXTS),
]
_SCHEMAS = {tool["name"]: tool["inputSchema"] for tool in TOOLS}
_SCHEMAS["harness_classify"]["required"] = ["message"]


def checked_arguments(tool: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are null, which some models send for "not given"."""
    if tool not in _SCHEMAS:
        raise UserError(f"unknown tool {tool!r}; the tools are {', '.join(_SCHEMAS)}")
    known = _SCHEMAS[tool]["properties"]
    arguments = {name: value for name, value in given.items() if value is not None}
    for name, value in arguments.items():
        if name not in known:
            raise UserError(f"{tool} has no argument {name!r}; it takes {', '.join(known)}")
        if wanted := _mismatch(known[name], value):
            raise UserError(f"{name} must be {wanted}")
    for name in _SCHEMAS[tool].get("required", ()):
        if name not in arguments:
            raise UserError(f"{tool} needs {name}")
    return {
        name: int(value) if known[name]["type"] == "integer" else value for name, value in arguments.items()
    }


def _mismatch(schema: Mapping[str, Any], value: Any) -> str:
    """What the value should have been; "" if it is."""
    is_amount = type(value) in (int, float) and 0 <= value < 2**53
    fits, wanted = {
        "string": (isinstance(value, str), "a string"),
        "boolean": (isinstance(value, bool), "true or false"),
        "number": (is_amount, "a number, 0 or more"),
        "integer": (is_amount and value == int(value), "a whole number, 0 or more"),
        "array": (
            isinstance(value, list) and all(isinstance(item, str) for item in value),
            "a list of strings",
        ),
    }[schema["type"]]
    if "enum" in schema:
        fits, wanted = value in schema["enum"], f"one of {', '.join(schema['enum'])}"
    return "" if fits else wanted
