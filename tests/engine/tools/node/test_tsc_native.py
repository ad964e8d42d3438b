"""TypeScript 7: what its API answers alone, when the command takes over, and a wide edit's first errors."""

import json
import os
import re
import signal
from contextlib import AsyncExitStack

import anyio
import pytest

from lidar_engine import process
from lidar_engine.process.json_rpc import JsonRpc
from lidar_engine.tools.typescript import api_check, early_errors, incremental, recheck
from lidar_engine.tools.typescript.analysis import graph
from support.checking import places, warm
from support.node_projects import WRONG, codes, cold_tsc, rows, tsc_project, workspace
from support.projects import is_alive, tsconfig

pytestmark = pytest.mark.anyio
both_versions = pytest.mark.parametrize("version", ["ts7", "ts7.1"])

LIBRARY = """\
interface Unit { name: string }
export function twice(n: number): number {
  return n * 2;
}
export const measure = <T>(of: T, unit: Unit) => {
  const length = 1;
  return { of, units: [unit], big: length > 2, later: Promise.resolve([length] as const), show: () => unit };
};
"""
PLANTED = '/* 😀 */ const wrong: { a: { b: 1 } } = null! as { a: { b: "é" } };'
WIDER = LIBRARY.replace("n: number", "n: number, unit: string")
CALLER = 'import { twice } from "./index";\nexport const four = twice(2);\n'


def make(projects, version="ts7", **options):
    files = {f"src/use{number:02}.ts": CALLER for number in range(20)} | {
        "src/lib.ts": LIBRARY,
        "src/index.ts": 'export * from "./lib";\n',
        "src/old.ts": WRONG,
        "tsconfig.json": tsconfig(lib=["es2018"], **options),
    }
    return tsc_project(projects, version, files)


@pytest.fixture
def commands(monkeypatch):
    """The commands that were run."""
    started, run = [], process.run

    async def noting(argv, **options):
        started.append(argv)
        return await run(argv, **options)

    monkeypatch.setattr(process, "run", noting)
    return started


@both_versions
async def test_a_body_edit_starts_no_command(projects, version, commands):
    project = make(projects, version, declaration=True)
    in_typed, in_inferred = (LIBRARY.replace(at, PLANTED + at) for at in ("return n", "const length"))
    async with warm(project, "tsc") as checker:
        await checker.check()
        commands.clear()
        for text in (in_typed, "\ufeff" + in_inferred.replace("\n", "\r\n"), LIBRARY + "const more = 1;\n"):
            project.write({"src/lib.ts": text.encode()})
            assert rows(await checker.check()) == cold_tsc(project)
        (server,) = checker.runner.resident_pids()
    assert commands == [] and not is_alive(server)


async def test_an_added_import_or_module_starts_no_command(projects, commands):
    project = make(projects, "ts7.1")
    importing = 'import { fresh } from "./fresh";\nexport const used: number = fresh;\n'
    steps = [
        {"src/fresh.ts": 'import { twice } from "./lib";\nexport const fresh = twice(1);\n'},
        {"src/use00.ts": importing},
        {"src/lib.ts": LIBRARY.replace("): number", "): number | string")},
        {"src/use01.ts": 'import { later } from "./later";\nexport const used: number = later;\n'},
    ]
    async with warm(project, "tsc") as checker:
        await checker.check()
        commands.clear()
        for files in steps:
            project.write(files)
            run = await checker.check()
            assert rows(run) == cold_tsc(project)
        assert commands == [] and {"src/use00.ts TS2322", "src/use01.ts TS2307"} <= set(codes(run))

        # tsc has looked for this one, and it is no input.
        project.write({"src/later.js": "export const later = 1;\n"})
        run = await checker.check()
        assert rows(run) == cold_tsc(project) and "src/use01.ts TS7016" in codes(run)


async def test_files_that_come_and_go_start_no_command(projects, commands):
    project = make(projects, "ts7.1", paths={"~/*": ["./src/over/*", "./src/*"]})
    using = 'import {{ value }} from "{}";\nexport const used: number = value;\n'.format
    number, text = "export const value = 1;\n", "export const value = '';\n"
    steps = [
        ({"src/use00.ts": using("~/late")}, "TS2307"),
        ({"src/late.ts": text}, "TS2322"),
        ({"src/over/late.ts": number}, None),
        ({"src/over/late.ts": None}, "TS2322"),
        ({"src/late.ts": None}, "TS2307"),
        ({"src/late/index.ts": text}, "TS2322"),
        ({"src/late.ts": number}, None),
        ({"src/late.ts": None, "src/moved.ts": text, "src/use00.ts": using("~/moved")}, "TS2322"),
        ({"src/moved.ts": number}, None),
    ]
    async with warm(project, "tsc") as checker:
        await checker.check()
        commands.clear()
        for files, code in steps:
            project.write(files)
            run = await checker.check()
            assert rows(run) == cold_tsc(project) and commands == [], files
            assert codes(run)[1:] == ([f"src/use00.ts {code}"] if code else [])


