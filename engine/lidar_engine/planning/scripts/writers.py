"""Steps that would change the project, or never end. Checking runs none of them."""

import posixpath
import re

from lidar_engine.checking.writing import pieces_of, writing_flag
from lidar_engine.planning.scripts.launchers import by_name, step_name
from lidar_engine.planning.scripts.steps import Step

FORMATTERS = (
    "prettier pretty-quick prettierd oxfmt dprint black isort yapf autopep8 gofmt goimports gofumpt rustfmt "
    "clang-format shfmt sort-package-json prettier-standard prettier-eslint"
)
_WRITERS = (
    "rm rmdir rimraf premove del del-cli shx mkdir mkdirp cp cpy copyfiles mv ln touch chmod tee "
    "lint-staged nano-staged pre-commit lefthook husky patch-package "
    "tsup tsdown unbuild rollup webpack esbuild swc babel graphql-codegen openapi-typescript"
)
_WRITING_VERBS = "fix|write|generate|gen|codegen|typegen|types|sync|build|clean|prepare|install|init|migrate"
# Words in the name of a script, or of a script's file, that give its purpose away.
_WRITING_NAME = re.compile(r"(?:pre|post)?(?:build|generate|gen|codegen|typegen|clean)\b|.*\b(?:fix|write)\b")
_FORMATTING_NAME = re.compile(r"(?:format|fmt|prettier)\b")


def programs_of(step: Step) -> list[str]:
    """Where a line is run whole, or hands its files to `xargs`, any word in it may be a program."""
    stages = [by_name(stage) for stage in (step.words, *step.filters)]
    is_opaque = any(stage[0] in ("sh", "bash", "xargs", "find") for stage in stages)
    words = pieces_of([word for stage in stages for word in stage]) if is_opaque else [s[0] for s in stages]
    return [posixpath.basename(word) for word in words]


def why_left_out(step: Step) -> str | None:
    words = by_name(step.words)
    pieces = pieces_of([*words, *(word for stage in step.filters for word in stage)])
    programs = set(programs_of(step))
    verb = next((word for word in words[1:] if not word.startswith("-")), "")
    names = [*step.via, step_name(step.words)]
    if {*programs, names[-1]}.intersection(FORMATTERS.split()) or verb in ("format", "fmt"):
        return "a formatter"
    if flag := writing_flag(programs, pieces):
        return f"{flag} writes files"
    if "--watch" in pieces:
        return "it never ends"
    if any(map(_FORMATTING_NAME.match, names)):
        return "a formatter"
    if (
        programs.intersection(_WRITERS.split())
        or (words[0] == "git" and not step.filters)
        or ("vue-cli-service" in programs and "--no-fix" not in pieces)  # it fixes unless told not to
        or re.fullmatch(_WRITING_VERBS, verb)
        or any(map(_WRITING_NAME.match, names))
    ):
        return "it writes files"
    return None
