"""The steps of a lint or type script that are no checks. Their passing would vouch for nothing."""

import posixpath
import re

from lidar_engine.core.notices import Cause
from lidar_engine.core.shell import pieces_of
from lidar_engine.planning.scripts.launchers import by_name, step_name
from lidar_engine.planning.scripts.steps import Step

FORMATTERS = (
    "prettier pretty-quick prettierd oxfmt dprint black isort yapf autopep8 gofmt goimports gofumpt rustfmt "
    "clang-format shfmt sort-package-json prettier-standard prettier-eslint"
)
_FORMATTING_NAME = re.compile(r"(?:format|fmt|prettier)\b")
# The programs, subcommands and script names that get a tree ready for a check.
_PREPARING_PROGRAMS = (
    "rm rmdir rimraf premove del del-cli shx mkdir mkdirp cp cpy copyfiles mv ln touch chmod "
    "lint-staged nano-staged pre-commit lefthook husky patch-package "
    "tsup tsdown unbuild rollup webpack esbuild swc babel graphql-codegen openapi-typescript"
)
_PREPARING_VERB = re.compile(
    "generate|gen|codegen|typegen|types|sync|build|clean|prepare|install|init|migrate"
)
_PREPARING_NAME = re.compile(r"(?:pre|post)?(?:build|generate|gen|codegen|typegen|clean)\b")


def programs_of(step: Step) -> list[str]:
    """Where a line is run whole, or hands its files to `xargs`, any word in it may be a program."""
    stages = [by_name(stage) for stage in (step.words, *step.filters)]
    is_opaque = any(stage[0] in ("sh", "bash", "xargs", "find") for stage in stages)
    words = pieces_of([word for stage in stages for word in stage]) if is_opaque else [s[0] for s in stages]
    return [posixpath.basename(word) for word in words]


def why_no_check(step: Step) -> Cause | None:
    words = by_name(step.words)
    verb = next((word for word in words[1:] if not word.startswith("-")), "")
    names = [*step.via, step_name(step.words)]
    if {*programs_of(step), names[-1]}.intersection(FORMATTERS.split()) or verb in ("format", "fmt"):
        return Cause.FORMATS
    if "--watch" in pieces_of(word for stage in (words, *step.filters) for word in stage):
        return Cause.NEVER_ENDS
    if any(map(_FORMATTING_NAME.match, names)):
        return Cause.FORMATS
    is_preparing = words[0] in _PREPARING_PROGRAMS.split() or _PREPARING_VERB.fullmatch(verb)
    if is_preparing or any(map(_PREPARING_NAME.match, names)):
        return Cause.PREPARES
    return Cause.IS_NO_CHECK if words[0] == "git" and not step.filters else None
