"""svelte-check, `astro check`, Angular's compiler, stylelint and jsconfig.json, against the real programs."""

import json
import os

import pytest

from support.checking import plan_of, warm
from support.node_projects import ESLINT, written
from support.planning import BARE
from support.projects import COMPILER_OPTIONS, tsconfig
from support.toolchains import TYPESCRIPT, node_modules

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

SVELTE_KIT = (
    *("svelte@5.38.0", "svelte-check@4.3.1", TYPESCRIPT["ts5"]),
    *("@sveltejs/kit@2.52.2", "@sveltejs/vite-plugin-svelte@6.2.1", "vite@6.4.1"),
)
ASTRO = ("astro@5.15.3", "@astrojs/check@0.9.4", TYPESCRIPT["ts5"])
ANGULAR = (
    *(f"@angular/{name}@19.2.14" for name in ("core", "compiler", "compiler-cli")),
    *("typescript@5.8.3", "rxjs@7.8.2", "zone.js@0.15.1"),
)
STYLELINT = ("stylelint@16.25.0",)
EXTENDS_KIT = {"extends": "./.svelte-kit/tsconfig.json"}
ANGULAR_JSON = json.dumps(
    {"projects": {"shop": {"architect": {"build": {"options": {"tsConfig": "tsconfig.app.json"}}}}}}
)


def manifest(packages, **scripts):
    versions = dict(each.rsplit("@", 1) for each in packages)
    return {"package.json": json.dumps({"type": "module", "scripts": scripts, "devDependencies": versions})}


def make(projects, packages, files, **scripts):
    return projects.plain(manifest(packages, **scripts) | {"node_modules": node_modules(*packages)} | files)


def found(run):
    assert run.outcome != "failed", run.message
    return [f"{each.file}:{each.line}:{each.column} {each.code}" for each in run.diagnostics]


def names(project):
    return [spec.name for spec in plan_of(project).specs]


async def test_svelte_check_sees_the_types_that_sveltekit_would_generate_now(projects):
    page = (
        '<script lang="ts">\n  let { data } = $props();\n  const due: number = data.due;\n</script>\n{due}\n'
    )
    files = {
        "svelte.config.js": "export default {};\n",
        "tsconfig.json": json.dumps(EXTENDS_KIT | {"compilerOptions": {"skipLibCheck": True}}),
        "src/app.html": "%sveltekit.head% %sveltekit.body%",
        "src/routes/+page.ts": "export const load = () => ({ due: 1 });\n",
        "src/routes/+page.svelte": page,
    }
    project = make(
        projects, SVELTE_KIT, files, check="svelte-kit sync && svelte-check --tsconfig ./tsconfig.json"
    )
    assert names(project) == ["svelte-check", "svelte-kit", "svelte-check#2"]
    async with warm(project, "svelte-check") as checker:
        run = await checker.check()
        assert found(run) == [] and {"src/routes/+page.svelte", "src/routes/+page.ts"} <= run.checked
        assert written(project) == []
        project.write(
            {
                ".svelte-kit/tsconfig.json": '{"include": ["stale"]}',
                "src/routes/new/+page.ts": 'export const load = () => ({ due: "x" });\n',
                "src/routes/new/+page.svelte": page,
                "src/Broken.svelte": "{#if}\n",
            }
        )
        run = await checker.check()
    assert found(run)[0].startswith("src/Broken.svelte:1:") and not run.covers("src/Broken.svelte")
    assert found(run)[-1] == "src/routes/new/+page.svelte:3:9 TS2322"


async def test_astro_check_sees_the_collections_as_they_are_now(projects):
    collections = """\
import { defineCollection, z } from "astro:content";
const loader = () => [{ id: "a", title: "A" }];
export const collections = { posts: defineCollection({ loader, schema: z.object({ title: z.string() }) }) };
"""
    page = """\
---
import { getCollection } from "astro:content";
const titles: string[] = (await getCollection("posts")).map((post) => post.data.title);
---
{titles}
"""
    config = {"extends": "astro/tsconfigs/strict", "include": [".astro/types.d.ts", "src"]}
    files = {"tsconfig.json": json.dumps(config), "src/content.config.ts": collections, "idle.ts": ""}
    project = make(
        projects, ASTRO, files | {"src/pages/index.astro": page, "astro.config.js": "export default {};"}
    )
    assert names(project) == ["astro"]
    async with warm(project, "astro") as checker:
        run = await checker.check()
        assert (found(run), run.checked) == ([], {"src/content.config.ts", "src/pages/index.astro"})
        assert written(project) == []
        assert not {".astro", ".vite"}.intersection(os.listdir(project.root / "node_modules"))
        project.edit("src/content.config.ts", "z.string()", "z.string().optional()")
        assert found(await checker.check()) == ["src/pages/index.astro:3:7 TS2322"]


