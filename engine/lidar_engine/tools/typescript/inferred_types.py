"""Whether a function still returns the same type, on TypeScript 7.

Two snapshots share no types, and equal print proves nothing: two private interfaces may share a name, and
a literal that widens prints as one that does not. So each type is also taken apart, down to the names of
what is declared outside the function. Only the kinds of type below are understood.
"""

from contextlib import suppress
from typing import Any

from lidar_engine.core.tasks import plain_task_group
from lidar_engine.tools.typescript.analysis.doubts import NamedType, type_declarations
from lidar_engine.tools.typescript.analysis.functions import FunctionPlace
from lidar_engine.tools.typescript.api import Snapshot, utf16_length

_PRINTED_IN_FULL = 1 | 64  # NoTruncation, UseFullyQualifiedType
_MOST_TYPES = 60

# TypeFlags
_LITERAL, _ENUM, _TYPE_PARAMETER, _OBJECT = 0b1111 << 10, 0b11 << 15, 1 << 19, 1 << 20
_UNION, _INTERSECTION = 1 << 27, 1 << 28
# ObjectFlags. The last are those that say what a type is, and not what was worked out about it so far.
_CLASS_OR_INTERFACE, _REFERENCE, _ANONYMOUS, _MEANINGFUL = 0b11, 1 << 2, 1 << 4, (1 << 18) - 1
# SymbolFlags
_CALLABLE, _GETTER, _LITERAL_SHAPE = 1 << 4 | 1 << 13, 1 << 15, 1 << 11 | 1 << 12


class _Doubt(Exception):
    pass


