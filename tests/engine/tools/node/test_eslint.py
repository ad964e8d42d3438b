"""Resident ESLint against the real program."""

import json
import os

import pytest

from support.checking import places, plan_of, warm
from support.node_projects import ESLINT, TYPED_ESLINT, codes, run_tool, written
from support.projects import tsconfig
from support.toolchains import node_modules

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

RULES = {"no-debugger": "error", "no-var": "warn"}
FLAT = {
    "eslint.config.js": f"export default [{{ ignores: ['skipped/'] }}, {{ rules: {json.dumps(RULES)} }}];\n"
}
# A local rule that logs each file that it sees, outside the project.
LOGGING = """\
import { appendFileSync } from "node:fs";
console.log("noise from the config");
const log = { create: (context) => (appendFileSync(process.env.LINT_LOG, context.filename + "\\n"), {}) };
export default [{ plugins: { local: { rules: { log } } }, rules: { "local/log": 2, "no-debugger": 2 } }];
"""
TYPED = """\
import tseslint from "typescript-eslint";
export default [{
  files: ["src/*.ts"],
  languageOptions: { parser: tseslint.parser, parserOptions: { %s: true } },
  plugins: { ts: tseslint.plugin },
  rules: { "ts/no-floating-promises": "error" },
}];
"""


def make(projects, files, packages=(ESLINT[9],), lint=None):
    manifest = json.dumps({"type": "module", "scripts": {"lint": lint} if lint else {}})
    return projects.plain({"package.json": manifest, "node_modules": node_modules(*packages)} | files)


async def test_only_changed_files_are_linted_again(projects):
    project = make(projects, {"eslint.config.js": LOGGING, "a.js": "debugger;\n", "b.js": ""})
    log = projects.outside() / "log"
    async with warm(project, "eslint", environ=os.environ | {"LINT_LOG": str(log)}) as checker:
        await checker.check()
        log.unlink()
        project.write({"b.js": "debugger;\n", "c.js": ""})
        assert places(await checker.check()) == ["a.js:1", "b.js:1"]
    assert sorted(log.read_text().split()) == [f"{project.root}/b.js", f"{project.root}/c.js"]


async def test_the_scripts_flags_are_honoured_but_nothing_is_written(projects):
    script = "eslint 'src/**/*.js' --fix --cache -o report.txt -f html --rule 'semi: 2' --max-warnings=0"
    files = FLAT | {"src/a.js": "var a\n", "top.js": "debugger\n", ".eslintcache": "the user's own"}
    project = make(projects, files, lint=script)
    async with warm(project, "eslint") as checker:
        run = await checker.check()
        assert [(found.code, found.severity) for found in run.diagnostics] == [
            ("no-var", "error"),
            ("semi", "error"),
        ]
        assert written(project) == []
        project.write({"src/new.js": "1\n", "src/new.mjs": "1\n", "top.js": "1\n"})
        assert codes(await checker.check())[2:] == ["src/new.js semi"]


async def test_bulk_suppressions_apply(projects):
    project = make(projects, FLAT | {"a.js": "debugger;\n", "b.js": ""})
    run_tool(project, "eslint", "--suppress-all")
    async with warm(project, "eslint") as checker:
        project.write({"b.js": "debugger;\n"})
        found = (await checker.check()).diagnostics
        assert [(each.file, each.is_suppressed) for each in found] == [("a.js", True), ("b.js", False)]


@pytest.mark.parametrize("option", ["project", "projectService"])
async def test_typed_rules_follow_other_files_also_in_ci(projects, option):
    files = {
        "eslint.config.js": TYPED % option,
        "tsconfig.json": tsconfig(),
        "src/lib.ts": "export function work() {}\n",
        "src/index.ts": 'export * from "./lib";\n',
        "src/use.ts": 'import { work } from "./index";\nwork();\n',
    }
    project = make(projects, files, TYPED_ESLINT)
    async with warm(project, "eslint", environ=os.environ | {"CI": "true"}) as checker:
        assert places(await checker.check()) == []
        pids = checker.runner.resident_pids()
        project.edit("src/lib.ts", "function", "async function")
        assert places(await checker.check()) == ["src/use.ts:2"]
        for name in ("lib", "index"):  # whichever is linted first must not miss the other's edit
            project.write({"src/lib.ts": "export {};", "src/index.ts": "export {};"})
            await checker.check()
            other = {"lib": "index", "index": "lib"}[name]
            uses = f'import {{ work }} from "./{other}";\nwork();\n'
            project.write({f"src/{name}.ts": uses, f"src/{other}.ts": "export async function work() {}"})
            assert f"src/{name}.ts:2" in places(await checker.check())
        assert checker.runner.resident_pids() == pids
        project.write({"src/lib.ts": None})
        assert places(await checker.check()) == []


async def test_a_package_with_its_own_config_is_linted_once(projects):
    files = FLAT | {"web/eslint.config.js": FLAT["eslint.config.js"], "web/a.js": "debugger;\n"}
    project = make(projects, files, [ESLINT[10]])
    found = {}
    for spec in plan_of(project).specs:
        async with warm(project, spec.name) as checker:
            found[spec.name] = places(await checker.check())
    assert found == {"eslint": [], "eslint:web": ["web/a.js:1"]}
