"""Seeded random edits: after each, a warm checker must agree with the tool's own cold command."""

import os
import random

import pytest

from support.checking import warm
from support.differential import assert_warm_equals_cold
from support.python_projects import make_environment, native, positions, with_tool
from support.subjects.python import SUBJECTS

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
NAMES = ["one", "two", "six", "ten"]
TYPES = ["int", "str"]
SETTINGS = {
    "mypy": ["[tool.mypy]\n", "[tool.mypy]\nstrict = true\n"],
    "ruff": ["[tool.ruff.lint]\nselect = ['F']\n", "[tool.ruff.lint]\nselect = ['F', 'ANN']\n"],
    "ty": ["[tool.ty]\n", "[tool.ty.rules]\ninvalid-assignment = 'ignore'\n"],
    "pyright": ["[tool.pyright]\n", "[tool.pyright]\ntypeCheckingMode = 'strict'\n"],
    "basedpyright": ["[tool.basedpyright]\n", "[tool.basedpyright]\ntypeCheckingMode = 'basic'\n"],
}


class Editor:
    """All texts of a module have one length, and edits keep the mtime: the hardest case for a cache."""

    def __init__(self, project, tool, chance):
        self.project, self.tool, self.chance = project, tool, chance
        self.site = make_environment(project)
        for name in NAMES[:3]:
            self.write(f"{name}.py", self.module(name))

    def module(self, name):
        other = self.chance.choice([other for other in NAMES if other != name])
        a, b, c, d = self.chance.choices(TYPES, k=4)
        word = self.chance.choice(["value", "valid"])
        return (
            f"import dep\nimport {other}\n\nLIMIT: {a} = 1\n\n\ndef make(value: {b}) -> {c}:\n"
            f"    return value\n\n\ndef loose(value):\n    return {word}\n\n\n"
            f"made: {d} = {other}.make({other}.LIMIT)\ngiven: int = dep.value\n"
        )

    def write(self, name, text):
        self.project.write({name: text})
        os.utime(self.project.root / name, (1_700_000_000, 1_700_000_000))

    def pick(self, present):
        return self.chance.choice(
            [name for name in NAMES if (self.project.root / f"{name}.py").exists() == present]
        )

    def rewrite(self):
        name = self.pick(True)
        self.write(f"{name}.py", self.module(name))

    def rename(self):
        (self.project.root / f"{self.pick(True)}.py").rename(self.project.root / f"{self.pick(False)}.py")

    def delete_and_add(self):
        new = self.pick(False)
        self.project.write({f"{self.pick(True)}.py": None})
        self.write(f"{new}.py", self.module(new))

    def add_stub(self):
        self.write(f"{self.pick(True)}.pyi", "LIMIT: bytes\n\ndef make(value: bytes) -> bytes: ...\n")

    def configure(self):
        plain, other = SETTINGS[self.tool]
        self.write("pyproject.toml", other if self.project.read("pyproject.toml") == plain else plain)

    def install(self):
        self.write(f"{self.site}/dep/py.typed", "")
        self.write(f"{self.site}/dep/__init__.py", f"value: {self.chance.choice(TYPES)}\n")


@pytest.mark.parametrize("tool", SETTINGS)
async def test_warm_equals_cold(projects, tool):
    chance = random.Random(f"{tool}{os.environ.get('LIDAR_TEST_SEED', '')}")
    project = projects.plain({"pyproject.toml": SETTINGS[tool][0]})
    editor = Editor(project, tool, chance)
    edits = [editor.rename, editor.delete_and_add, editor.add_stub, editor.configure, editor.install]
    edits += [editor.rewrite] * 3
    chance.shuffle(edits)
    answers = set()
    async with warm(project, tool, environ=with_tool(tool)) as checker:
        await checker.check()
        for edit in edits:
            edit()
            ours = positions(await checker.check())
            assert ours == native(project, tool), f"after {edit.__name__}"
            answers.add(frozenset(ours))
    assert len(answers) >= 3, "the edits must change the errors"


@pytest.mark.parametrize(("tool", "mutations"), [("mypy", 12), ("ty", 40), ("ruff", 60)])
async def test_random_mutations(projects, tool, mutations):
    await assert_warm_equals_cold(projects, SUBJECTS[f"{tool}-features"], mutations)
