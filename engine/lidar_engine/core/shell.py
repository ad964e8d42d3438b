"""Reading a shell line: one command, or as much of the grammar as scripts use to chain their steps."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*+\))*+\)|\$\{[^}]{0,500}+\}|`[^`]*+`"
_QUOTED = rf"""'[^']*+'|"(?:\\.|{_SUBSTITUTION}|[^"\\])*+"|\\."""
_TOKEN = re.compile(
    r"(?P<space>(?:[ \t\r]|\\\n)++|#[^\n]*+)"
    r"|(?P<output>(?:\d?>[>&|]?|&>>?))"
    r"|(?P<operator>&&|\|\||\|&|[;&|()\n])"
    rf"""|(?P<word>(?:{_QUOTED}|{_SUBSTITUTION}|[^\s;&|()>'"\\`])++)""",
    re.DOTALL,
)
_SPECIAL = ";&|<>$`"
_KEYWORDS = frozenset({"if", "for", "while", "until", "case", "function", "!"})
_OPENERS, _CLOSERS = ("{", "if", "for", "while", "until"), ("}", "fi", "done")
_BEFORE_COMMAND = ("!", "then", "elif", "else", "do")
_LEADS_A_COMMAND = (*_BEFORE_COMMAND, "{", "if", "while", "until")
_NO_PROGRAMS = (*_LEADS_A_COMMAND, *_CLOSERS, "esac", "env", "cross-env", "time", "exec")
_SETS_STATE = re.compile(r"\w+=|(?:cd|pushd|export|source|\.)$")
_GUARD = re.compile(r"(?:test|\[\[?|command|which|type|hash|grep|!) ")
_STEERS_THE_SHELL = re.compile(r"<<|\$\?|\w\(\)|\btrap\b|\bset \+|\bexit\b(?! [1-9])|&& *+exit\b")
_PRINTED_TEXT = re.compile(r"""\b(?:echo|printf)(?: -\w++)? ++(?:'[^']*+'|"[^"]*+")""")


class TooComplex(ValueError):
    """Loops, conditions or broken quoting: only a shell can make sense of it."""


class Word(str):
    """An argument that remembers how the script spelled it."""

    spelling: str

    @classmethod
    def spelled(cls, spelling: str) -> "Word":
        try:
            word = cls(" ".join(shlex.split(spelling)))
        except ValueError:
            word = cls(spelling)
        word.spelling = spelling
        return word


def spelling(word: str) -> str:
    return word.spelling if isinstance(word, Word) else shlex.quote(word)


def is_computed(word: str) -> bool:
    """Whether the shell would fill it in from a variable, a command or a file."""
    text = spelling(word)
    in_double_quotes = (part for part in re.findall(_QUOTED, text) if part[0] == '"')
    return bool(re.search(r"^~|[$`<]", _unquoted(text))) or any(
        re.search(r"(?<!\\)(?:`|\$[\w{(@*])", part) for part in in_double_quotes
    )


def is_glob(word: str) -> bool:
    return bool(re.search(r"[*?\[]|\{[^{,]*+,[^{}]*+[{}]", _unquoted(spelling(word))))


def _unquoted(text: str) -> str:
    return re.sub(_QUOTED, "_", text)


@dataclass(slots=True)
class SimpleCommand:
    """A simple command, or a group in parentheses or braces."""

    words: list[str] = field(default_factory=list)
    group: "list[SimpleCommand]" = field(default_factory=list)
    # The commands that its output is piped through.
    filters: list[list[str]] = field(default_factory=list)
    # It follows `||`, so it runs only if the one before it fails.
    is_fallback: bool = False


def split_command(line: str) -> list[str]:
    """A user's command, written as one string. Only one that needs a shell gets one. Raises ValueError."""
    words = _split(line, "has a quote that is never closed")
    unquoted = re.sub(r"""'[^']*'|\\.""", "", re.sub(r'"(?:\\.|[^"\\$`])*"', "", line))
    if "\u00a0" in unquoted:
        raise ValueError("has a no-break space, as text copied from a web page does; type it again")
    return ["sh", "-c", line] if re.search(rf"^\w+=|[{_SPECIAL}*?\n]", unquoted.strip()) else words


