"""The conditions and expressions of GitHub's and GitLab's files. What can't be known here is None."""

import re
from collections.abc import Callable

Value = str | bool | None
Lookup = Callable[[str], Value]

_TOKEN = re.compile(
    r"""('(?:[^']|'')*+'|"[^"]*+"|/(?:\\.|[^/\\])*+/\w*|[=!][=~]|&&|\|\||[!(),]|[$\w.*-]++)"""
)
_FUNCTIONS: dict[str, Callable[..., bool]] = {
    "always": lambda: True,
    "success": lambda: True,
    "failure": lambda: False,
    "cancelled": lambda: False,
    "contains": lambda text, part: part in text,
    "startswith": lambda text, part: text.startswith(part),
    "endswith": lambda text, part: text.endswith(part),
}
_LONGEST = 2000


def evaluate(expression: str, lookup: Lookup) -> Value:
    """Returns an expression's value, or None if it can't be read or known."""
    tokens = _TOKEN.findall(expression[:_LONGEST])
    if "".join("".join(tokens).split()) != "".join(expression.split()):
        return None
    parser = _Parser(tokens, lookup)
    try:
        value = parser.either()
    except (IndexError, TypeError, RecursionError, re.error):
        return None
    return None if parser.tokens else value


def may_hold(expression: str, lookup: Lookup) -> bool:
    return _truth(evaluate(expression, lookup)) is not False


def as_text(value: str | bool) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value


def _truth(value: Value) -> bool | None:
    if value is None:
        return None
    return value not in (False, "", "false", "0")


class _Parser:
    def __init__(self, tokens: list[str], lookup: Lookup) -> None:
        self.tokens, self._lookup = tokens, lookup

    def either(self) -> Value:
        value = self._both()
        while self._take("||"):
            other = self._both()
            if _truth(value) is False:
                value = other
        return value

    def _both(self) -> Value:
        value = self._comparison()
        while self._take("&&"):
            other = self._comparison()
            if _truth(value) or (value is None and _truth(other) is False):
                value = other
        return value

    def _comparison(self) -> Value:
        left = self._operand()
        if not (operator := self._take("==", "!=", "=~", "!~")):
            return left
        right = self._operand()
        if left is None or right is None:
            return None
        if operator[1] == "~":
            holds = bool(re.search(as_text(right), as_text(left)))
        else:
            holds = as_text(left).lower() == as_text(right).lower()
        return holds == (operator[0] == "=")

    def _operand(self) -> Value:
        token = self.tokens.pop(0)
        if token == "!":
            truth = _truth(self._operand())
            return None if truth is None else not truth
        if token == "(":
            value = self.either()
            self._take(")")
            return value
        if token[0] in "'\"/":
            return token[1 : token.rindex(token[0])].replace("''", "'")
        if self._take("("):
            return self._call(token.lower())
        if token[0].isdigit() or token in ("true", "false"):
            return token
        return "" if token == "null" else self._lookup(token)

    def _call(self, name: str) -> Value:
        arguments = []
        while not self._take(")"):
            arguments.append(self.either())
            self._take(",")
        known = [as_text(each).lower() for each in arguments if each is not None]
        if name not in _FUNCTIONS or len(known) < len(arguments):
            return None
        return _FUNCTIONS[name](*known)

    def _take(self, *wanted: str) -> str:
        """Removes and returns the next token if it is one of these."""
        if self.tokens and self.tokens[0] in wanted:
            return self.tokens.pop(0)
        return ""
