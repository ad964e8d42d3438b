"""What the Python tools share: virtual environments, the programs in them, and what is installed there."""

import glob
import os
import shlex
from collections.abc import Iterator

from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Inputs
from lidar_engine.core import globs
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems.python import testing
from lidar_engine.ecosystems.python.installing import install_command
from lidar_engine.ecosystems.python.managers import managed_environments, task_environment
from lidar_engine.source.manifests import PYTHON_LOCKS, PYTHON_MANIFESTS, VIRTUAL_ENVIRONMENTS

_LOCKS = (*PYTHON_LOCKS, "requirements*.txt", ".python-version")
# A type checker's errors, as "path CODE": linters' codes are letters and a number.
TYPE_ERRORS = r"\.pyi? (?![A-Z]+\d+$)"


def own_environment(project: Project, folder: str) -> str | None:
    """The absolute path of the virtual environment of the package in `folder`. It may be a link."""
    return next(_own_environments(project, folder), None)


def _own_environments(project: Project, folder: str) -> Iterator[str]:
    candidates = (project.absolute(folder, name) for name in VIRTUAL_ENVIRONMENTS)
    local = next((path for path in candidates if project.exists(f"{path}/bin/python")), None)
    yield from filter(None, [local])
    yield from managed_environments(project, folder)


def environments(project: Project, folder: str) -> Iterator[str]:
    """Nearest first, and last the one that the client has active."""
    yield from (path for parent in upward(folder) for path in _own_environments(project, parent))
    active = project.environ.get("VIRTUAL_ENV", "")
    if os.path.isabs(active) and project.exists(f"{active}/bin/python"):
        yield active


def environments_with(project: Project, folder: str, name: str) -> list[str]:
    """Those that have this program. Where the package's own lack it, one of tox or nox may."""
    own = [path for path in environments(project, folder) if project.exists(f"{path}/bin/{name}")]
    return own or list(filter(None, (task_environment(project, parent, name) for parent in upward(folder))))


def import_environment(project: Project, folder: str, name: str) -> str:
    """Where this tool's imports resolve; "" if there is no environment."""
    own, holding = list(environments(project, folder)), environments_with(project, folder, name)
    return holding[0] if holding and holding[0] not in own else next(iter(own), "")


def find_program(project: Project, folder: str, name: str) -> str | None:
    holding = environments_with(project, folder, name)
    return f"{holding[0]}/bin/{name}" if holding else project.which(name)


def install_advice(project: Project, folder: str, name: str) -> str:
    managed = (path for parent in upward(folder) for path in managed_environments(project, parent))
    own = project.locate(next(environments(project, folder), "/")) or next(managed, None)
    return f"run `{install_command(project, folder, name, own or None)}`"


@once_per_plan
def site_folders(project: Project, prefix: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages"))


def all_site_folders(project: Project, folder: str) -> tuple[str, ...]:
    """Of every environment that a command in this folder may use."""
    return tuple(site for each in environments(project, folder) for site in site_folders(project, each))


def _inputs(project: Project, folder: str) -> Inputs:
    return Inputs(environment=globs.under_each(upward(folder), "pyproject.toml", "setup.cfg", *_LOCKS))


def _gates(project: Project) -> dict[str, str]:
    # One that is missing stays in the command, so that the gate fails and says so.
    black, ruff = (shlex.quote(find_program(project, "", name) or name) for name in ("black", "ruff"))
    uses_black = "[tool.black]" in (project.read("pyproject.toml") or "")
    return {
        "format": f"{black} --check ." if uses_black else f"{ruff} format --check --no-cache .",
        "lint": f"{ruff} check --no-cache --no-fix .",
        "test": testing.command(project, list(environments(project, ""))),
    }


PYTHON = Ecosystem(
    language="python",
    source_languages=("python",),
    variables="PYTHON{PATH,HOME,USERBASE,NOUSERSITE,SAFEPATH,PLATLIBDIR}",
    manifests=(*PYTHON_MANIFESTS, "requirements.txt"),
    find_program=find_program,
    inputs=_inputs,
    install_advice=install_advice,
    gates=_gates,
)