@pytest.mark.parametrize("skips_libraries", [True, False])
async def test_the_api_follows_a_global_only_if_no_library_is_checked(projects, commands, skips_libraries):
    project = make(projects, "ts7.1", skipLibCheck=skips_libraries)
    files = {
        "src/global.ts": 'import { twice } from "./lib";\ndeclare global { type Twice = typeof twice }\n',
        "src/far.ts": "export const four = (null! as Twice)(2);\n",
        "src/package.ts": 'import "package";\n',
        "node_modules/package/index.d.ts": "export type Fits<T extends (n: 1) => 0 | number = Twice> = T;\n",
    }
    project.write(files)
    async with warm(project, "tsc") as checker:
        await checker.check()
        commands.clear()
        project.write({"src/lib.ts": WIDER})
        run = await checker.check()
    assert rows(run) == cold_tsc(project) and "src/far.ts TS2554" in codes(run)
    assert (commands == []) == skips_libraries != ("node_modules/package/index.d.ts TS2344" in codes(run))


async def test_a_new_file_leaves_the_others_in_their_order(projects):
    """A message prints a union of unnamed types in the order of their files."""
    files = {f"src/part{n}.ts": f"export declare const v{n}: {{ m{n}: 1 }};\n" for n in range(8)}
    imports = "".join(f'import {{ v{n} }} from "./part{n}";\n' for n in range(8))
    files["src/use.ts"] = f"{imports}export const all: 1 = [{', '.join(f'v{n}' for n in range(8))}];\n"
    project = tsc_project(projects, "ts7.1", files | {"tsconfig.json": tsconfig(lib=["es2018"])})
    async with warm(project, "tsc") as checker:
        await checker.check()
        for number in range(3):
            project.write({f"src/new{number}.ts": "export {};\n"})
            project.edit("src/use.ts", "all", "all_")
            assert rows(await checker.check()) == cold_tsc(project)


@both_versions
async def test_a_new_file_whose_name_differs_only_in_case_is_an_error_elsewhere(projects, version):
    project = make(projects, version)
    async with warm(project, "tsc") as checker:
        await checker.check()
        for text, count in (("export {};\n", 2), (None, 1)):
            project.write({"src/liB.ts": text})
            found = rows(await checker.check())
            assert found == cold_tsc(project) and len(found) == count


@pytest.mark.parametrize(
    ("old", "new", "options", "code"),
    [
        ("return n", "using held = null! as any; return n", {}, "tsconfig.json TS2318"),
        (
            "export function",
            "const exports = 1;\nexport function",
            {"noEmit": False, "module": "commonjs"},
            None,
        ),
    ],
    ids=["a missing global type", "an error that noEmit takes back"],
)
async def test_where_the_api_differs_the_command_answers(projects, old, new, options, code):
    project = make(projects, **options)
    async with warm(project, "tsc") as checker:
        await checker.check()
        for text in (LIBRARY.replace(old, new), LIBRARY):
            project.write({"src/lib.ts": text})
            run = await checker.check()
            assert rows(run) == cold_tsc(project) and (code in codes(run)) == bool(code and text != LIBRARY)


@pytest.mark.parametrize("fault", ["killed", "garbled", "torn"])
async def test_a_fault_of_the_api_changes_no_answer(projects, monkeypatch, fault):
    project, planted = make(projects), LIBRARY.replace("return n", f"{PLANTED} return n")
    request = JsonRpc.request

    async def faulty(rpc, method, params=None):
        if method == "updateSnapshot" and fault == "torn":
            project.write({"src/lib.ts": LIBRARY})
        if method == "getSemanticDiagnostics" and fault == "killed":
            os.kill(rpc.pids()[0], signal.SIGKILL)
        reply = await request(rpc, method, params)
        project.write({"src/lib.ts": planted} if fault == "torn" else {})
        return [{}] if method == "getSemanticDiagnostics" and fault == "garbled" else reply

    async with warm(project, "tsc") as checker:
        await checker.check()
        monkeypatch.setattr(JsonRpc, "request", faulty)
        project.write({"src/lib.ts": planted})
        assert places(await checker.check()) == ["src/lib.ts:3", "src/old.ts:1"]


@pytest.mark.parametrize("why", ["an unknown version", "a flag"])
async def test_without_the_api_the_command_checks_only_the_edited_file(projects, monkeypatch, why):
    project = make(projects)
    if why == "an unknown version":
        monkeypatch.setattr(incremental, "KNOWN_VERSIONS", re.compile(r"7\.1\.\d+"))
    async with warm(project, "tsc", ["tsc --strict"] if why == "a flag" else None) as checker:
        await checker.check()
        project.edit("src/lib.ts", "return n", f"{PLANTED} return n")
        assert rows(await checker.check()) == cold_tsc(project) and not checker.runner.resident_pids()
        state = json.loads(next(checker.runner.cache.glob("*.tsbuildinfo")).read_text())
    assert [state["fileNames"][n - 1][-6:] for n, _ in state["semanticDiagnosticsPerFile"]] == ["lib.ts"]


