"""Sifting a tool's command line. It may come from a model, so only listed flags get through."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.core import globs

# A record's glob of switches may be wide enough to take in one of these.
_WRITING_FLAG = re.compile(
    r"--?(?:fix|autofix|auto-fix|write|apply|in-place|auto-?correct|update|output-file)(?:-[\w-]+)?"
    r"(?:=(?![Ff]alse$).*)?"
)


@dataclass(frozen=True, slots=True)
class Arguments:
    # Each flag with its value; None for a switch.
    options: tuple[tuple[str, str | None], ...] = ()
    targets: tuple[str, ...] = ()
    verb: tuple[str, ...] = ()

    @property
    def flags(self) -> tuple[str, ...]:
        words: list[str] = []
        for flag, value in self.options:
            words += _words(flag, value)
        return tuple(words)

    @property
    def words(self) -> tuple[str, ...]:
        return self.verb + self.flags + self.targets

    def has(self, *names: str) -> bool:
        return any(flag in names for flag, _ in self.options)

    def values(self, *names: str) -> list[str]:
        return [value for flag, value in self.options if flag in names and value is not None]

    def last(self, *names: str) -> str:
        """Returns the last value that one of these flags was given, or an empty text."""
        return "".join(self.values(*names)[-1:])

    def without(self, *names: str) -> "Arguments":
        return replace(self, options=tuple(option for option in self.options if option[0] not in names))


@dataclass(frozen=True, slots=True)
class Flags:
    """What a tool may be told. Each list holds flags, or globs of them, with spaces between."""

    switches: str = ""
    valued: str = ""
    # What writes, watches, installs, runs another program or only shapes the output. These win.
    dropped_switches: str = ""
    dropped_valued: str = ""
    # Where it has subcommands: each that checks -> the words that we run for it. Detection takes the first.
    verbs: Mapping[str, str] = field(default_factory=dict)
    # A pattern and its replacement, which bring each word to the form that the lists have.
    respell: tuple[str, str] = ("", "")

    def usual(self, *targets: str) -> Arguments:
        """Returns the arguments that detection uses: the first verb, and these targets."""
        return Arguments((), targets, tuple(next(iter(self.verbs.values()), "").split()))

    def sift(self, words: Sequence[str]) -> Arguments | None:
        """Returns the arguments that get through, or None if we can't tell that they only check.

        That is so where a flag is unknown or lacks its value.
        """
        options: list[tuple[str, str | None]] = []
        targets: list[str] = []
        rest = (re.sub(*self.respell, word) for word in words)
        for word in rest:
            if word.startswith("@"):  # a file of further arguments, which we have not sifted
                return None
            if not word.startswith("-"):
                targets.append(word)
                continue
            flag, equals, value = word.partition("=")
            if word == "--" or _among(flag, self.dropped_switches):
                continue
            if _among(flag, self.dropped_valued) or _among(flag, self.valued):
                if not equals:
                    value = next(rest, "-")
                if value.startswith("@") or (value.startswith("-") and not equals):
                    return None
                if not _among(flag, self.dropped_valued):
                    options.append((flag, value))
            elif _among(flag, self.switches) and not _WRITING_FLAG.fullmatch(word):
                options.append((flag, value if equals else None))
            else:
                return None
        return self._with_verb(Arguments(tuple(options), tuple(targets)))

    def _with_verb(self, arguments: Arguments) -> Arguments | None:
        """Takes the first target for the subcommand. Gives None for a subcommand that does not check."""
        if not self.verbs:
            return arguments
        given, *targets = arguments.targets or [""]
        if given not in self.verbs:
            return None
        return replace(arguments, targets=tuple(targets), verb=tuple(self.verbs[given].split()))


def _among(flag: str, patterns: str) -> bool:
    return bool(globs.matcher(tuple(patterns.split()))(flag))


def _words(flag: str, value: str | None) -> Iterator[str]:
    if value is None:
        yield flag
    elif len(flag) == 2 and not value.startswith("-"):
        yield from (flag, value)
    else:
        yield f"{flag}={value}"
