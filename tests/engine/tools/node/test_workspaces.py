"""Which checkers a repository gets, and how its packages see each other."""

import json
import os
import shutil
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.checking import places, plan_of, warm
from support.node_projects import (
    BUILT,
    ESLINT,
    WRONG,
    codes,
    cold_tsc,
    own_modules,
    rows,
    run_tool,
    workspace,
    written,
)
from support.projects import COMPILER_OPTIONS, Folder, tsconfig
from support.toolchains import CACHE, TYPESCRIPT, node_modules, require, sh

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
both_routes = pytest.mark.parametrize("version", ["ts5", "ts7"])

USES = {"core": [], "mid": ["core"], "app": ["mid"], "other": []}
SOURCES = {
    "packages/core/src/index.ts": 'export { base } from "./base.js";\n',
    "packages/core/src/base.ts": "export const base = (): number => 1;\n",
    "packages/mid/src/index.ts": 'import { base } from "@app/core";\nexport const passed = base();\n',
    "packages/app/src/index.ts": 'import { passed } from "@app/mid";\nexport const end: number = passed;\n',
    "packages/other/src/index.ts": "export {};\n",
}
SOLUTION = {
    "tsconfig.json": json.dumps({"files": [], "references": [{"path": f"packages/{p}"} for p in USES]})
}


def names(project, commands=None):
    return sorted(spec.name for spec in plan_of(project, commands).specs)


@asynccontextmanager
async def all_warm(project):
    async with AsyncExitStack() as stack:
        yield {
            name.rpartition("/")[2]: await stack.enter_async_context(warm(project, name))
            for name in names(project)
        }


async def check_all(checkers):
    """All errors, and the packages that were run."""
    before = {name: checker.runs for name, checker in checkers.items()}
    runs = [await checker.check() for checker in checkers.values()]
    assert [run.message for run in runs if run.outcome != "complete"] == []
    found = sorted(row for run in runs for row in rows(run))
    return found, {name for name, checker in checkers.items() if checker.runs > before[name]}


@both_routes
@pytest.mark.parametrize("references", [False, True])
async def test_an_edit_reruns_its_package_and_those_that_depend_on_it(projects, version, references):
    project = projects.plain(workspace(version, USES, references) | SOURCES)
    async with all_warm(project) as checkers:
        assert await check_all(checkers) == ([], set(USES))
        assert written(project) == []
        project.edit("packages/core/src/base.ts", "number => 1", 'string => "x"')
        found, rerun = await check_all(checkers)
        assert ([row[0] for row in found], rerun) == (["packages/app/src/index.ts"], {"core", "mid", "app"})
        project.edit("packages/app/src/index.ts", "number", "string")
        assert await check_all(checkers) == ([], {"app"})


@both_routes
async def test_references_give_what_a_build_gives_however_stale_its_output(projects, version, tmp_path):
    project = projects.plain(workspace(version, USES, True) | SOURCES | SOLUTION | {".gitignore": "dist\n"})
    assert run_tool(project, "tsc", "-b").returncode == 0
    async with all_warm(project) as checkers:
        await check_all(checkers)
        project.write(
            {
                "packages/core/src/base.ts": None,
                "packages/core/src/moved.ts": f'export const base = () => "x";\n{WRONG}',
                "packages/core/src/index.ts": 'export { base } from "./moved.js";\n',
            }
        )
        found, _ = await check_all(checkers)
    assert found == cold_tsc(project, "-b") and len(found) == 2


@both_routes
async def test_a_reference_keeps_its_own_options_and_aliases(projects, version):
    library = BUILT | {"strict": False, "paths": {"~/*": ["./src/*"]}, "outDir": "${configDir}/build"}
    app = BUILT | {"paths": {"lib/*": ["../lib/build/*"]}}
    files = {
        "lib/tsconfig.json": json.dumps({"compilerOptions": library, "include": ["src"]}),
        "lib/src/one.ts": "export const one = [1][0] + 1;\n",
        "lib/src/index.ts": 'import { one } from "~/one";\nexport const two = one, loose = null;\n',
        "app/tsconfig.json": json.dumps({"compilerOptions": app, "references": [{"path": "../lib"}]}),
        "app/src/main.ts": 'import { two, loose } from "lib/index";\nlet a: string = loose;\na = two;\n',
    }
    project = projects.plain(own_modules(TYPESCRIPT[version]) | files)
    async with warm(project, "tsc:app") as checker:
        assert places(await checker.check()) == ["app/src/main.ts:3"]
    assert written(project) == []


