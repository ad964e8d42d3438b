"""A hook says little while it waits, and tells a cause in place of its consequences."""

import pytest

from support.hook_calls import PATIENT, Hooks
from support.marks import Marks

pytestmark = pytest.mark.slow
USES = """import { sizes } from "./lib";
export const doubled = sizes.map((size) => size * 2);
export const halved = sizes.map((size) => size / 2);
"""


def test_what_follows_from_a_broken_import_is_counted_and_stays_open(projects):
    files = {"src/lib.ts": "export const sizes = [1];\n", "src/a.ts": USES, "lidar-harness.toml": PATIENT}
    hooks = Hooks(projects.typescript(files)).ready()
    hooks.prompt()
    broken = USES.replace("./lib", "./gone") + 'export const n: 1 = "own";\n'
    told = hooks.write("src/a.ts", broken)
    assert "4 new errors" in told and "TS2307" in told and "TS2322" in told and "TS7006" not in told
    assert "2 of them are not listed, as they follow from a broken import." in told

    hooks.write("src/a.ts", USES.replace('import { sizes } from "./lib"', "declare const sizes: any"))
    assert hooks.refusal().count("TS7006") == 2


def test_many_checkers_that_are_behind_take_one_short_line(projects):
    marks = Marks(projects, {})
    copies = "".join(marks.config.replace("checkers.marks", f"checkers.m{number}") for number in range(6))
    marks.folder.write({"lidar-harness.toml": f"hook_wait = 0.2\nreview_every = 0\n{copies}"})
    hooks = Hooks(marks.folder).ready()
    marks.hold()
    assert hooks.write("a.txt", "fine\n") == "lidar-harness: Still checking: m0, m1 and 4 more."
