"""justfiles: their variables, and the recipes that a name leads to."""

import re
import textwrap
from collections.abc import Mapping

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.planning.declared.lines import UNKNOWN
from lidar_engine.planning.declared.recipes import Recipe, Recipes

NAMES = ("justfile", "Justfile", ".justfile", "JUSTFILE")
_STRING = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_ASSIGNMENT = re.compile(r"^(?:export\s+)?([\w-]+)\s*:=\s*(.*)", re.MULTILINE)
_RECIPE = re.compile(
    rf"^@?([\w-]+)((?:{_STRING}|[^:\n\"'])*+):(?!=)([^#\n]*).*((?:\n(?:[ \t].*|(?=\n)))*)", re.MULTILINE
)
_PARAMETER = re.compile(rf"(\*)?\$?([\w-]+)(?:\s*=\s*({_STRING}|\S+))?")


@once_per_plan
def read(project: Project, path: str) -> Recipes:
    text = (project.read(path) or "").replace("\r\n", "\n")
    variables = {"justfile_directory()": ".", "just_executable()": "just"}
    for name, expression in _ASSIGNMENT.findall(text):
        variables[name] = _value(expression, variables)
    recipes = {}
    for name, parameters, needs, body in _RECIPE.findall(text):
        given = variables | {
            parameter: _value(usual, variables) if usual else "" if is_optional else UNKNOWN
            for is_optional, parameter, usual in _PARAMETER.findall(parameters)
        }
        body = _interpolated(textwrap.dedent(body).strip().replace("\\\n", " "), given)
        first = body.partition("\n")[0]
        is_script = first.startswith("#!")
        lines = () if is_script and not re.search(r"\b(?:ba|z)?sh\b", first) else tuple(body.split("\n"))
        recipes[name] = Recipe(tuple(re.findall(r"[\w-]+", re.sub(_STRING, "", needs))), lines, is_script)
    return Recipes(path, "recipe", recipes, next(iter(recipes), ""))


def _interpolated(body: str, variables: Mapping[str, str]) -> str:
    return re.sub(r"\{\{(.*?)\}\}", lambda found: _value(found[1], variables), body)


def _value(expression: str, variables: Mapping[str, str]) -> str:
    """Strings and variables, joined by `+` or `/`."""
    parts = re.findall(rf"{_STRING}|#.*|[+/]|[^\s+/]+", expression)
    values = [
        part[1:-1] if re.fullmatch(_STRING, part) else {"+": "", "/": "/", **variables}.get(part, UNKNOWN)
        for part in parts
        if not part.startswith("#")
    ]
    return UNKNOWN if UNKNOWN in values else "".join(values)