async def test_packages_share_one_process_and_recover_from_resting(projects):
    project = projects.plain(
        workspace("ts5", USES | {"spare": []}, True) | SOURCES | {"packages/spare/src/a.ts": ""}
    )
    async with all_warm(project) as checkers:
        await check_all(checkers)
        pids = {pid for checker in checkers.values() for pid in checker.runner.resident_pids()}
        assert len(pids) <= max(1, len(os.sched_getaffinity(0)) // 2)
        project.edit("packages/app/src/index.ts", "number", "string")
        assert places(await checkers["app"].check()) == ["packages/app/src/index.ts:2"]


@pytest.mark.parametrize(
    ("manager", "command"),
    [("pnpm@10.18.0", "pnpm install"), ("yarn@1.22.22", "yarn install"), (None, "npm install --no-audit")],
)
async def test_a_workspace_as_its_package_manager_installs_it(projects, manager, command, tmp_path):
    files = {path: text for path, text in workspace("ts5", USES).items() if "node_modules" not in path}
    top = {"private": True, "workspaces": ["packages/*"], "devDependencies": {"typescript": "5.9.3"}}
    settings = {"pnpm-workspace.yaml": "packages: [packages/*]\nlinkWorkspacePackages: true\n"}
    files = {path: text.replace('"type"', '"version": "1.0.0", "type"') for path, text in files.items()}
    project = projects.plain(
        files | SOURCES | {"package.json": json.dumps(top)} | (settings if "pnpm" in command else {})
    )
    program, *arguments = command.split()
    registry = sh("npm", "config", "get", "registry", cwd=tmp_path).strip()
    launcher = node_modules(manager) / ".bin" / program if manager else require(program)
    sh(launcher, *arguments, "--prefer-offline", "--registry", registry, cwd=project.root)
    async with warm(project, "tsc:packages/app") as checker:
        assert places(await checker.check()) == [] and checker.runner.resident_pids()
        project.edit("packages/core/src/base.ts", "number => 1", 'string => "x"')
        assert places(await checker.check()) == ["packages/app/src/index.ts:2"]


async def test_yarn_plug_and_play(projects, tmp_path):
    tools = dict(package.split("@") for package in (TYPESCRIPT["ts5"], ESLINT[9], "mitt@3.0.1"))
    registry = sh("npm", "config", "get", "registry", cwd=tmp_path).strip()
    settings = {
        "npmRegistryServer": registry,
        "unsafeHttpWhitelist": [urlsplit(registry).hostname],
        "globalFolder": str(CACHE / "yarn"),
        "enableImmutableInstalls": False,
        "enableTelemetry": False,
    }
    files = {
        ".yarnrc.yml": json.dumps(settings),
        "package.json": json.dumps({"type": "module", "devDependencies": tools}),
        "eslint.config.js": 'export default [{ files: ["src/*.js"], rules: { "no-debugger": 2 } }];\n',
        "tsconfig.json": tsconfig(),
        "src/a.ts": 'import mitt from "mitt";\nexport const bus: number = mitt();\n',
        "src/b.js": "debugger;\n",
    }
    project = projects.plain(files)
    sh(node_modules("@yarnpkg/cli-dist@4.18.1") / ".bin/yarn", "install", cwd=project.root)
    async with warm(project, "tsc") as types, warm(project, "eslint", ["eslint src"]) as lint:
        assert codes(await types.check()) == ["src/a.ts TS2322"]
        assert codes(await lint.check()) == ["src/b.js no-debugger"]


async def test_a_package_linked_from_outside_the_project(projects, tmp_path):
    outside = Folder(tmp_path / "outside").write({"package.json": "{}", "index.d.ts": "export const a: 1;\n"})
    files = {"node_modules/linked": outside.root, "src/a.ts": 'export { a } from "linked";\n'}
    project = projects.plain(own_modules(TYPESCRIPT["ts5"]) | files | {"tsconfig.json": tsconfig()})
    async with warm(project, "tsc") as checker:
        assert places(await checker.check()) == []
        outside.write({"index.d.ts": "export const b: 1;\n"})
        assert places(await checker.check()) == ["src/a.ts:1"]


def test_build_commands_and_solutions_become_one_checker_for_each_package(projects):
    project = projects.plain(workspace("ts5", USES, True) | SOURCES | SOLUTION)
    every = sorted(f"tsc:packages/{name}" for name in USES)
    assert names(project) == names(project, ["tsc -b"]) == names(project, ["npx tsc --noEmit"]) == every
    assert names(project, ["tsc --build -v packages/mid"]) == ["tsc:packages/core", "tsc:packages/mid"]
    assert names(project, ["tsc -p packages/mid"]) == ["tsc:packages/mid"]


def test_shared_settings_and_fixtures_are_not_packages(projects):
    base = json.dumps({"compilerOptions": COMPILER_OPTIONS})
    extra = {"tsconfig.json": base, "vitest.config.ts": "", "packages/app/fixtures/one/tsconfig.json": base}
    project = projects.plain(workspace("ts5", USES) | SOURCES | extra)
    assert names(project) == sorted(f"tsc:packages/{name}" for name in USES)
    project.write({"scripts/release.ts": ""})
    assert "tsc" in names(project)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, "cd web && npm install -D typescript"),
        ({"pnpm-lock.yaml": "", "package.json": '{"devDependencies": {"typescript": "5"}}'}, "pnpm install"),
        ({"web/package.json": '{"packageManager": "yarn@1.22.22"}'}, "cd web && yarn add -D typescript"),
    ],
)
def test_a_missing_compiler_is_named_with_its_install_command(projects, tmp_path, files, command):
    project = projects.plain({"web/package.json": "{}", "web/tsconfig.json": tsconfig()} | files)
    only_node = Folder(tmp_path / "bin").write({"node": Path(shutil.which("node"))})
    (spec,) = plan_of(project, environ={"PATH": str(only_node.root)}).specs
    assert (spec.name, spec.problem) == ("tsc:web", f"not installed; run `{command}`")
