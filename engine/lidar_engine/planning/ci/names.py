"""What the name of a step, a script, a target or a program says of its purpose."""

import re

DEPLOYS = "its job deploys or publishes"
USES_A_SECRET = "its job uses a secret"
ON_WINDOWS = "its job runs only on Windows"

# Commands that differ only by this do the same work for several versions of a language.
LANGUAGE_VERSION = re.compile(r"(?:version|source|target|release)[= ]\d[\d.]*")

# Checks that have no record of their own.
_CHECKER = re.compile(
    r"[\w-]*lint(?:-cli2?|er)?|lint-(?:imports|staged)|codespell|cspell|typos|misspell|bandit|semgrep|zizmor"
    r"|vulture|deptry|pycodestyle|pydocstyle|pyflakes|pytype|pyre|zuban|stubtest|slotscheck|doc8|vale|knip"
    r"|attw|tsd|tstyche|xo|standard|flow|tsgo|revive|errcheck|gosec|govulncheck|cppcheck|clang-tidy"
    r"|checkstyle|detekt|rubocop|phpstan|run-clang-tidy|pre-commit|prek"
)
_CHECK = re.compile(
    r"\b\w*lint(?:s|ers?|ing)?|\b(?!health)\w*check(?:s|ers?|ing)?|typ(?:es?|ing|ings)"
    r"|(?:code)?style|vet|mypy|pyright|flake8?|flakes|pep8|ruff|clippy|tsc|spelling|precommit|unused"
)
_NOT_CHECKING = re.compile(
    r"fix|autofix|write|watch|dev|staged|changed|update[sd]?|upgrade|outdated|clean|help|report|baseline|inspect"
    r"|install\w*|setup|out|checkout"
)
_SETUP = re.compile(r"install\w*|setup|bootstrap|deps|dependencies|requirements|v?env|download|init")
_TESTS = re.compile(r"\b(?!latest|attest)\w*tests?|testing|e2e|coverage|cover|cov|specs?|bench\w*|fuzz\w*")
_TYPES = re.compile(r"typescript|ts|dts|tsd")
_GENERATES = re.compile(r"generate|gen|codegen|typegen|sync|prepare")
_BUILDS = re.compile(r"(?:pre|post)?(?:build|compile|bundle)")
_DEPLOYMENT = re.compile(r"deploy\w*|publish\w*|releases?|ship|pages")
_FORMATTING = {"format", "formatting", "fmt", "prettier", "black"}


def is_checker(program: str) -> bool:
    return bool(_CHECKER.fullmatch(program))


def names_a_check(name: str) -> bool:
    """`lint`, `check-types` and "Run linting checks" do; `lint:fix` and "Install linters" don't."""
    is_type_test = _has(_TESTS, name) and _has(_TYPES, name)
    says_so = _has(_CHECK, name) or is_type_test or any(map(is_checker, _words(name)))
    return says_so and not names_other_work(name)


def names_other_work(name: str) -> bool:
    return _has(_NOT_CHECKING, name) or names_a_build(name) or names_a_deployment(name)


def names_tests(name: str) -> bool:
    return _has(_TESTS, name) and not names_a_check(name) and not names_a_build(name)


def names_setup(name: str) -> bool:
    return _has(_SETUP, name) and not names_a_check(name)


def names_a_generator(name: str) -> bool:
    return _has(_GENERATES, name)


def names_a_build(name: str) -> bool:
    return _has(_BUILDS, name) or names_a_generator(name)


def names_a_deployment(name: str) -> bool:
    return _has(_DEPLOYMENT, name)


def names_formatting(name: str) -> bool:
    return not _FORMATTING.isdisjoint(_words(name))


def _has(pattern: re.Pattern[str], name: str) -> bool:
    return any(map(pattern.fullmatch, _words(name)))


def _words(name: str) -> list[str]:
    humps = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name.replace("TypeScript", "typescript"))
    return re.findall(r"[a-z\d]+", humps.lower().replace("pre-commit", "precommit"))