async def test_a_workspace_keeps_a_server_for_the_packages_edited_last(projects):
    names = "abcd"
    sources = {f"packages/{name}/src/index.ts": LIBRARY for name in names}
    project = projects.plain(workspace("ts7", dict.fromkeys(names, ())) | sources)
    async with AsyncExitStack() as stack:
        checkers = [await stack.enter_async_context(warm(project, f"tsc:packages/{name}")) for name in names]
        for checker in checkers:
            await checker.check()
        assert [len(each.runner.resident_pids()) for each in checkers] == [1, 1, 1, 0]
        project.write({"packages/d/src/index.ts": LIBRARY + WRONG})
        assert codes(await checkers[3].check()) == ["packages/d/src/index.ts TS2322"]
        assert [len(each.runner.resident_pids()) for each in checkers] == [0, 1, 1, 1]


@pytest.mark.parametrize("is_edited_meanwhile", [False, True])
async def test_twins_of_the_snapshot_share_a_wide_edit(projects, monkeypatch, commands, is_edited_meanwhile):
    monkeypatch.setattr(api_check, "_MOST_THREADS", 3)
    monkeypatch.setattr(api_check, "_LEAST_SECONDS_ALONE", 0)
    monkeypatch.setattr(api_check, "_LEAST_BYTES_FOR_A_TWIN", 1)
    project, request, snapshots = make(projects, "ts7.1"), JsonRpc.request, set()

    async def slow(rpc, method, params=None):
        if method == "createSnapshot" and is_edited_meanwhile:
            project.write({"src/lib.ts": LIBRARY})
            await anyio.sleep(0.01)
        if method == "getSemanticDiagnostics":
            snapshots.add(params["snapshot"])
            await anyio.sleep(0.1)
        return await request(rpc, method, params)

    async with warm(project, "tsc") as checker:
        await checker.check()
        commands.clear()
        monkeypatch.setattr(JsonRpc, "request", slow)
        project.write({"src/lib.ts": WIDER})
        expected = cold_tsc(project)
        assert rows(await checker.run_once()) == expected and commands == []
    assert len(snapshots) == (1 if is_edited_meanwhile else 3)


async def test_outlines_are_made_between_edits(projects, monkeypatch):
    monkeypatch.setattr(recheck, "_TIME_FOR_OUTLINES", 1000)
    project, parse, parsed = make(projects), graph.parse, []
    monkeypatch.setattr(graph, "parse", lambda path, text: parsed.append(path) or parse(path, text))
    async with warm(project, "tsc") as checker:
        for text, count in ((LIBRARY, 0), (LIBRARY.replace("n * 2", "n + n"), 23)):
            project.write({"src/lib.ts": text})
            await checker.check()
            await checker.runner.use_pause()
            assert len(parsed) == count
        project.write({"src/lib.ts": WIDER})
        assert rows(await checker.check()) == cold_tsc(project) and len(parsed) == 23


async def test_first_errors_are_some_of_the_cold_errors_and_fix_nothing(projects, monkeypatch):
    monkeypatch.setattr(recheck, "_TIME_FOR_FIRST_ERRORS", 1000)
    monkeypatch.setattr(api_check, "_MOST_FOR_THE_API", 0)
    monkeypatch.setattr(early_errors, "_GRACE_SECONDS", 0)
    project = make(projects)
    async with warm(project, "tsc") as checker:
        await checker.check()
        project.write({"src/lib.ts": WIDER})
        whole = await checker.check()
        assert rows(whole) == cold_tsc(project) and len(whole.diagnostics) == 21
        assert [*map(places, checker.early)] == [["src/use00.ts:2"]]
        assert set(rows(checker.early[-1])) < set(rows(whole))
        assert not any(map(checker.early[-1].covers, ("src/lib.ts", "src/old.ts", "src/use00.ts")))

        project.write({"src/lib.ts": LIBRARY})
        assert places(await checker.check()) == ["src/old.ts:1"]
        assert len(checker.early) == 1, "no stored error is passed off as fresh"


async def test_a_failure_of_the_command_keeps_its_cause(projects, monkeypatch):
    async def crash(*_, **__):
        return process.Finished(os.EX_SOFTWARE, b"", b"out of luck")

    project = make(projects)
    async with warm(project, "tsc") as checker:
        await checker.check()
        monkeypatch.setattr(process, "run", crash)
        monkeypatch.setattr(api_check, "_MOST_FOR_THE_API", 0)
        project.write({"src/lib.ts": WIDER})
        failed = await checker.check()
    assert failed.outcome == "failed" and "out of luck" in failed.message
