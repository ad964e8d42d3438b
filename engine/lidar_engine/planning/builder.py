"""A plan while it is being made. It keeps the names of its checkers unique."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.core.notices import Notice
from lidar_engine.planning.not_run import NotRun
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.tools import registry


@dataclass(slots=True)
class PlanBuilder:
    project: Project
    workspaces: Workspaces
    # What the tools find by themselves.
    detected: Sequence[Spec]
    specs: list[Spec] = field(default_factory=list)
    notes: list[Notice] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    not_run: dict[str, NotRun] = field(default_factory=dict)
    _by_name: dict[str, list[Spec]] = field(default_factory=dict)

    def add(self, specs: Iterable[Spec]) -> None:
        """Adds checkers. It skips a repeat, and numbers a second checker of one name: `tsc`, `tsc#2`."""
        for spec in specs:
            name = plain_name(spec)
            namesakes = self._by_name.setdefault(name, [])
            if any(_is_same_work(spec, other) for other in namesakes):
                continue
            named = replace(spec, name=_free_name(name, namesakes))
            self.specs.append(named)
            namesakes.append(named)

    def offer(self, specs: Iterable[Spec]) -> None:
        """Adds checkers as `add` does, but only names an optional one that can't run."""
        for spec in specs:
            if spec.origin.is_optional and spec.problem:
                self.name_as_not_run(NotRun.of(spec, spec.problem))
            else:
                self.add([spec])

    def name_as_not_run(self, check: NotRun) -> None:
        self.not_run.setdefault(check.name, check)

    def remove(self, specs: Iterable[Spec]) -> None:
        for spec in specs:
            self.specs.remove(spec)
            self._by_name[plain_name(spec)].remove(spec)

    def remove_work(self, specs: Iterable[Spec]) -> None:
        """Removes the checkers that do these specs' work, which may have been given a number since."""
        for spec in specs:
            self.remove([other for other in self._by_name[plain_name(spec)] if _is_same_work(spec, other)])

    def change(self, spec: Spec, changed: Spec) -> None:
        """Puts `changed` in a spec's place. Both must have the same name."""
        for specs in (self.specs, self._by_name[plain_name(spec)]):
            specs[specs.index(spec)] = changed


def plain_name(spec: Spec) -> str:
    """Returns a checker's name without its number."""
    name, mark, number = spec.name.rpartition("#")
    if mark and number.isdecimal():
        return name
    return spec.name


def package_and_family(spec: Spec) -> tuple[str, str]:
    """Checkers that agree on their package and their family of tools would report the same errors."""
    return plain_name(spec).partition(":")[2], registry.family(spec.tool)


def _is_same_work(one: Spec, other: Spec) -> bool:
    if (one.folder, one.is_ci, one.env) != (other.folder, other.is_ci, other.env):
        return False
    is_same_call = (one.argv, one.options, one.problem) == (other.argv, other.options, other.problem)
    return is_same_call or (one.label == other.label and not one.is_ci)


def _free_name(name: str, namesakes: Iterable[Spec]) -> str:
    taken = {spec.name for spec in namesakes}
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}#{number}"
    return candidate
