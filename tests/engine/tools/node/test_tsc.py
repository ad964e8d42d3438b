"""One package on each kind of compiler: what incremental checking gets wrong, and what hides errors."""

import json
import os
import signal
from dataclasses import replace

import pytest

from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.process import Finished, ProcessError
from lidar_engine.tools.typescript import early_errors
from lidar_engine.tools.typescript.output import read_errors
from support.checking import places, warm
from support.garble import assert_never_falsely_clean
from support.node_projects import (
    VUE,
    WRONG,
    codes,
    cold_tsc,
    installed,
    own_modules,
    rows,
    run_tool,
    tsc_project,
    used_as_number,
    written,
)
from support.projects import COMPILER_OPTIONS, is_alive, tsconfig, wait_until
from support.toolchains import TYPESCRIPT, corpus_sources, node_modules

pytestmark = pytest.mark.anyio
both_routes = pytest.mark.parametrize("version", ["ts5", "ts7"])


@both_routes
async def test_a_base_config_and_typings_are_installed_later(projects, version):
    config = '{"extends": "@company/base/tsconfig.json", "include": ["src"]}'
    project = tsc_project(projects, version, {"tsconfig.json": config} | used_as_number(""))
    options = COMPILER_OPTIONS | {"lib": ["es5"], "types": ["*"] if version == "ts7" else None}
    async with warm(project, "tsc") as checker:
        assert "tsconfig.json TS6053" in codes(await checker.check())
        project.write({"node_modules/@company/base/tsconfig.json": json.dumps({"compilerOptions": options})})
        project.write(installed("@types/first", "declare const other: number;\n"))
        assert codes(await checker.check()) == ["src/use.ts TS2304"]
        project.write(installed("@types/second", "declare const value: number;\n"))
        assert codes(await checker.check()) == []


@both_routes
async def test_a_syntax_error_makes_the_run_partial(projects, version):
    project = tsc_project(projects, version, {"src/old.ts": WRONG, "src/a.ts": "export const a = 1;\n"})
    async with warm(project, "tsc") as checker:
        before = await checker.check()
        project.write({"src/a.ts": "export const a = ;\n"})
        run = await checker.check()
        assert (run.outcome, codes(run), run.covers("src/old.ts")) == ("partial", ["src/a.ts TS1109"], False)
        assert run.diagnostics[0].is_first_stage
        project.write({"src/a.ts": "export const a = 1;\n"})
        assert await checker.check() == before


@both_routes
async def test_a_config_that_is_empty_missing_or_broken_is_an_error(projects, version):
    project = tsc_project(projects, version, {})
    async with warm(project, "tsc") as checker:
        assert codes(await checker.check()) == ["tsconfig.json TS18003"]
        project.write({"src/a.ts": "export {};\n", "tsconfig.json": tsconfig()[:-1]})
        assert rows(await checker.check()) == cold_tsc(project) != []
    async with warm(project, "tsc", ["tsc -p absent.json"]) as checker:
        assert [found.file for found in (await checker.check()).diagnostics] == ["absent.json"]


@both_routes
async def test_flags_are_honoured_but_nothing_is_written(projects, version):
    config = tsconfig(noEmit=False, incremental=True, outDir="out", rootDir="src", declaration=True)
    project = tsc_project(
        projects, version, {"tsconfig.json": config, "src/a.ts": "const idle = 1;\nexport {};\n"}
    )
    command = "tsc -w --noUnusedLocals --NOEMIT false --outDir lib -generateTrace trace --pretty --locale de"
    async with warm(project, "tsc", [command], os.environ | {"FORCE_COLOR": "1"}) as checker:
        assert [found.message for found in (await checker.check()).diagnostics] == [
            "'idle' is declared but its value is never read."
        ]
    for misuse in ("tsc --noSuchFlag", "tsc --jsxFactory"):
        async with warm(project, "tsc", [misuse]) as checker:
            run = await checker.check()
            assert run.outcome == "failed" and misuse[6:] in run.message
    assert written(project) == []


@both_routes
async def test_a_command_may_name_its_files(projects, version):
    project = projects.plain(own_modules(TYPESCRIPT[version]) | {"a.ts": WRONG, "b.ts": WRONG})
    async with warm(project, "tsc", ["tsc --noEmit --lib es5 --skipLibCheck a.ts"]) as checker:
        assert places(await checker.check()) == ["a.ts:1"]


