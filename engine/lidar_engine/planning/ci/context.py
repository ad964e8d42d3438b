"""The folder, the variables and the programs that one of the project's commands has around it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from lidar_engine.checking.programs import find_program, project_path, search_path
from lidar_engine.checking.project import Project
from lidar_engine.ecosystems import python


@dataclass(frozen=True)
class CommandContext:
    project: Project
    folder: str
    env: Mapping[str, str]

    @cached_property
    def path(self) -> tuple[str, ...]:
        """The project's own folders of programs, with an environment that Poetry or Hatch keeps."""
        environments = (f"{each}/bin" for each in python.environments(self.project, self.folder))
        return tuple(dict.fromkeys([*project_path(self.project, self.folder), *environments]))

    def find(self, program: str) -> str | None:
        return find_program(self.project, self.folder, program, {"PATH": os.pathsep.join(self.path)})

    def variables(self) -> dict[str, str]:
        return {"PATH": search_path(self.path, self.project.environ), **self.env}
