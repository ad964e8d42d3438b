"""What a string expression is made of: fixed text, and holes that variables fill.

It follows assignments within one file. It is no taint analysis: where a variable comes from is unknown.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

_DEPTH = 40
_MOST_STEPS = 2000


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


_STRINGS = _kinds("string template_string string_literal interpreted_string_literal raw_string_literal")
_INTERPOLATIONS = _kinds("interpolation template_substitution")
_CALLS = _kinds("call call_expression method_invocation")
_SEQUENCES = _kinds("tuple list array concatenated_string")
_WRAPPERS = _kinds(
    "parenthesized_expression as_expression non_null_expression reference_expression jsx_expression "
    "satisfies_expression expression_list await await_expression try_expression"
)
_FIXED = re.compile(
    r"number|integer|float|true|false|none|null|nil|undefined|regex|comment|\w+_literal$|arrow_function|function"
)
_BINDINGS = _kinds(
    "variable_declarator assignment assignment_expression short_var_declaration assignment_statement "
    "var_spec const_spec let_declaration augmented_assignment augmented_assignment_expression "
    "compound_assignment_expr"
)
_FUNCTION = re.compile(r"function|^method_de|^constructor_de|^lambda|^func_literal|^closure_exp")
_CONSTANT = re.compile(
    r"(?:[\w$]+(?:\.|::))*_*[A-Z][A-Z0-9_]+|__\w+__|__dirname|sys\.executable|process\.execPath"
)
# Their result is safe to put into a string, whatever they are given.
_CLEANERS = re.compile(
    r"(?i:quote|escape|sanitiz|sanitis|purif|clean|encode_?(?:uri|html|text|for)|format_html|render_to_string)"
    r"|^(?:int|float|len|bool|Number|parseInt|parseFloat|esc|qn|strconv\.(?:Itoa|Format\w+))$|toFixed$"
)
_KEEPS_RECEIVER = _kinds("strip trim trimStart as_str to_string to_owned into clone encode toString as_bytes")
_KEEPS_ARGUMENT = _kinds("dedent text str String from string []byte SQL")
_FORMATTERS = _kinds("format Sprintf formatted")
_PERCENT = re.compile(r"%(?:\((?P<name>\w+)\))?[-+#0.\d]*(?P<verb>[a-zA-Z%])")
_BRACES = re.compile(r"(?<!\{)\{(?P<name>\w*+)[^{}]*\}(?P<verb>)")


@dataclass(frozen=True, slots=True)
class Hole:
    code: str  # the expression that fills it
    node: SgNode


Part = str | Hole
# Stands for what is not known to be text, but is known to be harmless.
_SAFE = "\0"


class Values:
    """For one file."""

    def __init__(self, root: SgNode) -> None:
        self._root = root
        self._bindings: dict[str, list[SgNode]] | None = None
        self._steps = 0

    def parts(self, node: SgNode) -> list[Part]:
        self._steps = 0
        return list(self._parts(node, 0))

    def formatted(self, template: SgNode, arguments: list[SgNode]) -> list[Part]:
        """What a function like printf makes of these."""
        self._steps = 0
        return list(self._format(template, arguments, _PERCENT, 0))

    def _parts(self, node: SgNode | None, depth: int) -> Iterator[Part]:
        self._steps += 1
        if node is None or depth > _DEPTH or self._steps > _MOST_STEPS:
            yield _SAFE
            return
        kind, depth = node.kind(), depth + 1
        if kind in _STRINGS:
            yield from self._string(node, depth)
        elif kind in _WRAPPERS or kind == "keyword_argument":
            inner = [child for child in node.named_children() if "comment" not in child.kind()]
            yield from self._parts(node.field("value") or next(iter(inner), None), depth)
        elif kind in _SEQUENCES:
            for child in node.named_children():
                yield from self._parts(child, depth)
        elif kind in ("binary_expression", "binary_operator", "boolean_operator"):
            yield from self._binary(node, depth)
        elif kind in ("ternary_expression", "conditional_expression"):
            yield from self._parts(node.field("consequence") or node.child(0), depth)
            yield from self._parts(node.field("alternative") or node.children()[-1], depth)
        elif kind in _CALLS:
            yield from self._call(node, depth)
        elif kind == "macro_invocation":
            yield from self._macro(node, depth)
        elif _FIXED.match(kind) or _CONSTANT.fullmatch(node.text()):
            yield _SAFE
        elif kind in ("identifier", "shorthand_property_identifier"):
            yield from self._variable(node.text(), node, depth)
        else:
            yield Hole(node.text(), node)

    def _string(self, node: SgNode, depth: int) -> Iterator[Part]:
        children = node.named_children()
        for child in children:
            if child.kind() in _INTERPOLATIONS:
                yield from self._parts(next(iter(child.named_children()), None), depth)
            elif child.kind() == "escape_sequence":
                yield child.text()[1] if child.text()[1] in "'\"" else " "
            elif child.kind() not in ("string_start", "string_end"):
                yield child.text()
        if not children:
            yield node.text()[1:-1]

    def _binary(self, node: SgNode, depth: int) -> Iterator[Part]:
        left, operator, right = node.field("left"), node.field("operator"), node.field("right")
        symbol = operator.text() if operator else ""
        if symbol == "%" and left and right and node.kind() == "binary_operator":
            listed = right.named_children() if right.kind() in ("tuple", "dictionary") else [right]
            yield from self._format(left, listed, _PERCENT, depth)
        elif symbol in ("+", "||", "??", "or"):
            yield from self._parts(left, depth)
            yield from self._parts(right, depth)
        else:
            yield _SAFE

    def _call(self, node: SgNode, depth: int) -> Iterator[Part]:
        function, given = node.field("function") or node.field("name"), node.field("arguments")
        if function is None or given is None or given.kind() == "template_string":
            yield _SAFE  # a tagged template: the tag does the quoting
            return
        arguments = [child for child in given.named_children() if "comment" not in child.kind()]
        receiver = node.field("object") or function.field("object") or function.field("value")
        callee = function.text()[-80:]
        name = re.split(r"[.:]", callee)[-1]
        if name in _FORMATTERS and arguments:
            if receiver is None or receiver.text() == "String":
                yield from self._format(arguments[0], arguments[1:], _PERCENT, depth)
            else:
                yield from self._format(receiver, arguments, _BRACES if name == "format" else _PERCENT, depth)
        elif name in _KEEPS_RECEIVER and receiver:
            yield from self._parts(receiver, depth)
        elif name in _KEEPS_ARGUMENT and len(arguments) == 1:
            yield from self._parts(arguments[0], depth)
        elif name == "concat" and receiver:
            for piece in (receiver, *arguments):
                yield from self._parts(piece, depth)
        elif name.lower() in ("join", "repeat") and re.search(
            r"[\"'`](?:,? ?\?|%s|\$\$?\{?)|quote|escape", node.text()
        ):
            yield _SAFE  # a list of placeholders, or of quoted values
        elif _CLEANERS.search(callee):
            yield _SAFE
        else:
            yield Hole(node.text(), node)

    def _macro(self, node: SgNode, depth: int) -> Iterator[Part]:
        """Rust leaves a macro's arguments as bare tokens, so only a lone name can be followed."""
        name, tokens = node.field("macro"), node.children()[-1].children()[1:-1]
        if not name or name.text() != "format" or not tokens or tokens[0].kind() not in _STRINGS:
            yield _SAFE
            return
        listed = "".join("\0" if token.text() == "," else token.text() for token in tokens[1:])
        codes = [code for code in listed.split("\0") if code]
        named = dict(code.split("=", 1) for code in codes if re.match(r"\w+=", code))
        text, position, unnamed = "".join(map(str, self._string(tokens[0], depth))), 0, iter(codes)
        for field in _BRACES.finditer(text):
            yield text[position : field.start()]
            position, key = field.end(), field["name"]
            code = named.get(key, key) if key.isidentifier() else next(unnamed, "0")
            if _CONSTANT.fullmatch(code) or _CLEANERS.search(code) or not re.match(r"[A-Za-z_&*]", code):
                yield _SAFE
            else:
                yield from self._variable(code, node, depth)
        yield text[position:]

    def _format(
        self, template: SgNode, arguments: list[SgNode], fields: re.Pattern[str], depth: int
    ) -> Iterator[Part]:
        pairs = ((argument.field("name") or argument.field("key"), argument) for argument in arguments)
        named = {
            key.text().strip("'\""): pair.field("value") for key, pair in pairs if key and pair.field("value")
        }
        unnamed = iter(arguments)
        for part in list(self._parts(template, depth)):
            if isinstance(part, Hole):
                yield part
                continue
            position = 0
            for field in fields.finditer(part):
                yield part[position : field.start()]
                position, key = field.end(), field["name"] or ""
                if field["verb"] in ("%", "n"):
                    continue
                if key.isdigit():
                    argument = arguments[int(key)] if int(key) < len(arguments) else None
                else:
                    argument = (
                        named.get(key, arguments[0] if arguments else None) if key else next(unnamed, None)
                    )
                yield from self._parts(None if field["verb"] in ("d", "f", "x") else argument, depth)
            yield part[position:]

    def _variable(self, name: str, use: SgNode, depth: int) -> Iterator[Part]:
        bindings = self._bindings_before(name, use)
        if not bindings or _adds_to(bindings[0]):
            yield Hole(name, use)
        for binding in bindings:
            value = binding.field("value") or binding.field("right")
            parts = list(self._parts(value, depth)) if value else [_SAFE]
            # `name = request.args["name"]` is best known by its name, and where it is used.
            yield from [Hole(name, use)] if len(parts) == 1 and isinstance(parts[0], Hole) else parts

    def _bindings_before(self, name: str, use: SgNode) -> list[SgNode]:
        """The last assignment to `name` that `use` can see, and what was appended to it since."""
        if self._bindings is None:
            self._bindings = _index_bindings(self._root)
        start = use.range().start.index
        earlier = [found for found in self._bindings.get(name, ()) if found.range().end.index <= start]
        for scope in (*_functions_around(use), None) if earlier else ():
            place = scope and scope.range().start.index
            own = [found for found in earlier[-50:] if _scope_start(found) == place]
            if own:
                fresh = [index for index, found in enumerate(own) if not _adds_to(found)]
                return own[fresh[-1] if fresh else 0 :]
            parameters = scope and (scope.field("parameters") or scope.field("parameter"))
            if parameters and name in re.findall(r"[\w$]+", parameters.text()):
                break
        return []


def _index_bindings(root: SgNode) -> dict[str, list[SgNode]]:
    # A kind that the grammar lacks is an error, so the kinds are told apart here and not in the query.
    index: dict[str, list[SgNode]] = defaultdict(list)
    for operator in root.find_all(regex=r"\A(?:=|:=|\+=)\z"):
        node = operator.parent()
        if node and node.kind() in _BINDINGS:
            target = node.field("name") or node.field("left") or node.field("pattern")
            index[target.text() if target else ""].append(node)
    return index


def _adds_to(binding: SgNode) -> bool:
    return any(child.text() == "+=" for child in binding.children()[1:2])


def _functions_around(node: SgNode) -> Iterator[SgNode]:
    return (above for above in node.ancestors() if _FUNCTION.search(above.kind()))


def _scope_start(node: SgNode) -> int | None:
    scope = next(_functions_around(node), None)
    return scope.range().start.index if scope else None