@both_routes
async def test_files_as_people_save_them(projects, version):
    nested = 'export const f: (a: { b: number }) => void = (a: { b: "é" }) => {};\n'
    files = {
        "src/bom (1).ts": b"\xef\xbb\xbf" + WRONG.encode(),
        "src/wide.ts": WRONG.encode("utf-16"),
        "src/[id]/中文.ts": f"// one\r\n/* 😀 */ {nested}",
    }
    project = tsc_project(projects, version, files)
    async with warm(project, "tsc") as checker:
        found = rows(await checker.check())
    assert found == cold_tsc(project) and len(found) == 3 and "\n  Types of parameters" in found[0][4]


async def test_the_errors_nearest_to_an_edit_are_reported_first(projects, monkeypatch):
    monkeypatch.setattr(early_errors, "_GRACE_SECONDS", 0)
    files = used_as_number('import { value } from "./lib";') | {"src/lib.ts": "export const value = 1;\n"}
    # Its check takes long enough for the first error to be reported meanwhile.
    slow = 'import { checked } from "./use";\n' + "[checked].map((each) => [each]);\n" * 2000
    project = tsc_project(projects, "ts5", files | {"src/z.ts": slow + 'import { value } from "./lib";\n'})
    async with warm(project, "tsc") as checker:
        await checker.check()
        project.write({"src/lib.ts": 'export const value = "x";\n'})
        await checker.check()
    (early,) = checker.early
    assert (early.outcome, places(early)) == ("partial", ["src/use.ts:2"])
    assert not early.covers("src/z.ts")


async def test_a_worker_that_died_is_replaced_and_none_is_left(projects):
    project = tsc_project(projects, "ts5", {"src/a.ts": "export {};\n"})
    async with warm(project, "tsc") as checker:
        await checker.check()
        (first,) = checker.runner.resident_pids()
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: not is_alive(first))
        project.write({"src/a.ts": WRONG})
        assert places(await checker.check()) == ["src/a.ts:1"]
        (second,) = checker.runner.resident_pids()
    assert not is_alive(second)


def test_garbled_output_is_never_clean(projects):
    done = run_tool(
        tsc_project(projects, "ts7", {"src/a.ts": WRONG, "src/b.ts": WRONG}), "tsc", "--pretty", "false"
    )

    def read(finished):
        try:
            errors = read_errors(finished)
        except ProcessError as error:
            return Run.failed(str(error))
        return Run.complete(
            Diagnostic(e.file or "tsconfig.json", *e.at, str(e.code), e.message) for e in errors
        )

    assert_never_falsely_clean(read, Finished(done.returncode, done.stdout.encode(), b""))


async def test_vue_tsc(projects):
    child = '<script setup lang="ts">\ndefineProps<{ count: number }>();\n</script>\n'
    parent = '<script setup lang="ts">\nimport Child from "./Child.vue";\n</script>\n'
    files = {
        "node_modules": node_modules(*VUE),
        "package.json": '{"devDependencies": {"vue": "3", "vue-tsc": "3"}}',
        "tsconfig.json": '{"files": [], "references": [{"path": "tsconfig.app.json"}]}',
        "tsconfig.app.json": tsconfig(jsx="preserve"),
        "src/Child.vue": child,
        "src/App.vue": f'{parent}<template>\n  <Child :count="1" />\n</template>\n',
    }
    project = projects.plain(files)
    async with warm(project, "vue-tsc") as checker:
        assert replace(await checker.check(), checked=None) == Run.complete([], reads=checker.last.reads)
        assert written(project) == []
        project.edit("src/Child.vue", "number", "string")
        run = await checker.check()
    assert (run.outcome, places(run)) == ("complete", ["src/App.vue:5"])
    assert rows(run) == cold_tsc(project, "-p", "tsconfig.app.json", program="vue-tsc")


@both_routes
@pytest.mark.slow
async def test_a_real_package_with_planted_errors(projects, version):
    project = tsc_project(
        projects, version, corpus_sources("rxjs") | {"tsconfig.json": tsconfig(lib=["es2022", "dom"])}
    )
    async with warm(project, "tsc") as checker:
        await checker.check()
        project.edit(
            "src/internal/util/isFunction.ts", "isFunction(value: any)", "isFunction(value: any, b: 1)"
        )
        project.edit("src/internal/operators/map.ts", "let index = 0;", 'let index: number = "0";')
        project.write({"src/internal/util/noop.ts": None})
        run = await checker.check()
    assert rows(run) == cold_tsc(project) and {"TS2554", "TS2322", "TS2307"} <= {row[3] for row in rows(run)}