def plain_words(line: str) -> list[str]:
    """A command that must never get a shell. Raises TooComplex for shell syntax, even inside quotes."""
    if found := re.search(rf"[{_SPECIAL}\n\r\0]", line.strip()):
        raise TooComplex(f"{found[0]!r} is shell syntax, and no shell is used; give one command per entry")
    return _split(line, "its quotes do not pair up")


def _split(line: str, complaint: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        raise TooComplex(complaint) from None


def parse(script: str) -> list[SimpleCommand]:
    """Redirections of output are dropped: we want to read it, and to write nothing."""
    return _sequence(_tokens(script), None)


def pieces_of(words: Iterable[str]) -> list[str]:
    """Any word may be a whole shell line."""
    unquoted = (re.sub(r"""(?<==)['"]""", "", word) for word in words)
    return [piece for word in unquoted for piece in re.split(r"""[\s;&|()<>'"`]+""", word) if piece]


def join(stages: Sequence[Sequence[str]]) -> str:
    return " | ".join(" ".join(map(spelling, words)) for words in stages)


def _tokens(script: str) -> Iterator[str]:
    """Operators are plain strings, and all else is a Word."""
    position, is_target = 0, False
    while position < len(script):
        token = _TOKEN.match(script, position)
        if token is None:
            raise TooComplex
        position = token.end()
        if token.lastgroup == "operator" or token[0] in ("{", "}"):
            yield token[0]
        elif token.lastgroup == "word" and not is_target:
            yield Word.spelled(token[0])
        if token.lastgroup != "space":
            is_target = token.lastgroup == "output"


def _sequence(tokens: Iterator[str], closer: str | None, depth: int = 0) -> list[SimpleCommand]:
    commands = [SimpleCommand()]
    for token in tokens:
        command = commands[-1]
        words = command.filters[-1] if command.filters else command.words
        if isinstance(token, Word):
            if not words and token in _KEYWORDS:
                raise TooComplex
            words.append(token)
        elif token in ("(", "{") and not command.words and depth < 20:
            command.group = _sequence(tokens, ")" if token == "(" else "}", depth + 1)
        elif token == closer:
            break
        elif token in ("(", ")", "{", "}"):
            raise TooComplex
        elif token in ("|", "|&"):
            command.filters.append([])
        elif command.words or command.group:
            commands.append(SimpleCommand(is_fallback=token == "||"))
    else:
        if closer:
            raise TooComplex
    return [command for command in commands if command.words or command.group]


@dataclass(frozen=True, slots=True)
class Stage:
    """A command of a pipeline, by its place in a shell line."""

    start: int
    end: int
    # Where the pipe after it ends; 0 if it is the line's very last command.
    pipe_end: int = 0


def pipe_stages(line: str) -> list[Stage]:
    """Each command before a pipe, at any depth, and the last one if a pipeline ends the line.

    Raises TooComplex for `case`, `[[`, `<<` and `<&`, where an operator may mean something else.
    """
    stages: list[Stage] = []
    # For each compound command that is open: where it starts, and whether it follows a pipe.
    outer: list[tuple[int | None, bool]] = []
    start: int | None = None
    last, end, position, is_piped = None, 0, 0, False
    while position < len(line):
        token = _TOKEN.match(line, position)
        if token is None or (start is None and token[0] in ("case", "[[")):
            raise TooComplex
        if token.lastgroup == "word" and (
            "<<" in _unquoted(token[0]) or line.startswith("<&", token.end() - 1)
        ):
            raise TooComplex
        text, position = token[0], token.end()
        if token.lastgroup == "space" or (start is None and text in ("\n", *_BEFORE_COMMAND)):
            continue
        if text in ("|", "|&") and start is not None:
            stages.append(Stage(start, end, position))
            start, is_piped = None, True
        elif text == "(" or (text in _OPENERS and (start is None or line[:end].endswith(")"))):
            outer.append((token.start() if start is None else start, is_piped))
            start, is_piped = None, False
        elif outer and (text == ")" or (start is None and text in _CLOSERS)):
            start, is_piped = outer.pop()
        elif token.lastgroup == "operator":
            start, is_piped = None, False
            continue
        elif start is None:
            start = token.start()
        end = position
        last = Stage(start, end) if is_piped and start is not None else None
    if outer:
        raise TooComplex
    return [*stages, last] if last else stages


def chain(script: str, *, stops_at_failure: bool) -> list[str]:
    """The pieces of a script that can run apart, as it spells them. It fails only if one of them does.

    `stops_at_failure` is the shell's `-e`, with which each line is such a piece. A script that can't be
    split without a change of meaning is one piece.
    """
    try:
        statements = _statements(script)
    except TooComplex:
        return [script.strip()]
    is_sequence = len(statements) > 1 and not stops_at_failure and not re.match(r"\s*set -\w*e", script)
    pieces = [piece for statement in statements for piece in statement]
    is_guarded = any(_GUARD.match(piece) for statement in statements for piece in statement[:-1])
    if is_sequence or is_guarded or (len(pieces) > 1 and _STEERS_THE_SHELL.search(_unquoted(script))):
        return [script.strip()]
    return pieces


def _statements(script: str) -> list[list[str]]:
    """Each statement at the top, split at `&&` unless it also has an `||`. Raises TooComplex."""
    statements: list[list[str]] = []
    spans: list[tuple[int, int]] = []
    start: int | None = None
    end, has_fallback = 0, False
    for token, depth, is_first in _placed_tokens(f"{script}\n"):
        text = token[0]
        if depth == 0 and text in ("&&", ";", "\n") and start is not None and not is_first:
            spans.append((start, end))
            start = None
            if text != "&&":
                spans = [(spans[0][0], end)] if has_fallback else spans
                statements.append([script[begin:finish] for begin, finish in spans])
                spans, has_fallback = [], False
        elif text != "\n":
            has_fallback |= depth == 0 and text == "||"
            start, end = token.start() if start is None else start, token.end()
    if spans or start is not None:
        raise TooComplex
    return statements


def _placed_tokens(script: str) -> Iterator[tuple[re.Match[str], int, bool]]:
    """Each token but spaces, with its depth, and whether a command is yet to begin. Raises TooComplex."""
    position, is_first, closers = 0, True, list[str]()
    while position < len(script):
        token = _TOKEN.match(script, position)
        if token is None:
            raise TooComplex
        text, position = token[0], token.end()
        if token.lastgroup == "space":
            continue
        is_braced = bool(closers) and ")" not in closers
        if text == "&" or (
            is_first and (text in ("case", "function") or (is_braced and _SETS_STATE.match(text)))
        ):
            raise TooComplex
        if text == "(" or (is_first and text in _OPENERS):
            closers.append(")" if text == "(" else "")
        elif text == ")" or (is_first and text in _CLOSERS):
            if not closers:
                raise TooComplex
            closers.pop()
        yield token, len(closers), is_first
        is_first = (token.lastgroup == "operator" and text != ")") or (is_first and text in _LEADS_A_COMMAND)


def is_one_group(piece: str) -> bool:
    """Whether the parenthesis that opens the piece is closed only at its end."""
    try:
        return all(depth for _, depth, _ in list(_placed_tokens(piece))[:-1])
    except TooComplex:
        return False


def simple_command(piece: str) -> list[str] | None:
    """Its words, unless it has an operator, a redirection or a keyword."""
    try:
        tokens = [token for token, _, _ in _placed_tokens(piece)]
    except TooComplex:
        return None
    if not tokens or tokens[0][0] in (*_KEYWORDS, "{") or any(token.lastgroup != "word" for token in tokens):
        return None
    return [Word.spelled(token[0]) for token in tokens]


def programs_in(text: str) -> list[list[str]]:
    """The words of each command that a script of any shape seems to have. It is only a guess."""
    text = _PRINTED_TEXT.sub("echo", re.sub(r"(?m)^[ \t]*+#.*|\d?>&\d", "", text.replace("\\\n", " ")))
    found = []
    for piece in re.split(r"[;&|()\n`]| [{}]|^[{}]", text):
        words = re.sub(r"""["']""", "", piece.partition(">")[0]).split()
        while words and (words[0] in _NO_PROGRAMS or re.match(r"\w+=", words[0])):
            words.pop(0)
        if words and words[0] not in ("for", "case", "$", "]", "]]"):
            found.append(words)
    return found
