"""What the two languages' rules share."""

from typing import Literal

# work: may change code. ask: wants only words. social: a greeting or thanks. context: none of these.
Kind = Literal["work", "ask", "social", "context"]


def either(phrases: str) -> str:
    """A pattern for any of the phrases, which white space separates; `_` is a space inside one."""
    # As an escape, a space stays whole when this pattern becomes a phrase of another.
    return "(?:" + "|".join(phrases.split()).replace("_", r"\x20") + ")"
