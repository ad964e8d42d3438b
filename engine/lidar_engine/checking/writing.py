"""Which flags make a program write. A tool's record lists its own further ones, in `Flags.dropped_*`."""

import re
from collections.abc import Iterable, Sequence

_ANY_VALUE = r"(?:=(?![Ff]alse$).*)?"
# They rewrite sources in whatever program has them, so not even the user's own command may.
_REWRITING_FLAG = re.compile(rf"--(?:fix|write){_ANY_VALUE}")
WRITING_FLAG = re.compile(
    r"--?(?:fix|autofix|auto-fix|write|apply|in-place|auto-?correct|update|output-file)(?:-[\w-]+)?"
    + _ANY_VALUE
)
_SHORT_WRITING_FLAGS = {
    "sed": "i",
    "perl": "i",
    "markdownlint": "fo",
    "remark": "o",
    "rubocop": "aAx",
    "jest": "u",
    "vitest": "u",
    "ast-grep": "U",
    "sg": "U",
}


def pieces_of(words: Iterable[str]) -> list[str]:
    """Any word may be a whole shell line."""
    unquoted = (re.sub(r"""(?<==)['"]""", "", word) for word in words)
    return [piece for word in unquoted for piece in re.split(r"""[\s;&|()<>'"`]+""", word) if piece]


def rewriting_flag(argv: Sequence[str]) -> str | None:
    return next(filter(_REWRITING_FLAG.fullmatch, pieces_of(argv)), None)


def writing_flag(programs: Iterable[str], words: Sequence[str]) -> str | None:
    """The first of `words` that is likely to make one of these programs write."""
    # Whichever of "write" and "watch" a program means by -w, we can't run it.
    letters = "".join(_SHORT_WRITING_FLAGS.get(program, "") for program in programs)
    bundle = re.compile(rf"-w|-[a-z]{{0,3}}[{letters}](?:[a-z]{{0,3}}|\..*)" if letters else "-w")
    return next(filter(WRITING_FLAG.fullmatch, words), None) or next(filter(bundle.fullmatch, words), None)
