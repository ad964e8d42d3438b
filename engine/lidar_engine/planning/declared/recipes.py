"""What Makefiles and justfiles share: named recipes, each of which may need others."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lidar_engine.planning.declared.lines import Line, names_a_check, names_other_work
from lidar_engine.planning.declared.programs import is_checker


@dataclass(frozen=True, slots=True)
class Recipe:
    needs: tuple[str, ...]
    lines: tuple[str, ...]
    # Otherwise each line has a shell of its own.
    is_one_script: bool = False


@dataclass(frozen=True, slots=True)
class Recipes:
    path: str
    noun: str
    by_name: Mapping[str, Recipe]
    default: str

    def checks(self) -> list[str]:
        return [
            name for name in self.by_name if (names_a_check(name) or is_checker(name)) and not _is_file(name)
        ]

    def lines(self, name: str, is_check: bool, entered: set[tuple[str, str, bool]]) -> Iterator[Line]:
        """Those of what it needs, then its own. `is_check` is whether a check asks for it."""
        is_check = (is_check or names_a_check(name)) and not re.search(r"test|build|compile|doc", name)
        recipe = self.by_name.get(name)
        if (
            recipe is None
            or _is_file(name)
            or names_other_work(name)
            or (self.path, name, is_check) in entered
        ):
            return
        entered.add((self.path, name, is_check))
        for needed in recipe.needs:
            yield from self.lines(needed, is_check, entered)
        origin, folder = f"the `{name}` {self.noun} in {self.path}", posixpath.dirname(self.path)
        marked = [(line.lstrip("@+- \t"), "-" not in re.split(r"[^-@+\s]", line)[0]) for line in recipe.lines]
        if recipe.is_one_script:
            marked = [("\n".join(text for text, _ in marked), True)]
        for text, is_enforced in marked:
            yield Line(text, origin, folder, is_check, is_enforced)


def _is_file(name: str) -> bool:
    """Such a target builds a program or installs one. `lint/flake8` does not."""
    first, _, rest = name.partition("/")
    return bool(re.search(r"[/$]|\.\w{1,4}$", rest if rest and names_a_check(first) else name))
