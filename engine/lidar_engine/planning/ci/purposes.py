"""Tells the commands that judge the code from those that install, test or deploy. None is interpreted."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from lidar_engine.core import shell
from lidar_engine.planning.ci import names
from lidar_engine.planning.ci.formatters import formats
from lidar_engine.planning.scripts.launchers import by_name, past_launchers, step_name
from lidar_engine.tools import registry


class Purpose(Enum):
    """The first that any program of a command has is the purpose of the whole."""

    DEPLOYS = auto()
    CHECKS = auto()
    INSTALLS = auto()
    TESTS = auto()
    # It may write what later steps read, and CI fails if it does.
    BUILDS = auto()
    # It only gets files ready for later steps.
    ARRANGES = auto()
    # It only prints, waits or serves, or asks us.
    IDLES = auto()


# Each is matched with a command's words that are no flags, joined by spaces.
_PURPOSES = {
    Purpose.DEPLOYS: r"""
        (npm|pnpm|yarn(\ npm)?|bun|cargo|poetry|uv|pdm|hatch|flit|lerna|changeset|jsr|deno)\ publish
        |(vercel|netlify|firebase|wrangler|flyctl|serverless|mike)\ deploy|mkdocs\ gh-deploy
        |(mvn|mvnw|gradle|gradlew)\ .*(deploy|publish).*
        |twine\ upload|(git|docker)\ push|gh\ release|semantic-release|pkg-pr-new
        |kubectl|terraform\ apply|helm\ (upgrade|install)|ssh|scp""",
    Purpose.INSTALLS: r"""
        (pip[\d.]*|pipx|uv\ (pip|tool|python)|poetry|pdm|pipenv|conda|mamba|micromamba|bundle|gem|composer
            |cargo|go|brew|pre-commit|playwright|cypress|mise|asdf|nvm|deno)
            \ (install[\w-]*|binstall|uninstall|add|sync|get|download|fetch|update|config|self|env)
        |(npm|pnpm|yarn|bun)\ (ci|i|install[\w-]*|clean-install|add|link|rebuild|update|config|set|store)
        |yarn$|uv\ (sync|venv|add|cache)|go\ mod\ download|hatch\ env|venv|virtualenv|ensurepip
        |corepack|rustup|husky|sudo|apt|apt-get|apk|dnf|yum|snap
        |curl|wget|gh|aws|gcloud|docker(-|\ )(compose|login|pull)|service
        |git\ (fetch|clone|pull|submodule|lfs|config|checkout|switch|remote|branch|commit|tag)""",
    Purpose.TESTS: r"""
        py\.?test|unittest|coverage|jest|vitest|mocha|ava|tap|tape|uvu|borp|jasmine|karma|c8|nyc
        |playwright|cypress|ctest|gotestsum|ginkgo|codecov|coveralls|goveralls|trial|behave|rspec|phpunit
        |(go|cargo|bun|deno|hatch|ng|django-admin|manage)\ test|go\ tool\ cover
        |(mvn|mvnw|gradle|gradlew)\ (surefire-report|jacoco|coveralls|sonar)\S*
        |cargo\ (nextest|bench|miri|llvm-cov|tarpaulin|fuzz|mutants|insta|careful|hack\ test)""",
    Purpose.ARRANGES: r"mkdir|mkdirp|rm|rmdir|rimraf|premove|del|del-cli|shx|chmod|ln|touch|git\ (add|clean)",
    Purpose.IDLES: r"""
        echo|printf|true|:|ls|tree|cat|head|tail|tee|env|printenv|pwd|date|uname|whoami|id|df|du|free|nproc
        |lscpu|which|type|command|sleep|wait|clear|set|cd|export|source|\.|exit|git\ (log|show|rev-parse)
        |lidar-harness
        |(go|cargo|rustc|docker|poetry|uv|pip[\d.]*|npm|pnpm|yarn|tox|golangci-lint)
            \ (version|env|list|ls|freeze|show|tree|info)""",
}
_PATTERNS = {purpose: re.compile(rf"(?:{text})(?:\ |$)", re.VERBOSE) for purpose, text in _PURPOSES.items()}
_PROGRAM = re.compile(r"[\w./$~\[:]")
_ONLY_PRINTS = {"--version", "-version", "-V", "-VV", "-vV", "-Vv", "--help", "--watch"}
_CHECKING_FLAGS = {"--check", "-check", "--check-only", "--exit-code", "--noEmit"}
# These judge only where they stand alone. Beside another program they pass text along, or guard it.
_CONDITIONS = (
    "test",
    "[",
    "[[",
    "false",
    "grep",
    "rg",
    "diff",
    "cmp",
    "find",
    "xargs",
    "sed",
    "awk",
    "sort",
    "wc",
)
_COMPILES_ONLY = re.compile(r"cargo (?:\+\S+ )?(?:build|check|hack|doc|rustc|msrv)|go (?:build|vet)")


def purpose_of(programs: Iterable[Sequence[str]], labels: Sequence[str]) -> Purpose:
    """Of a command that starts these programs. `labels` are what the project calls it, innermost first."""
    every = [by_name(past_launchers(words)) for words in programs if words and _PROGRAM.match(words[0])]
    telling = [words for words in every if words[0] not in _CONDITIONS or _by_words(words)]
    purposes = {_purpose_of_program(words, labels) for words in telling}
    if len(telling) < len(every) and purposes <= {Purpose.IDLES}:
        return _by_labels(labels) or Purpose.BUILDS
    return next((purpose for purpose in Purpose if purpose in purposes), Purpose.IDLES)


def stated_by(programs: Sequence[Sequence[str]]) -> Purpose | None:
    """What the words of a command's first program say of it, whatever it is called."""
    return _by_words(programs[0]) if programs else None


