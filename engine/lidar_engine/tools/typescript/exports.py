"""A quick guess, from the text alone, at which of a module's exports an edit has reshaped."""

import re
import zlib
from dataclasses import dataclass
from typing import Self

# A statement runs on through indented lines and those that close a bracket.
_EXPORT = re.compile(
    r"^export (?:(?:default|declare|abstract|async|const(?= enum)) )*"
    r"(function|const|let|var|class|interface|type|enum|namespace)[ *]+([\w$]+).*(?:[\r\n]+[ \t)\]}>].*)*",
    re.MULTILINE,
)
# With a lookahead, so that a generated line of megabytes is read only twice.
_BODY_START = re.compile(r"^(?=.*(?:\)|=>))\S.*\{\r?$", re.MULTILINE)
_INDENT = re.compile(r"\n([ \t]+)\S")
_SPECIFIER = re.compile(r"""(?:from |import[ (])["']([^"'\n]+)""")


@dataclass(frozen=True, slots=True)
class Exports:
    size: int
    imports: int  # a hash of the modules that it names
    _heads: str  # "name:hash" words; one string, since every file of the program has one

    @classmethod
    def of(cls, text: str) -> Self:
        heads = (f"{found[2]}:{_hash(_head(found[1], found[0]))}" for found in _EXPORT.finditer(text))
        return cls(len(text), _hash(" ".join(sorted(set(_SPECIFIER.findall(text))))), " ".join(heads))

    def reshaped_in(self, later: "Exports") -> set[str]:
        """The names that are gone, or whose declaration differs outside its function bodies."""
        return {head.partition(":")[0] for head in set(self._heads.split()) - set(later._heads.split())}


def _head(keyword: str, statement: str) -> str:
    if keyword == "class" and (indent := _INDENT.search(statement)):
        return re.sub(rf"\n{indent[1]}[ \t].*", "", statement)
    if keyword in ("function", "const") and (body := _BODY_START.search(statement)):
        return statement[: body.end()]
    return statement


def _hash(text: str) -> int:
    return zlib.crc32("".join(text.split()).encode(errors="replace"))
