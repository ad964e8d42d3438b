"""Which flags make a program write. A tool's record lists its own further ones, in `Flags.dropped_*`."""

import re
from collections.abc import Iterable, Sequence

# They rewrite sources in whatever program has them, so not even the user's own command may.
REWRITING_FLAGS = ("--fix", "--write")
WRITING_FLAG = re.compile(
    r"--?(?:fix|autofix|auto-fix|write|apply|in-place|auto-?correct|update|output-file)(?:-[\w-]+)?(?:=(?!false$).*)?"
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


def writing_flag(programs: Iterable[str], words: Sequence[str]) -> str | None:
    """The first of `words` that is likely to make one of these programs write."""
    # Whichever of "write" and "watch" a program means by -w, we can't run it.
    letters = "".join(_SHORT_WRITING_FLAGS.get(program, "") for program in programs)
    bundle = re.compile(rf"-w|-[a-z]{{0,3}}[{letters}](?:[a-z]{{0,3}}|\..*)" if letters else "-w")
    return next(filter(WRITING_FLAG.fullmatch, words), None) or next(filter(bundle.fullmatch, words), None)
