"""Whether a tsconfig that no command names has any source that the project's own commands leave out."""

import re
from collections.abc import Iterable
from itertools import product

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Spec
from lidar_engine.core import globs
from lidar_engine.core.paths import is_within
from lidar_engine.tools.typescript import configs
from lidar_engine.tools.typescript.findings import TscOptions

_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
_SOURCES = "*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue}"
_HIDDEN = re.compile(r"\..*|bower_components|jspm_packages|.*\.min\.js")


def is_checked_by(project: Project, detected: Spec, commands: Iterable[Spec]) -> bool:
    """Whether the checkers of these commands take every source that the detected one takes."""
    if not isinstance(detected.options, TscOptions):
        return False
    others = [spec for spec in commands if _may_overlap(project, spec, detected.options)]
    if not others:
        return False  # without a look at the sources, after which each new one calls for a new plan
    left: set[str] = set()
    for path in _configs_of(project, detected):
        left |= _sources(project, path, detected.tool)
    if not left:
        return False
    for spec in others:
        for path in _configs_of(project, spec):
            left -= _checked_sources(project, path, spec.tool)
    return not left


def _may_overlap(project: Project, spec: Spec, detected: TscOptions) -> bool:
    if not isinstance(spec.options, TscOptions) or spec.problem or spec.origin.is_guess:
        return False
    if spec.when != "edit":
        return False
    for root, other in product(
        map(project.absolute, detected.roots), map(project.absolute, spec.options.roots)
    ):
        if is_within(root, other) or is_within(other, root):
            return True
    return False


def _configs_of(project: Project, spec: Spec) -> list[str]:
    assert isinstance(spec.options, TscOptions)
    return [project.absolute(spec.folder, path) for path in spec.options.configs if path]


def _checked_sources(project: Project, config_path: str, tool: str) -> set[str]:
    config = configs.load(config_path, project.read)
    # Of a project that it refers to, tsc reads only the output.
    if config.references or config.options.get("noCheck"):
        return set()
    sources = _sources(project, config_path, tool)
    if config.options.get("checkJs"):
        return sources
    return {path for path in sources if not path.endswith(_JAVASCRIPT)}


@once_per_plan
def _sources(project: Project, config_path: str, tool: str) -> set[str]:
    """The project's files that the config lists. It may also reach others through imports."""
    config = configs.load(config_path, project.read)
    suffixes: tuple[str, ...] = _TYPESCRIPT
    if config.options.get("allowJs") or config.options.get("checkJs"):
        suffixes += _JAVASCRIPT
    if tool == "vue-tsc":
        suffixes += (".vue",)
    outputs = [config.options[key] for key in ("outDir", "declarationDir") if config.options.get(key)]
    is_included = globs.matcher(_as_globs(project, config.include, is_include=True))
    is_excluded = globs.matcher(_as_globs(project, config.lists.get("exclude", outputs), is_include=False))
    listed = {project.locate(path) for path in config.lists.get("files", ())}
    sources = set()
    for path in project.find_anywhere(_SOURCES):
        if not path.endswith(suffixes):
            continue
        if path in listed or (
            is_included(path) and not is_excluded(path) and _is_spelled_out(path, config.include)
        ):
            sources.add(path)
    return sources


def _is_spelled_out(path: str, patterns: list[str]) -> bool:
    """Whether a pattern has each of the path's names that a wildcard would pass over."""
    hidden = set(filter(_HIDDEN.fullmatch, path.split("/")))
    return any(hidden.issubset(pattern.split("/")) for pattern in patterns)


def _as_globs(project: Project, patterns: Iterable[str], *, is_include: bool) -> tuple[str, ...]:
    """Only `*` and `?` are special to tsc, and a folder stands for all that is in it."""
    found: list[str] = []
    for pattern in patterns:
        inside = project.locate(str(pattern))
        if inside == "":
            found.append("**")
        elif inside is not None:
            glob = re.sub(r"[\\\[\]{},]", r"\\\g<0>", inside)
            found.append(glob)
            # In `include`, only a last name with no wildcard and no dot is taken for a folder.
            if not (is_include and re.search(r"[.*?]", inside.rpartition("/")[2])):
                found.append(f"{glob}/**")
    return tuple(found)
