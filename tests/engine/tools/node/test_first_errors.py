"""TypeScript 7: the errors that a wide edit gives before its whole run has ended."""

import os

import pytest

from lidar_engine import process
from lidar_engine.tools.typescript.exports import Exports
from support.checking import places, warm
from support.node_projects import WRONG, cold_tsc, own_modules, rows
from support.projects import tsconfig
from support.toolchains import TYPESCRIPT

pytestmark = pytest.mark.anyio

LIBRARY = "export function twice(n: number): number {\n  return n * 2;\n}\n"
WIDER = LIBRARY.replace("n: number", "n: number, unit: string")
CALLER = 'import { twice } from "./index";\nexport const four = twice(2);\n'


def make(projects, callers=20, **options):
    files = {f"src/use{number:02}.ts": CALLER for number in range(callers)} | {
        "src/lib.ts": LIBRARY,
        "src/index.ts": 'export * from "./lib";\n',
        "src/old.ts": WRONG,
        "package.json": '{"type": "module"}',
        "tsconfig.json": tsconfig(lib=["es5"], **options),
    }
    return projects.plain(own_modules(TYPESCRIPT["ts7"]) | files)


@pytest.fixture(autouse=True)
def few_cores(monkeypatch):
    """With more, the whole run may end first."""
    monkeypatch.setattr(process, "usable_cores", lambda: 2)


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("declaration", [False, True])
async def test_they_are_some_of_the_cold_errors_and_fix_nothing(projects, start, declaration):
    project = make(projects, declaration=declaration)
    async with warm(project, "tsc") as checker:
        await checker.check()
        project.write({"src/lib.ts": start + WIDER + WRONG})
        whole = await checker.check()
        (early,) = checker.early
        assert rows(whole) == cold_tsc(project) and len(whole.diagnostics) == 22
        assert places(early) == ["src/lib.ts:4", "src/use00.ts:2"] and set(rows(early)) < set(rows(whole))
        assert not any(map(early.covers, ("src/lib.ts", "src/old.ts", "src/use00.ts")))

        project.write({"src/lib.ts": LIBRARY})
        assert places(await checker.check()) == ["src/old.ts:1"]
        assert checker.early == [early], "no stored error is passed off as fresh"


@pytest.mark.parametrize(
    ("callers", "edited"),
    [
        (20, LIBRARY.replace("n * 2", '"x"')),
        (20, WIDER + "const = ;\n"),
        (20, 'import "./old";\n' + WIDER),
        (20, None),
        (2, WIDER),
    ],
    ids=["a body", "a syntax error", "a new import", "deleted", "few users"],
)
async def test_other_edits_wait_for_the_whole_run(projects, callers, edited):
    project = make(projects, callers)
    async with warm(project, "tsc") as checker:
        await checker.check()
        project.write({"src/lib.ts": edited})
        assert rows(await checker.check()) == cold_tsc(project)
    assert checker.early == []


async def test_side_by_side_the_result_is_the_same_and_a_failure_keeps_its_cause(projects, monkeypatch):
    monkeypatch.setattr(process, "usable_cores", lambda: 8)
    project = make(projects)
    async with warm(project, "tsc") as checker:
        await checker.check()
        project.write({"src/lib.ts": WIDER})
        assert rows(await checker.check()) == cold_tsc(project)

        async def crash(*_, **__):
            return process.Finished(os.EX_SOFTWARE, b"", b"out of luck")

        monkeypatch.setattr(process, "run", crash)
        project.write({"src/lib.ts": LIBRARY})
        failed = await checker.check()
    assert failed.outcome == "failed" and "out of luck" in failed.message


MODULE = """\
export const limit = 1;

export async function load(options: {
  path: string;
}): Promise<void> {
  await read(options);
}

export const scale = (n: number) => {
  return n * 10;
};

export interface Item {
  size: number;

  label: string;
}

export default class Cart {
  add(item: Item): void {
    keep(item);
  }
}
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new", "reshaped"),
    [
        ("limit", "most", {"limit"}),
        ("path: string", "path: URL", {"load"}),
        ("n: number", "n: bigint", {"scale"}),
        ("label: string", "label?: string", {"Item"}),
        ("add(item: Item)", "add()", {"Cart"}),
        ("await read", "await fetch", set()),
        ("n * 10", "n * 20", set()),
        ("keep(item)", "drop(item)", set()),
        ("export const limit", "export const added = 2;\nexport const limit", set()),
    ],
)
def test_the_guess_at_what_an_edit_reshaped(old, new, reshaped, line_end):
    before, after = (Exports.of(text.replace("\n", line_end)) for text in (MODULE, MODULE.replace(old, new)))
    assert before.reshaped_in(after) == reshaped


def test_a_generated_line_of_megabytes_is_read():
    table = f"export const table = [{'f(1), ' * 500_000}];\n"
    assert Exports.of(table).reshaped_in(Exports.of(table.replace("1", "2", 1))) == {"table"}
