"""Tells the commands that judge the code from those that install, test or deploy. None is interpreted."""

import posixpath
import re
from collections.abc import Container, Iterable, Sequence
from enum import Enum, auto

from lidar_engine.core import shell
from lidar_engine.planning.ci import names
from lidar_engine.planning.ci.formatters import formats
from lidar_engine.planning.scripts.launchers import operands, real_call, step_name
from lidar_engine.tools import registry


class Purpose(Enum):
    """What a command is for. Of those that its programs have, the first here is that of the whole."""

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


def foremost(purposes: Container[Purpose]) -> Purpose | None:
    """Returns the purpose of a whole whose parts have these."""
    for purpose in Purpose:
        if purpose in purposes:
            return purpose
    return None


def purpose_of(programs: Iterable[Sequence[str]], labels: Sequence[str]) -> Purpose:
    """Returns the purpose of a command that starts these programs.

    `labels` are what the project calls the command, innermost first.
    """
    purposes = set()
    has_condition = False
    for words in programs:
        if not words or not _PROGRAM.match(words[0]):
            continue
        call = real_call(words)
        if call[0] in _CONDITIONS and not _by_words(call):
            has_condition = True
        else:
            purposes.add(_purpose_of_program(call, labels))
    if has_condition and purposes <= {Purpose.IDLES}:
        return _by_labels(labels) or Purpose.BUILDS
    return foremost(purposes) or Purpose.IDLES


def stated_by(programs: Sequence[Sequence[str]]) -> Purpose | None:
    """Returns what the words of a command's first program say of it, whatever it is called."""
    return _by_words(programs[0]) if programs else None


def installs(words: Sequence[str]) -> bool:
    return _by_words(real_call(words)) is Purpose.INSTALLS


def generates(words: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether a command makes source code, without which a checker's findings may be wrong."""
    return any(map(names.names_a_generator, [_own_name(real_call(words)), *labels[:1]]))


def looks_at_changes(text: str) -> bool:
    """Whether a text asks git what has changed, as a step does that fails if an earlier one wrote."""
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
    """Returns the purpose that a program's own words show, if they show one."""
    program = posixpath.basename(words[0])
    plain = " ".join([program.removesuffix(".py"), *operands(words)])
    asks_for_version = words[1:] == ["-v"] and program in ("node", "npm", "pnpm", "mvn")
    if asks_for_version or _ONLY_PRINTS.intersection(words):
        return Purpose.IDLES
    if program == "sed" and any(word.startswith("-i") for word in words):
        return Purpose.ARRANGES
    if program == "node" and "--test" in words:
        return Purpose.TESTS
    if re.fullmatch(r"python[\d.]*", program) and "manage.py test" in plain:
        return Purpose.TESTS
    for purpose, pattern in _PATTERNS.items():
        if not pattern.match(plain):
            continue
        if purpose is Purpose.DEPLOYS and "--dry-run" in words:
            return Purpose.BUILDS
        return purpose
    if _is_check(program, words, plain):
        return Purpose.CHECKS
    return None


def _is_check(program: str, words: Sequence[str], plain: str) -> bool:
    has_checking_flag = not _CHECKING_FLAGS.isdisjoint(words)
    tool = registry.BY_PROGRAM.get(program)
    if tool is None:
        if names.is_checker(program) or formats(words) or has_checking_flag:
            return True
        return looks_at_changes(shell.join([words]))
    if tool.name == "typescript":
        return has_checking_flag
    if tool.name in ("maven", "gradle") or formats(words) or _COMPILES_ONLY.match(plain):
        return True
    return not tool.flags.verbs or bool(tool.flags.verbs.keys() & {*words, ""})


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
    """Returns the name of the program or script, with its subcommand or target."""
    name = step_name(words)
    rest = [word for word in operands(words) if word != "run"]
    verbs = [word for word in rest[:2] if re.fullmatch(r"\w[\w:-]*", word)]
    parts = [name, *verbs[:1]]
    is_script = name != posixpath.splitext(posixpath.basename(words[0]))[0]
    path = rest[0] if is_script and rest else words[0]
    if names.names_tests(posixpath.dirname(path)):
        parts.append("test")
    return " ".join(parts)