async def test_angular_checks_templates_with_the_config_that_angular_json_names(projects):
    options = COMPILER_OPTIONS | {
        "lib": ["es2022", "dom"],
        "experimentalDecorators": True,
        "skipLibCheck": True,
    }
    files = {
        "angular.json": ANGULAR_JSON,
        "tsconfig.json": json.dumps(
            {"compilerOptions": options, "angularCompilerOptions": {"strictTemplates": True}}
        ),
        "tsconfig.app.json": '{"extends": "./tsconfig.json", "files": ["src/bill.ts"]}',
        "src/bill.spec.ts": "describe();\n",
        "src/bill.html": "<p>{{ due }}</p>\n",
        "src/bill.ts": 'import { Component } from "@angular/core";\n'
        '@Component({ selector: "x-bill", templateUrl: "./bill.html" })\nexport class Bill { due = 3; }\n',
    }
    project = make(projects, ANGULAR, files)
    assert names(project) == ["ngc"]
    async with warm(project, "ngc") as checker:
        run = await checker.check()
        assert (found(run), run.checked, written(project)) == ([], {"src/bill.ts"}, [])
        project.write({"src/bill.html": "<p>{{ owed }}</p>\n<x-other />\n"})
        project.edit("src/bill.ts", "due =", "due: string =")
        expected = ["src/bill.html:1:7 TS2339", "src/bill.html:2:1 NG8001", "src/bill.ts:3:21 TS2322"]
        assert found(await checker.check()) == expected
        project.edit("src/bill.ts", "./bill.html", "./gone.html")
        assert (await checker.check()).outcome == "partial"


def test_nx_names_angulars_config_from_the_top_of_its_workspace(projects):
    build = {"executor": "@angular/build:application", "options": {"tsConfig": "shop/tsconfig.app.json"}}
    files = {
        "nx.json": "{}",
        "shop/project.json": json.dumps({"targets": {"build": build}}),
        "shop/tsconfig.json": '{"files": [], "references": [{"path": "tsconfig.app.json"}]}',
        "shop/tsconfig.app.json": '{"files": ["main.ts"]}',
    }
    [spec] = plan_of(make(projects, ANGULAR, files)).specs
    assert (spec.name, spec.label) == ("ngc:shop", "ngc --noEmit -p tsconfig.app.json")


async def test_stylelint_follows_what_its_config_reads_and_rewrites_nothing(projects):
    config = """\
import { readFile } from "node:fs/promises";
const rules = { "block-no-empty": true, "color-hex-length": await readFile("hex.txt", "utf8") };
export default { rules, cache: true };
"""
    files = {"stylelint.config.js": config, "hex.txt": "short", ".gitignore": "made\nnode_modules\n"}
    project = make(projects, STYLELINT, files | {"a.css": "a { color: #fff; }\n", "made/b.css": "a {}\n"})
    async with warm(project, "stylelint") as checker:
        assert found(await checker.check()) == []
        assert written(project) == ["!! made/"]
        project.write({"hex.txt": "long"})
        assert found(await checker.check()) == ["a.css:1:12 color-hex-length"]
        project.write({"new/c.css": "a {\n"})
        run = await checker.check()
        assert (found(run)[1], run.outcome) == ("new/c.css:1:1 CssSyntaxError", "partial")
        project.write({"stylelint.config.js": "throw new Error('broken rules');"})
        assert (await checker.check()).outcome == "failed"
    project.write(manifest(STYLELINT, lint="stylelint --fix a.css") | {"stylelint.config.js": config})
    async with warm(project, "stylelint") as checker:
        assert found(await checker.check()) == ["a.css:1:12 color-hex-length"]


