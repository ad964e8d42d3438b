"""The command that formats what a check of formatting rejects."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise

from lidar_engine.checking.programs import find_program
from lidar_engine.checking.project import Project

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
    """To be typed in `folder`; "" unless the words check formatting."""
    if any(map(_SPOTLESS.fullmatch, words)):
        goal = "spotless:apply" if "spotless:check" in words else "spotlessApply"
        return f"{'./' * words[0].endswith('w')}{words[0]} {goal}"
    if not formats(words):
        return ""
    program, _, rest = _FORMATTERS[_key(words)].partition(" ")
    found = find_program(project, folder, program, {}) or ""
    inside = project.locate(found) if found else None
    if inside:
        program = posixpath.relpath(f"/{inside}", f"/{folder}")
    if not rest.endswith("{files}") or program.endswith("biome"):
        return f"{shlex.quote(program)} {rest}"
    return " ".join([shlex.quote(program), *rest.split()[:-1], *_settings(project, folder, words), "{files}"])


def _key(words: Sequence[str]) -> str:
    program = posixpath.basename(words[0])
    verb = next((word for word in words[1:] if not word.startswith(("-", "+"))), "")
    return program if program in _FORMATTERS else f"{program} {verb}"


def _settings(project: Project, folder: str, words: Sequence[str]) -> list[str]:
    """The flags that say how to format, such as a line length, each with its value."""
    kept: list[str] = []
    for before, word in pairwise(words):
        is_target = project.exists(posixpath.join(folder, word)) or re.search(r"[*$]", word)
        takes_value = kept[-1:] == [before] and before.startswith("-") and "=" not in before
        if (word.startswith("-") and word != "--" and not _CHECKING_FLAG.fullmatch(word)) or (
            takes_value and not word.startswith("-") and (not is_target or re.search("config|path", before))
        ):
            kept.append(word)
    return list(map(shlex.quote, kept))
