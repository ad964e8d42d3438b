"""The command that formats what a check of formatting rejects."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise

from lidar_engine.checking.programs import find_program
from lidar_engine.checking.project import Project
from lidar_engine.core.paths import relative_to
from lidar_engine.planning.scripts.launchers import operands

# The words that start a formatter -> those with which it rewrites files. `{files}` stands for the files.
_FORMATTERS = {
    "prettier": "prettier --write {files}",
    "oxfmt": "oxfmt {files}",
    "dprint": "dprint fmt {files}",
    "biome format": "biome format --write {files}",
    "biome check": "biome format --write {files}",
    "biome ci": "biome format --write {files}",
    "ruff format": "ruff format {files}",
    "black": "black {files}",
    "isort": "isort {files}",
    "gofmt": "gofmt -w {files}",
    "gofumpt": "gofumpt -w {files}",
    "goimports": "goimports -w {files}",
    "go fmt": "gofmt -w {files}",
    "shfmt": "shfmt -w {files}",
    "clang-format": "clang-format -i {files}",
    "rustfmt": "rustfmt {files}",
    "cargo fmt": "cargo fmt --all",
}
_CHECKING_FLAG = re.compile(
    r"--(?:check(?:-only)?|diff|dry-run|list-different|Werror|write|colou?r.*)|-[cldwiq]"
)
_SPOTLESS = re.compile(r"(spotless:?)(?i:check)")


def formats(words: Sequence[str]) -> bool:
    return _key(words) in _FORMATTERS


def mending_command(project: Project, folder: str, words: Sequence[str]) -> str:
    """Returns the command to type in `folder`, or an empty text unless the words check formatting."""
    if any(map(_SPOTLESS.fullmatch, words)):
        return _spotless_command(words)
    if not formats(words):
        return ""
    program, _, rest = _FORMATTERS[_key(words)].partition(" ")
    found = find_program(project, folder, program, {})
    if found and (inside := project.locate(found)):
        program = relative_to(inside, folder)
    if not rest.endswith("{files}") or program.endswith("biome"):
        return f"{shlex.quote(program)} {rest}"
    return " ".join([shlex.quote(program), *rest.split()[:-1], *_settings(project, folder, words), "{files}"])


def _spotless_command(words: Sequence[str]) -> str:
    goal = "spotless:apply" if "spotless:check" in words else "spotlessApply"
    if words[0].endswith("w"):  # mvnw or gradlew
        return f"./{words[0]} {goal}"
    return f"{words[0]} {goal}"


def _key(words: Sequence[str]) -> str:
    program = posixpath.basename(words[0])
    if program in _FORMATTERS:
        return program
    return " ".join([program, *operands(words)[:1]])


def _settings(project: Project, folder: str, words: Sequence[str]) -> list[str]:
    """Returns the flags that say how to format, such as a line length, each with its value."""
    kept: list[str] = []
    for before, word in pairwise(words):
        if word.startswith("-"):
            if word != "--" and not _CHECKING_FLAG.fullmatch(word):
                kept.append(word)
            continue
        follows_kept_flag = kept[-1:] == [before] and before.startswith("-") and "=" not in before
        is_target = project.exists(posixpath.join(folder, word)) or re.search(r"[*$]", word)
        if follows_kept_flag and (not is_target or re.search("config|path", before)):
            kept.append(word)
    return list(map(shlex.quote, kept))
