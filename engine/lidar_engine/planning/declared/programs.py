"""Telling the programs that check from those that install, test, build or pass text along."""

import posixpath
import re
from collections.abc import Sequence

from lidar_engine.core import shell
from lidar_engine.planning.declared.lines import UNKNOWN, names_a_check, names_other_work
from lidar_engine.planning.formatting import formats
from lidar_engine.planning.scripts.launchers import by_name, leading_flags, step_name
from lidar_engine.tools import registry

# Checks that have no record. They are named wherever they stand.
_CHECKERS = re.compile(
    r"[\w-]*lint(?:-cli2?|er)?|lint-imports|codespell|cspell|typos|misspell|bandit|semgrep|zizmor|vulture|deptry"
    r"|pycodestyle|pydocstyle|pyflakes|pytype|pyre|zuban|stubtest|slotscheck|doc8|vale|knip|attw|tsd|xo|standard"
    r"|flow|tsgo|revive|errcheck|gosec|govulncheck|cppcheck|clang-tidy|checkstyle|detekt|rubocop|phpstan"
    r"|javac|run-clang-tidy|cargo-(?:audit|deny|machete|shear|udeps)"
)
_NO_CHECKS = re.compile(
    # The shell's own, and what moves files and text.
    r"\.|source|eval|trap|shift|read|return|local|unset|shopt|command|type|which|hash|break|continue|kill"
    r"|cat|ls|cp|mv|rm|mkdir|mktemp|touch|chmod|ln|tee|sort|uniq|head|tail|wc|cut|tr|sed|awk|jq|find|xargs|diff"
    r"|tar|unzip|date|uname|dirname|basename|git|gh|sudo|curl|wget|tput"
    # Installers and builds.
    r"|pip[\d.]*|pipx|uv|poetry|pdm|pipenv|conda|mamba|venv|virtualenv|npm|pnpm|yarn|bun|corepack|apt(?:-get)?"
    r"|brew|rustup|build|cmake|meson|ninja|configure|svelte-kit"
    # Tests, and the runners whose own files are read.
    r"|py\.?test|unittest|coverage|jest|vitest|mocha|ava|playwright|cypress|ctest|tox|pre-commit|prek"
)
_NO_CHECK_VERBS = re.compile(
    r"test|nextest|bench|build|run|mod|get|env|list|tool|doc|package|verify|version|prepare|sync|typegen"
)
_XARGS_VALUED = ("-n", "-P", "-I", "-L", "-d")


def plainly(words: Sequence[str]) -> list[str]:
    """`$(GOBIN)/staticcheck`, `go run …/staticcheck@latest` and `xargs staticcheck`, as if called by name."""
    if not words:
        return []
    program, *rest = words
    name = posixpath.basename(program).removeprefix(UNKNOWN)
    if name == "xargs" or (name == "find" and "-exec" in rest):
        rest = leading_flags(rest, _XARGS_VALUED)[1] if name == "xargs" else rest[rest.index("-exec") + 1 :]
        return plainly([*rest, shell.Word.spelled(UNKNOWN)]) if rest else []
    if name == "go" and rest[:1] in (["run"], ["tool"]) and (started := leading_flags(rest[1:], ())[1]):
        named = [posixpath.basename(started[0].partition("@")[0]), *started[1:]]
        return named if is_recognised(named) else list(words)
    if [name, *rest[:1]] == ["hatch", "run"] and is_recognised(rest[1:]):
        return rest[1:]
    if not name and rest[:1] == ["-m"]:
        name = "python"
    elif program == UNKNOWN:  # such as a launcher that a condition chooses
        return plainly(rest) if is_recognised(rest) else []
    is_installed = re.search(r"(?:^|/)\.?(?:bin|tools?)/[^/]+$|\$", program)
    is_named = re.fullmatch(r"python[\d.]*|uv|poetry", name) or (is_installed and is_recognised([name]))
    return by_name([name if is_named else program, *rest])


def is_checker(name: str) -> bool:
    """Whether a check that has no record goes by this name."""
    return bool(_CHECKERS.fullmatch(name))


def is_recognised(words: Sequence[str]) -> bool:
    """Whether it is a check or a formatter wherever it stands."""
    return bool(words) and bool(words[0] in registry.BY_PROGRAM or formats(words) or is_checker(words[0]))


def is_check(words: Sequence[str], among_checks: bool) -> bool:
    """For a command that no record runs."""
    verb = next((word for word in words[1:] if not word.startswith(("-", "+"))), "")
    if {"--version", "-version", "--help", "--init"}.intersection(words) or words[0].startswith("-"):
        return False
    if is_checker(words[0]):
        return verb != "version"
    if words[0] == "cargo" and is_checker(f"cargo-{verb}"):
        return True
    name = step_name(words)
    if _NO_CHECKS.fullmatch(words[0]) or names_other_work(name) or re.search(r"(?:\b|_)tests?\b", name):
        return False
    if {"--check", "-check"}.intersection(words):
        return True
    if names_a_check(" ".join(word for word in (name, *words[1:3]) if re.fullmatch(r"\w[\w:-]*", word))):
        return not (words[0] in registry.BY_PROGRAM and _NO_CHECK_VERBS.fullmatch(verb))
    is_other_work = _NO_CHECK_VERBS.fullmatch(verb) or (verb.isalpha() and names_other_work(verb))
    return among_checks and not is_other_work
