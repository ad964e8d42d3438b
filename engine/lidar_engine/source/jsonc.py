"""JSON with comments and trailing commas."""

import json
import re
from typing import Any

_STRING = r'("(?:\\.|[^"\\\n])*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")


def parse_jsonc(text: str) -> Any:
    """Raises ValueError or RecursionError."""
    bare = _COMMENT.sub(lambda found: found[1] or " ", text)
    try:
        return json.loads(_TRAILING_COMMA.sub(lambda found: found[1] or "", bare), strict=False)
    except ValueError:
        import json5  # reads more and says where a mistake is, but is too slow for every tsconfig

        return json5.loads(text)


def read_table(text: str | None) -> dict[str, Any]:
    """Empty if it is missing or broken."""
    try:
        return table(parse_jsonc(text)) if text else {}
    except (ValueError, RecursionError):
        return {}


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