@pytest.mark.parametrize("version", ["ts5", "ts7"])
async def test_a_jsconfig_is_checked(projects, version):
    config = {"compilerOptions": {"checkJs": True, "lib": ["es5"]}, "include": ["src"]}
    files = {"jsconfig.json": json.dumps(config), "src/a.js": "export const a = 1;\n"}
    project = make(
        projects, [TYPESCRIPT[version]], files | {"src/b.js": 'import { a } from "./a";\na.toFixed();\n'}
    )
    async with warm(project, "tsc") as checker:
        assert found(await checker.check()) == []
        project.edit("src/a.js", "1", "true")
        assert found(await checker.check()) == ["src/b.js:2:3 TS2339"]


def test_a_jsconfig_that_is_only_for_an_editor_is_left_alone(projects):
    plan = plan_of(projects.plain(manifest([]) | {"jsconfig.json": "{}", "a.js": ""}), environ=BARE)
    assert (plan.specs, plan.not_run) == ((), ())


@pytest.mark.parametrize(
    ("name", "packages", "files"),
    [
        ("svelte-check", SVELTE_KIT, {}),
        ("astro", ASTRO, {}),
        ("ngc", ANGULAR, {"angular.json": ANGULAR_JSON}),
        ("stylelint", STYLELINT, {".stylelintrc": "{}"}),
        ("tsc", [TYPESCRIPT["ts5"]], {"jsconfig.json": "{}"}),
    ],
)
def test_a_tool_that_is_not_installed_is_named_and_fails_nothing(projects, name, packages, files):
    plan = plan_of(projects.plain(manifest(packages) | files), environ=BARE)
    assert (plan.specs, [check.name for check in plan.not_run]) == ((), [name])
    assert "npm install" in plan.not_run[0].advice


@pytest.mark.parametrize(
    ("config", "command", "made"),
    [
        (EXTENDS_KIT, "svelte-kit sync", ".svelte-kit/tsconfig.json"),
        ({"files": [], "references": [{"path": ".nuxt/app.json"}]}, "nuxt prepare", ".nuxt/app.json"),
    ],
)
def test_tsc_waits_for_generated_types_and_names_their_command(projects, config, command, made):
    project = make(projects, [TYPESCRIPT["ts5"]], {"tsconfig.json": json.dumps(config), "a.ts": ""})
    plan = plan_of(project)
    assert plan.specs == () and f"npx {command}" in plan.not_run[0].advice
    project.write({made: "{}"})
    assert names(project) == ["tsc"]


async def test_without_the_types_of_astro_tsc_checks_all_else(projects):
    source = """\
/// <reference path="../.astro/types.d.ts" />
import { getCollection } from "astro:content";
export const ids = getCollection(import.meta.env.KIND).map((post) => post.id);
export const a: number = "x";
"""
    files = {"astro.config.mjs": "", "tsconfig.json": tsconfig(), "src/a.ts": source}
    project = make(projects, [TYPESCRIPT["ts5"]], files, typecheck="tsc")
    assert "npx astro sync" in plan_of(project).not_run[0].advice
    async with warm(project, "tsc") as checker:
        assert found(await checker.check()) == ["src/a.ts:4:14 TS2322"]


async def test_without_the_types_of_next_all_else_is_checked(projects):
    page = 'import logo from "./logo.png";\nexport const a: number = "x";\nexport type P = PageProps<"/">;\n'
    files = {"next.config.mjs": "", "tsconfig.json": tsconfig(), "src/page.ts": page}
    project = make(projects, [TYPESCRIPT["ts5"]], files | manifest(["next@15.5.0"]))
    assert "npx next typegen" in plan_of(project).not_run[0].advice
    async with warm(project, "tsc") as checker:
        assert found(await checker.check()) == ["src/page.ts:2:14 TS2322"]
    project.write({"next-env.d.ts": "export {};\n"})
    assert plan_of(project).not_run == ()
    async with warm(project, "tsc") as checker:
        assert len(found(await checker.check())) == 3


def test_eslint_names_the_command_that_makes_nuxts_config(projects):
    config = "import withNuxt from './.nuxt/eslint.config.mjs'\n"
    project = make(projects, [ESLINT[9]], {"eslint.config.mjs": config})
    assert "npx nuxt prepare" in plan_of(project).specs[0].problem
    project.write({".nuxt/eslint.config.mjs": ""})
    assert plan_of(project).specs[0].problem == ""