def installs(words: Sequence[str]) -> bool:
    return _by_words(by_name(past_launchers(words))) is Purpose.INSTALLS


def generates(words: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether it makes source code, without which a checker's findings may be wrong."""
    return any(map(names.names_a_generator, [_own_name(by_name(past_launchers(words))), *labels[:1]]))


def looks_at_changes(text: str) -> bool:
    """As a step does that fails if an earlier one has changed a file."""
    return bool(re.search(r"\bgit\b[^\n;&|]{0,80}\b(?:diff|status|ls-files)", text))


def _purpose_of_program(words: Sequence[str], labels: Sequence[str]) -> Purpose:
    if purpose := _by_words(words):
        return purpose
    if registry.family(posixpath.basename(words[0])) == "typescript":
        return Purpose.CHECKS if _by_labels(labels) is Purpose.CHECKS else Purpose.BUILDS  # it may emit
    own = _own_name(words)
    if names.names_a_build(own):
        return Purpose.BUILDS
    if names.names_a_check(own):
        return Purpose.CHECKS
    return _by_labels([own]) or _by_labels(labels) or Purpose.BUILDS


def _by_words(words: Sequence[str]) -> Purpose | None:
    program = posixpath.basename(words[0])
    plain = " ".join([program.removesuffix(".py"), *(w for w in words[1:] if not w.startswith(("-", "+")))])
    if _ONLY_PRINTS.intersection(words) or (
        words[1:] == ["-v"] and program in ("node", "npm", "pnpm", "mvn")
    ):
        return Purpose.IDLES
    if program == "sed" and any(word.startswith("-i") for word in words):
        return Purpose.ARRANGES
    if program == "node" and "--test" in words:
        return Purpose.TESTS
    if re.fullmatch(r"python[\d.]*", program) and "manage.py test" in plain:
        return Purpose.TESTS
    for purpose, pattern in _PATTERNS.items():
        if pattern.match(plain):
            return Purpose.BUILDS if purpose is Purpose.DEPLOYS and "--dry-run" in words else purpose
    if program in registry.BY_PROGRAM:
        return _purpose_of_known_tool(program, words, plain)
    is_check = names.is_checker(program) or formats(words) or _CHECKING_FLAGS.intersection(words)
    return Purpose.CHECKS if is_check or looks_at_changes(shell.join([words])) else None


def _purpose_of_known_tool(program: str, words: Sequence[str], plain: str) -> Purpose | None:
    tool = registry.BY_PROGRAM[program]
    if tool.name == "typescript":
        return Purpose.CHECKS if _CHECKING_FLAGS.intersection(words) else None
    if tool.name in ("maven", "gradle") or formats(words) or _COMPILES_ONLY.match(plain):
        return Purpose.CHECKS
    return Purpose.CHECKS if not tool.flags.verbs or tool.flags.verbs.keys() & {*words, ""} else None


def _by_labels(labels: Sequence[str]) -> Purpose | None:
    for label in labels:
        if names.names_a_check(label):
            return Purpose.CHECKS
        if names.names_a_build(label):
            return Purpose.BUILDS
        if names.names_tests(label):
            return Purpose.TESTS
        if names.names_setup(label):
            return Purpose.INSTALLS
        if names.names_a_deployment(label):
            return Purpose.DEPLOYS
    return None


def _own_name(words: Sequence[str]) -> str:
    """The program or script, with its subcommand or target."""
    name = step_name(words)
    rest = [word for word in words[1:] if not word.startswith(("-", "+")) and word != "run"]
    verbs = [word for word in rest[:2] if re.fullmatch(r"\w[\w:-]*", word)]
    is_script = name != posixpath.splitext(posixpath.basename(words[0]))[0]
    folder = posixpath.dirname(rest[0] if is_script and rest else words[0])
    return " ".join([name, *verbs[:1], "test" if names.names_tests(folder) else ""])
