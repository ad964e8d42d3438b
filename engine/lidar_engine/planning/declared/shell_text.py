"""The commands in a shell script of any shape. Both branches of a condition count, and a loop counts once."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ast_grep_py import SgNode, SgRoot

from lidar_engine.core import shell
from lidar_engine.planning.declared.lines import UNKNOWN
from lidar_engine.planning.declared.listings import as_folders

_VARIABLE = (
    r"\$(?:(?P<bare>[A-Za-z_]\w*|[@*\d])|\{(?P<name>\w+|[@*])(?:\[@\])?(?::?[-=](?P<usual>[^{}]*))?\})"
)
_EXPANDABLE = re.compile(
    rf"""'[^']*'|\\.|"\$(?:@|\{{(?:@[^{{}}]*|\w+\[@\])\}})"|"(?:\\.|[^"\\])*"|{_VARIABLE}"""
)
_OWN_FOLDER = re.compile(r"""\$\(\s*dirname\s+(?:--\s+)?"?\$(?:0|\{0\}|\{BASH_SOURCE(?:\[0\])?\})"?\s*\)""")
_TOP = re.compile(r"\$\(\s*git rev-parse --show-toplevel\s*\)")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_BRANCHES = ("if_statement", "case_statement", "list")


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[str, ...] = ()
    # Where each `cd` before it went.
    moves: tuple[str, ...] = ()
    # Another command takes its output.
    is_inner: bool = False
    is_enforced: bool = True


class Script:
    """`variables` may hold "@" for its arguments, "0" for its own folder and "top" for the project's."""

    def __init__(self, text: str, variables: Mapping[str, str]) -> None:
        self._root = SgRoot(as_folders(text).encode(errors="replace").decode(), "bash").root()
        self._variables = {"@": ""} | dict(variables)
        self._moves: tuple[str, ...] = ()
        functions = self._root.find_all(kind="function_definition")
        self._functions = {name.text() for each in functions if (name := each.field("name"))}

    def commands(self) -> Iterator[Command]:
        return self._walk(self._root, Command())

    def _walk(self, node: SgNode, at: Command) -> Iterator[Command]:
        kind, children, before = node.kind(), node.children(), self._moves
        if kind == "variable_assignment" and (parent := node.parent()) and parent.kind() != "command":
            self._assign(node)
        elif kind == "for_statement" and (name := node.field("variable")):
            self._variables[name.text()] = UNKNOWN
        elif kind == "list" and children[-2].text() == "||" and children[-1].text() in ("true", ":"):
            at = replace(at, is_enforced=False)
        elif kind in _SUBSTITUTIONS:
            at = replace(at, is_inner=True)
        elif kind == "command":
            yield from self._command(node, at)
        for place, child in enumerate(children):
            is_piped = kind == "pipeline" and place > 0
            yield from self._walk(child, replace(at, is_inner=True) if is_piped else at)
        if kind in ("subshell", "function_definition", *_SUBSTITUTIONS):
            self._moves = before

    def _command(self, node: SgNode, at: Command) -> Iterator[Command]:
        try:
            parsed = shell.parse(self._expanded(node.text()).replace("\n", " "))
        except shell.TooComplex:
            return
        words: Sequence[str] = parsed[0].words if parsed else ()
        if words and words[0] in ("cd", "pushd"):
            self._moves = (*self._moves, words[-1])
        elif words and (words[0] == "popd"):
            self._moves = self._moves[:-1]
        elif words:
            # A function of the script that is given a command most often just runs it.
            words = words[1:] if words[0] in self._functions else words
            at = replace(at, is_inner=True) if len(words) < len(parsed[0].words) else at
            yield replace(at, words=tuple(words), moves=self._moves)

    def _assign(self, node: SgNode) -> None:
        name, _, text = node.text().partition("=")
        if name in self._variables and any(above.kind() in _BRANCHES for above in node.ancestors()):
            return
        text = self._expanded(text)
        is_array = text.startswith("(")
        value = text[1:-1] if is_array else shell.Word.spelled(text)
        value = UNKNOWN if shell.is_computed(shell.Word.spelled(text)) else value
        if name.endswith("+"):
            name, value = name[:-1], self._variables.get(name[:-1], "") + " " * is_array + value
        self._variables[name] = str(value)

    def _expanded(self, text: str) -> str:
        for pattern, name in ((_OWN_FOLDER, "0"), (_TOP, "top")):
            text = pattern.sub(self._variables.get(name, UNKNOWN).replace("\\", r"\\"), text)
        return _EXPANDABLE.sub(self._piece, text.replace("\\\n", " "))

    def _piece(self, found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == '"':
            is_list = re.fullmatch(r'"\$(?:@|\{@.*|\{\w+\[@\]\})"', text)
            return re.sub(_VARIABLE, self._value, text[1:-1] if is_list else text)
        return self._value(found) if text[0] == "$" else text

    def _value(self, found: re.Match[str]) -> str:
        name = (found["bare"] or found["name"]).replace("*", "@")
        if name.isdigit() and name != "0":
            given = shlex.split(self._variables["@"])[int(name) - 1 :]
            return given[0] if given else found["usual"] or ""
        value = self._variables.get(name) if name != "0" else None
        if found["usual"] is not None and not value:
            return re.sub(_VARIABLE, self._value, found["usual"])
        return found[0] if value is None else value
