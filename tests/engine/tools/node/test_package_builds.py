"""A package whose task depends on `^build` is checked against the packages below it as they are now."""

import json
import os
from pathlib import Path

import pytest

from support.checking import plan_of, warm
from support.node_projects import TYPED_ESLINT, codes, own_modules, run_tool, written
from support.projects import COMPILER_OPTIONS
from support.toolchains import TYPESCRIPT

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

SMALL = COMPILER_OPTIONS | {"lib": ["es5"], "skipLibCheck": True}
EMITTING = SMALL | {"noEmit": False, "declaration": True, "outDir": "dist", "rootDir": "src"}
NEEDS_BUILD = {"dependsOn": ["^build"]}
TURBO = {"turbo.json": json.dumps({"tasks": {"typecheck": NEEDS_BUILD, "lint": NEEDS_BUILD}})}
STALE = {"packages/rate/dist/index.d.ts": "export declare const rate: number;\n"}
BILL = "packages/bill/src/index.ts"


def shop(projects, packages=(TYPESCRIPT["ts5"],), build="tsc", files=TURBO):
    """bill uses tax, which passes on a value of rate's. Each sees only what it lists, as under pnpm."""
    sources = {
        "rate": "export const rate: number = 2;\n",
        "tax": 'import { rate } from "rate";\nexport const tax = rate;\nexport { rate } from "rate";\n',
        "bill": 'import { rate, tax } from "tax";\nexport const due: number = tax;\nrate.toFixed();\n',
    }
    made = {"package.json": '{"workspaces": ["packages/*"]}', ".gitignore": "dist\nnode_modules\n"}
    for (name, source), below in zip(sources.items(), ["", "rate", "tax"], strict=True):
        manifest = {
            "name": name,
            "type": "module",
            "exports": {".": {"types": "./dist/index.d.ts"}},
            "scripts": {"build": build if name == "rate" else "rimraf dist && tsc"},
            "dependencies": {below: "*"} if below else {},
        }
        made[f"packages/{name}/package.json"] = json.dumps(manifest)
        made[f"packages/{name}/tsconfig.json"] = json.dumps({"compilerOptions": EMITTING, "include": ["src"]})
        made[f"packages/{name}/src/index.ts"] = source
        made |= {f"packages/{name}/node_modules/{below}": Path(f"../../{below}")} if below else {}
    return projects.plain(own_modules(*packages) | made | files)


def found(run):
    assert run.outcome == "complete", run.message
    return codes(run)


@pytest.mark.parametrize("version", ["ts5", "ts7"])
async def test_an_edit_reaches_through_two_builds_whatever_is_on_disk(projects, version):
    project = shop(projects, [TYPESCRIPT[version]])
    async with warm(project, "tsc:packages/bill") as checker:
        assert (found(await checker.check()), written(project)) == ([], [])
        project.write(STALE | {"packages/rate/src/index.ts": "export const rate: boolean = true;\n"})
        assert found(await checker.check()) == [f"{BILL} TS2322", f"{BILL} TS2339"]
    assert os.listdir(project.root / "packages/rate/dist") == ["index.d.ts"]


async def test_the_old_output_of_a_deleted_source_is_not_seen(projects):
    project = shop(projects)
    assert run_tool(project, "tsc", "-b", "packages/rate", "packages/tax").returncode == 0
    async with warm(project, "tsc:packages/bill") as checker:
        assert found(await checker.check()) == []
        (project.root / "packages/tax/src/index.ts").rename(project.root / "packages/tax/src/main.ts")
        assert found(await checker.check()) == [f"{BILL} TS2307"]


async def test_a_package_that_reads_its_own_output_gets_that_built_too(projects):
    test = 'import { tax } from "../dist/index.js";\nexport const due: number = tax;\n'
    config = json.dumps({"compilerOptions": SMALL})
    files = {"packages/tax/test/tsconfig.json": config, "packages/tax/test/tax.ts": test}
    project = shop(projects, files=TURBO | files)
    async with warm(project, "tsc:packages/tax/test") as checker:
        assert found(await checker.check()) == []
        project.edit("packages/tax/src/index.ts", "tax = rate", "tax = !rate")
        assert found(await checker.check()) == ["packages/tax/test/tax.ts TS2322"]


async def test_typed_lint_rules_see_the_same(projects):
    config = """\
import ts from "typescript-eslint";
const languageOptions = { parserOptions: { projectService: true } };
const rules = { "@typescript-eslint/no-unsafe-assignment": "error" };
export default [ts.configs.base, { files: ["**/*.ts"], languageOptions, rules }];
"""
    project = shop(projects, TYPED_ESLINT, files=TURBO | STALE | {"packages/bill/eslint.config.js": config})
    async with warm(project, "eslint:packages/bill") as checker:
        assert found(await checker.check()) == []
        project.edit("packages/rate/src/index.ts", "number", "any")
        assert found(await checker.check()) == [f"{BILL} @typescript-eslint/no-unsafe-assignment"]


async def test_output_that_we_cannot_make_is_trusted_only_while_it_is_newer_than_its_sources(projects):
    project = shop(projects, build="tsup src/index.ts --dts")
    advice = "run `cd packages/rate && npm run build`"
    async with warm(project, "tsc:packages/tax") as checker:
        assert f"rate is missing; {advice}" in (await checker.check()).message
        project.write(STALE)
        assert found(await checker.check()) == []
        project.edit("packages/rate/src/index.ts", "2", "3")
        run = await checker.check()
        assert f"older than its sources; {advice}" in run.message
        assert not run.covers("packages/rate/src/index.ts")
        project.write(STALE)
        assert found(await checker.check()) == []


async def test_that_is_also_told_where_it_is_read_only_through_another_build(projects):
    project = shop(projects, build="tsup", files=TURBO | STALE)
    project.write(
        {"packages/tax/src/index.ts": 'import * as r from "rate";\nexport const { rate } = r, tax = 1;\n'}
    )
    project.edit("packages/rate/src/index.ts", "2", "3")
    async with warm(project, "tsc:packages/bill") as checker:
        assert "the output of rate is older" in (await checker.check()).message


@pytest.mark.parametrize(
    ("files", "waits"),
    [
        ({"turbo.json": {"pipeline": {"check-types": {"dependsOn": ["build"]}, "build": NEEDS_BUILD}}}, True),
        ({"turbo.jsonc": {"tasks": {"bill#typecheck": {"dependsOn": ["tax#build"]}}}}, True),
        ({"turbo.json": {"tasks": {"build": NEEDS_BUILD}}}, True),
        ({"turbo.json": {"tasks": {"build": NEEDS_BUILD, "typecheck": {}}}}, False),
        ({"turbo.json": {}, "packages/bill/turbo.json": {"tasks": {"typecheck": NEEDS_BUILD}}}, True),
        ({"nx.json": {"targetDefaults": {"typecheck": NEEDS_BUILD}}}, True),
        (
            {
                "nx.json": {},
                "packages/bill/project.json": {
                    "targets": {"typecheck": {"dependsOn": [{"target": "build", "dependencies": True}]}}
                },
            },
            True,
        ),
        ({}, False),
    ],
)
def test_the_task_graph_decides(projects, files, waits):
    project = shop(projects, files={path: json.dumps(value) for path, value in files.items()})
    [spec] = (spec for spec in plan_of(project).specs if spec.name == "tsc:packages/bill")
    assert [build.name for build in getattr(spec.options, "builds", ())] == ["rate", "tax"] * waits
