"""What the tools of one language have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs


@dataclass(frozen=True, slots=True, kw_only=True)
class Ecosystem:
    """The defaults suit a program on PATH that has no language. Each first `str` is a package's folder."""

    # Whose comments its tools read: a grammar's name, or "script" for JavaScript and TypeScript.
    language: str = ""
    # What its tools check, as `source.languages` names them.
    source_languages: tuple[str, ...] = ()
    # With spaces between: globs of the variables that any result depends on, and what is started by PATH.
    variables: str = ""
    starts: str = ""
    # Globs of the files that make a folder a package.
    manifests: tuple[str, ...] = ()
    # The absolute path of a program, as the package would find it.
    find_program: Callable[[Project, str, str], str | None] = lambda project, _, name: project.which(name)
    # What any result in the package depends on: manifests, lock files, records of installs.
    inputs: Callable[[Project, str], Inputs] = lambda project, folder: Inputs()
    # How to get a tool that is missing, as the end of a sentence.
    install_advice: Callable[[Project, str, str], str] = lambda project, folder, name: "install it"
    # The shell commands for "format", "lint" and "test", where the project's top is a package.
    gates: Callable[[Project], Mapping[str, str]] = lambda project: {}

    def packages(self, project: Project) -> list[str]:
        """Returns the folders of the ecosystem's packages, shallowest first."""
        return project.folders_with(*self.manifests)
