"""The tools' definitions, and the checks on their arguments. They are in every prompt, so they are terse."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, WithJsonSchema
from pydantic.alias_generators import to_snake

from lidar_engine.core.errors import UserError

INSTRUCTIONS = (
    "Use these tools instead of running the type checker or linter. Call harness_init before you edit, "
    "harness_pgo after each edit, and fix what it lists until converged is true. Baseline errors are not "
    "yours to fix unless asked. Call harness_review before you finish. "
    "A task that changes no file needs none of this."
)

_Amount = Annotated[float, Field(ge=0, lt=2**53)]
_Count = Annotated[_Amount, Field(multiple_of=1), AfterValidator(int), WithJsonSchema({"type": "integer"})]
_Shown = Literal["open", "baseline", "all"]
_WANTED: dict[Any, str] = {
    str: "a string",
    bool: "true or false",
    list[str]: "a list of strings",
    _Amount: "a number, 0 or more",
    _Count: "a whole number, 0 or more",
    _Shown: f"one of {', '.join(get_args(_Shown))}",
}
_ADAPTERS: dict[object, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in _WANTED}
_READ_ONLY = {"readOnlyHint": True}
_HARMLESS = {"destructiveHint": False, "openWorldHint": False}
# The project's own commands run unconfined, and a client asks the user only if we say so.
_UNCONFINED = {"destructiveHint": True, "openWorldHint": True}


class McpTool:
    def __init__(self, description: str, hints: dict[str, bool], *required: str, **arguments: object) -> None:
        self.required, self.arguments = required, arguments
        schema = {"type": "object", "properties": {name: _schema(kind) for name, kind in arguments.items()}}
        needed = {"required": list(required)} if required else {}
        self.definition = {"description": description, "inputSchema": schema | needed, "annotations": hints}


def _schema(kind: object) -> dict[str, object]:
    whole = _ADAPTERS[kind].json_schema()
    return {key: whole[key] for key in ("type", "items", "enum") if key in whole}


TOOLS = {
    "harness_init": McpTool(
        "Call before editing: takes the baseline of errors. commands replaces the detected checkers.",
        _READ_ONLY,
        cwd=str,
        taskMessage=str,
        commands=list[str],
    ),
    "harness_pgo": McpTool(
        "Call after edits: only new type and lint errors. Done when converged.",
        _READ_ONLY,
        cwd=str,
        waitSeconds=_Amount,
    ),
    "harness_classify": McpTool(
        "Is a task simple (no checks) or complex?", _READ_ONLY, "message", message=str
    ),
    "harness_review": McpTool(
        "Review your changes for security, correctness and style.",
        _READ_ONLY,
        cwd=str,
        scanGitDiff=bool,
        files=list[str],
    ),
    "harness_reset": McpTool(
        "Forgive all open errors: take a new baseline.", _HARMLESS, cwd=str, commands=list[str]
    ),
    "harness_status": McpTool(
        "Page through standing errors.", _READ_ONLY, cwd=str, show=_Shown, path=str, offset=_Count
    ),
    "harness_tests": McpTool("Run the tests: only new failures.", _UNCONFINED, cwd=str, waitSeconds=_Amount),
    "harness_gates": McpTool(
        "Run the quality gates. Never rolls back.", _UNCONFINED, cwd=str, names=list[str]
    ),
}


def checked_arguments(tool: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """By their names in snake_case, and without those that are null, as some models send "not given"."""
    if tool not in TOOLS:
        raise UserError(f"unknown tool {tool!r}; the tools are {', '.join(TOOLS)}")
    known, arguments = TOOLS[tool].arguments, {}
    for name in (name for name, value in given.items() if value is not None):
        if name not in known:
            raise UserError(f"{tool} has no argument {name!r}; it takes {', '.join(known)}")
        try:
            arguments[to_snake(name)] = _ADAPTERS[known[name]].validate_python(given[name], strict=True)
        except ValidationError:
            raise UserError(f"{name} must be {_WANTED[known[name]]}") from None
    for name in TOOLS[tool].required:
        if name not in arguments:
            raise UserError(f"{tool} needs {name}")
    return arguments
