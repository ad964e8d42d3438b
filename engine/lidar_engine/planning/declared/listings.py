"""Shell that only lists all of a folder's files of one kind. A tool does the same when given the folder."""

import re

_GLOB = r"""["']?(?:\*\*/)?\\?\*\.\w+["']?"""
_LISTING = (
    rf"(?:git ls-files(?: -z)?(?: --)?(?: {_GLOB})+"
    rf"|find (?P<folder>[\w./][\w./-]*)(?: -type f)? -i?name {_GLOB}(?: -type f)?(?: -print0?)?)"
)
_COMMAND = r"(?P<command>[\w./][^|;&<>(){}#\n]*?)"
_XARGS = r"xargs(?: -[0rt]+| --null| --no-run-if-empty| -[nP] ?\d+)*"
_USES = (
    rf"\$\({_LISTING}\)",
    rf"\b{_LISTING} *\| *{_XARGS} {_COMMAND} *(?=[|;&>)\n]|$)",
    rf"""\b{_LISTING} -exec {_COMMAND} ["']?\{{\}}["']? (?:\+|\\;)""",
)


def as_folders(script: str) -> str:
    """`pylint $(git ls-files '*.py')` becomes `pylint .`, and so do the forms with xargs and -exec."""
    for use in _USES:
        script = re.sub(use, _with_folder, script)
    return script


def _with_folder(found: re.Match[str]) -> str:
    return " ".join(filter(None, (found.groupdict().get("command"), found["folder"] or ".")))
