"""How a tool is told to find less: by a comment or by a setting. Every pattern is a regular expression."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lidar_engine.core.model import Diagnostic
from lidar_engine.source.settings import Setting

Reach = Literal[
    "line",
    "line or file",
    "next line",
    "line or next item",
    "line or block",
    "next item",
    "next item or file",
    "rest",
    "file",
]
# on/off: true is strict / true is lax. level: error, warning or off. skips/selects: a list of rule codes.
# excludes/includes: a list of paths. mode: a word of `modes`. script: a command that checks. flag: javac's.
# count: how many errors of a rule are allowed.
SettingKind = Literal[
    "on", "off", "level", "skips", "selects", "excludes", "includes", "mode", "script", "flag", "count"
]

CODES = r"(?P<codes>[\w@/:,. \t-]*)"
BRACKETED = r"(?:\s*\[(?P<codes>[^\[\]]*)\])?"
SLASHES = r"^/[/*][/*\s]*"


class Directive(NamedTuple):
    """A suppression comment. Of those that match at one place, the first wins."""

    pattern: str  # in a comment, with any `.*` outside groups; its group `codes` names the rules
    how: str  # what an answer calls it
    reach: Reach
    # Whether these codes hide an error with another, where comparing the rules' names does not tell.
    hides: Callable[[Sequence[str], str], bool] | None = None


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Strictness:
    errors: str  # the errors that these settings bear on, as "path CODE"
    files: Mapping[str, str]  # a file's name -> how the keys in it start
    keys: Mapping[str, SettingKind]
    # A switch -> the errors that it finds, as "CODE message". One that is not here may hide any.
    decides: Mapping[str, str] = field(default_factory=dict)
    only_in: Mapping[str, str] = field(default_factory=dict)  # a switch -> the files that it is about
    modes: Mapping[str, int] = field(default_factory=dict)  # from 0, which is off; above 2 is not the default
    implied_by_strict: Collection[str] = ()
    on_by_default: tuple[str, ...] = ()  # how the names of such switches end
    blanket: str = ""  # the setting that can turn all checking off
    excludes_by_regex: bool = False
    # Whether a pattern names a file otherwise than as a glob.
    names_file: Callable[[str, str], bool] = lambda pattern, path: False
    # Whether an item in a list of rules names an error otherwise than by its code, or the start of that.
    names_error: Callable[[str, Diagnostic], bool] = lambda item, error: False
    # Brings a setting into the usual form. None if it only looks like one of `keys`.
    normalise: Callable[[Setting, SettingKind], Setting | None] = lambda setting, kind: setting
