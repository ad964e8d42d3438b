"""The ruff and ty that are installed with us, for Python that has no checker, or none of types."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ruff import find_ruff_bin
from ty import find_ty_bin

from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import outermost
from lidar_engine.checking.spec import Spec
from lidar_engine.core.notices import BuiltInsRun, Notice
from lidar_engine.core.paths import are_nested
from lidar_engine.ecosystems.python import PYTHON
from lidar_engine.planning import detection
from lidar_engine.source.languages import LANGUAGES, names_in, source_language
from lidar_engine.tools import registry

# Syntax errors and undefined names. With an older target, newer built-ins would be undefined.
_RUFF = ("check", "--isolated", "--select=F70,F82", "--target-version=py314", ".")
_TY = ("check", "--ignore=unresolved-reference", ".")
# A linter needs none of the project's dependencies, so its environment often lacks them.
_NO_PACKAGE = r"Cannot resolve imported module `\w+`"


def ruff_path() -> str:
    return str(find_ruff_bin())


def ty_path() -> str:
    return str(find_ty_bin())


def defaults(project: Project, specs: Sequence[Spec]) -> Iterator[Spec]:
    """Yields the built-in checkers that a project needs beside its own `specs`."""
    own = [spec for spec in specs if not spec.is_ci]
    type_checkers = [spec for spec in own if spec.kind == "types" or spec.origin.is_opaque]
    packages = _packages(project, own)
    for folder in _unchecked_packages(project, packages, own):
        yield from _built_in(project, folder, (ruff_path(), *_RUFF), "checker", own)
    for folder in _unchecked_packages(project, packages, type_checkers):
        yield from _built_in(project, folder, (ty_path(), *_TY), "type checker", own)


def _unchecked_packages(project: Project, packages: Sequence[str], checkers: Sequence[Spec]) -> list[str]:
    unchecked = []
    for folder in packages:
        # Sources are sought last, since that makes each new one a reason to plan again.
        if not _is_python_checked(folder, checkers) and _has_python(project, folder):
            unchecked.append(folder)
    return outermost(unchecked)


def _built_in(
    project: Project, folder: str, argv: Sequence[str], lacking: str, own: Sequence[Spec]
) -> Iterator[Spec]:
    reason = f"built in, for Python that has no {lacking}"
    noise = _NO_PACKAGE if _is_python_checked(folder, own) else ""
    for spec in detection.from_command(project, folder, argv) or ():
        origin = replace(spec.origin, is_built_in=True, reason=reason)
        yield replace(spec, origin=origin, filters=replace(spec.filters, noise=noise))


def notices(specs: Sequence[Spec]) -> list[Notice]:
    ours = [spec for spec in specs if spec.origin.is_built_in]
    if not ours:
        return []
    tools = tuple(dict.fromkeys(spec.tool for spec in ours))
    folders = tuple(dict.fromkeys(spec.folder for spec in ours))
    return [BuiltInsRun(tools, folders)]


def _packages(project: Project, specs: Sequence[Spec]) -> list[str]:
    packages = []
    for folder in PYTHON.packages(project):
        # The requirements of a manual make no package of its settings.
        is_manual = posixpath.basename(folder) in ("doc", "docs")
        is_template = "{{" in folder
        if not is_manual and not is_template:
            packages.append(folder)
    others = [spec for spec in specs if spec.extent.languages != PYTHON.source_languages]
    if "" not in packages and all(map(_is_side_check, others)):
        packages.append("")
    return packages


def _has_python(project: Project, folder: str) -> bool:
    if folder in PYTHON.packages(project):
        return bool(project.find_below(folder, "*.py"))
    return _is_mostly_python(project)


def _is_side_check(spec: Spec) -> bool:
    """Whether a checker says nothing of the project's language, as one of workflows or shell does."""
    return spec.tool in registry.BY_NAME and not spec.problem and set(spec.extent.languages) <= {"shell"}


def _is_mostly_python(project: Project) -> bool:
    """Without this test, a helper script's clean result would pass for that of the whole project."""
    if any("" in each.packages(project) for each in registry.ECOSYSTEMS):
        return False
    counts = Counter(map(source_language, project.find(*names_in(set(LANGUAGES) - {"shell"}))))
    return 2 * counts["python"] > counts.total()


def _is_python_checked(folder: str, checkers: Sequence[Spec]) -> bool:
    return any(_checks_python(spec, folder) for spec in checkers)


def _checks_python(spec: Spec, folder: str) -> bool:
    if not are_nested(spec.folder, folder):
        return False
    if spec.origin.is_opaque and not spec.extent.languages:
        return spec.inputs.includes(posixpath.join(folder, "a.py")) or ".py" in " ".join(spec.inputs.sources)
    return spec.tool in registry.BY_NAME and registry.BY_NAME[spec.tool].ecosystem is PYTHON
