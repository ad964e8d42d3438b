"""Messages without the parts that change while the error stays the same."""

import re
from collections.abc import Collection

from lidar_engine.matching.measures import without_measures

_POSITION = re.compile(
    r"\b(?:lines?|col(?:umn)?|row|offset|position)[ :=]+\d+(?:(?:[-:,]|, | and | to )\d+)*"
    r"|(?<=\.)([A-Za-z]\w{0,9})(?::\d+(?::\d+)?(?:(?:: |-)\d+:\d+)?|:?[(\[]\d+, ?\d+[)\]])"
    r"|(?<=\bat )\(?\d+:\d+\)?|\(\d+:\d+\)",
    re.IGNORECASE,
)
_GUESS = re.compile(r"""[;,]? (?:\(?[Dd]id you mean|maybe ")[^?\n]{0,200}\?\)?""")
# TypeScript has a second code for the same error with a guess, and guesses for only ten names in a run.
_CODES_WITH_A_GUESS = {"TS2552": "TS2304", "TS2551": "TS2339", "TS2833": "TS2503"}
_PROPERTIES = re.compile(r"(?<=': )[\w$]+(?:, [\w$]+)+")
_NAME = re.compile(r"[\w@~$+./:\\-]+")
_FILE = re.compile(
    r".\.(?:[cm]?[jt]sx?|pyi?|go|rs|java|kts?|vue|svelte|json|toml|ya?ml|xml|txt|md|css|[ch](?:pp)?|sh)$"
)
_QUALIFIER = re.compile(r"\.*(?:[A-Za-z_][\w$]*(?:\.|::))+(?=[A-Za-z_])")
_LAYOUT = re.compile(r"[\s'\"`]+")
_WORD = re.compile(r"\w+")
_FOLDERS = re.compile(r"(?<![\w@~.-])(?:[\w@~.-]*/)+")


def usual_code(code: str) -> str:
    return _CODES_WITH_A_GUESS.get(code, code)


def steady(message: str) -> str:
    """Without positions, measures and guesses at what was meant, which come and go with other code."""
    return without_measures(_GUESS.sub("", _POSITION.sub(r"\1", message)))


def gist(message: str) -> str:
    """Without positions, paths, the modules that qualify names, layout and the order of unions.

    So much is dropped that this identifies an error only together with its unchanged source text.
    """
    message = _NAME.sub(_placeless, steady(message))
    if "the following properties" in message:
        message = _PROPERTIES.sub(lambda names: ",".join(sorted(names[0].split(", "))), message)
    if " | " in message:
        # TypeScript lists the members of a union in the order in which it first met them.
        parts = (" ".join(sorted(re.findall(r"\w+|\S", p))) if " | " in p else p for p in message.split("'"))
        message = "'".join(parts)
    return _LAYOUT.sub("", message)


def says_the_same(old: str, new: str, renamed_words: Collection[tuple[str, str]], *, moved: bool) -> bool:
    """For an error whose source was edited: a path may differ only as far as files were really renamed.

    Otherwise one wrong import would pass for another. `moved` is whether the error's own file was renamed,
    which changes every relative path in it.
    """
    old, new = steady(old), steady(new)
    if _LAYOUT.sub("", old) == _LAYOUT.sub("", new):
        return True
    if moved:
        old, new = _FOLDERS.sub("", old), _FOLDERS.sub("", new)
    before, after = _WORD.findall(old), _WORD.findall(new)
    if before == after:
        return moved
    return len(before) == len(after) and all(
        pair[0] == pair[1] or pair in renamed_words for pair in zip(before, after, strict=True)
    )


def _placeless(found: re.Match[str]) -> str:
    name = found[0].rstrip(".:")
    if ("/" in name and _WORD.search(name)) or _FILE.search(name):
        return "/"
    qualifier = _QUALIFIER.match(name)
    return found[0][qualifier.end() :] if qualifier else found[0]