class ReturnType:
    def __init__(self, snapshot: Snapshot, path: str, text: str, function: FunctionPlace) -> None:
        self._snapshot, self._path, self._text, self._function = snapshot, path, text, function
        self._types_left = _MOST_TYPES
        self._node_number = 0
        self._description: object = None
        # The types that it names, with their paths in lower case.
        self.named: set[NamedType] = set()

    async def equals(self, other: "ReturnType") -> bool:
        """Each snapshot has its own checker, so the two work side by side."""
        async with plain_task_group() as tasks:
            tasks.start_soon(other._try_to_describe)
            await self._try_to_describe()
        return self._description is not None and self._description == other._description

    async def _try_to_describe(self) -> None:
        with suppress(_Doubt):
            self._description = await self._describe()

    async def _describe(self) -> object:
        ask = self._snapshot.ask
        if self._function.anchor is None:
            raise _Doubt
        position = utf16_length(self._text[: self._function.anchor])
        symbol = await ask("getSymbolAtPosition", file=self._path, position=position)
        if not symbol or not symbol["flags"] & (_CALLABLE | _GETTER) or not symbol.get("declarations"):
            raise _Doubt
        self._node_number = int(symbol["declarations"][0].partition(".")[0])
        whole = await ask("getTypeOfSymbol", symbol=self._snapshot.reference(symbol))
        results = []
        if symbol["flags"] & _GETTER:
            results.append(whole)
        else:
            for signature in await ask("getSignaturesOfType", type=whole["id"], kind=0):
                results += await self._results(signature)
        if not results:
            raise _Doubt
        printed = [
            await ask("typeToString", type=each["id"], flags=_PRINTED_IN_FULL) for each in [whole, *results]
        ]
        return printed, await self._types(results)

    async def _results(self, signature: Any) -> list[Any]:
        """Returns a signature's return type, and the type to which it narrows a parameter."""
        number = signature["id"]
        returned = await self._snapshot.ask("getReturnTypeOfSignature", signature=number, objectId=number)
        predicate = await self._snapshot.ask("getTypePredicateOfSignature", signature=number)
        return [returned, predicate["type"]] if predicate and predicate.get("type") else [returned]

    async def _types(self, types: list[Any] | None) -> list[object]:
        return [await self._type(each) for each in types or ()]

    async def _type(self, found: Any) -> object:
        self._types_left -= 1
        if self._types_left < 0:
            raise _Doubt
        flags = found["flags"], found.get("objectFlags", 0) & _MEANINGFUL
        return flags, found.get("freshType") == found["id"], await self._parts(found)

    async def _parts(self, found: Any) -> object:
        ask, number, flags = self._snapshot.ask, found["id"], found["flags"]
        if found.get("aliasSymbol"):
            arguments = None
            if found.get("aliasTypeArguments"):
                arguments = await ask("getAliasTypeArgumentsOfType", objectId=number)
            alias = await ask("getAliasSymbolOfType", objectId=number)
            return self._name(alias), await self._types(arguments)
        if flags & (_UNION | _INTERSECTION):
            return await self._types(await ask("getTypesOfType", objectId=number))
        if "intrinsicName" in found or (flags & _LITERAL and not flags & _ENUM):
            return found.get("intrinsicName"), found.get("value")
        symbol = await ask("getSymbolOfType", objectId=number) if found.get("symbol") else None
        kind = found.get("objectFlags", 0) if flags & _OBJECT else 0
        if kind & _REFERENCE:  # one with no symbol is a tuple, whose print says the rest
            arguments = await ask("getTypeArguments", type=number)
            return symbol and self._name(symbol), await self._types(arguments)
        if symbol and flags & _TYPE_PARAMETER and not found.get("isThisType"):
            return [self._place(node, self._node_number) for node in symbol["declarations"]]
        if symbol and kind & _ANONYMOUS and symbol["flags"] & (_CALLABLE | _LITERAL_SHAPE):
            return await self._members(number)
        if symbol and (flags & (_ENUM | _TYPE_PARAMETER) or kind & _CLASS_OR_INTERFACE):
            return self._name(symbol), found.get("value")
        raise _Doubt

    async def _members(self, number: int) -> object:
        ask = self._snapshot.ask
        is_indexed = await ask("getIndexInfosOfType", type=number)
        if is_indexed or await ask("getSignaturesOfType", type=number, kind=1):
            raise _Doubt
        described = [await self._symbols(await ask("getPropertiesOfType", type=number))]
        for signature in await ask("getSignaturesOfType", type=number, kind=0) or ():
            is_special = signature.get("typeParameters") or signature.get("thisParameter")
            # A callback that returns a function is inferred in two rounds, and we see only the second.
            if is_special or self._function.takes_context:
                raise _Doubt
            parameters = await ask("getParametersOfSignature", objectId=signature["id"])
            results = await self._types(await self._results(signature))
            described += [signature.get("flags"), await self._symbols(parameters), results]
        return described

    async def _symbols(self, symbols: list[Any] | None) -> object:
        if not symbols:
            return None
        if any(each["name"].startswith("__@") for each in symbols):  # keyed by a unique symbol
            raise _Doubt
        types = await self._snapshot.ask(
            "getTypesOfSymbols", symbols=[*map(self._snapshot.reference, symbols)]
        )
        traits = [(each["name"], each["flags"], each.get("checkFlags")) for each in symbols]
        return traits, await self._types(types)

    def _name(self, symbol: Any) -> object:
        """Returns a key that both versions of the file share only for the same declaration."""
        name, nodes = symbol["name"], symbol.get("declarations") or []
        elsewhere = [self._place(node, 0) for node in nodes if _path_of(node) != self._path.lower()]
        self.named.update((_path_of(node), name) for node in nodes)
        if len(elsewhere) < len(nodes) or not nodes:
            places = type_declarations(name, self._text)
            if len(places) != 1 or self._function.start <= places[0] < self._function.end:
                raise _Doubt
        return name, elsewhere

    def _place(self, node: str, origin: int) -> tuple[str, int]:
        path = _path_of(node)
        return path, int(node.partition(".")[0]) - (origin if path == self._path.lower() else 0)


def _path_of(node: str) -> str:
    """A node is named by its number, its kind and its path, which is in lower case on some systems."""
    return node[node.index("./") + 1 :].lower()
