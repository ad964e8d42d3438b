"""Whatever ESLint, a config or a plug-in looks at is an input of the resident ESLint."""

import json
from pathlib import Path

import anyio
import pytest

from support.checking import places, warm
from support.differential import assert_warm_equals_cold
from support.node_projects import ESLINT, cold_eslint, own_modules, rows
from support.subjects.eslint import SUBJECTS
from support.toolchains import node_modules, sh

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

DEBUGGER = 'export default [{ rules: { "no-debugger": 2 } }];\n'
# Reports what the config has found out, and then what the rule finds out.
TELLING = """\
import fs from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { execFileSync } from "node:child_process";
import { Worker } from "node:worker_threads";
import { once } from "node:events";
const require = createRequire(import.meta.url);
const attempt = async (work) => { try { return String(await work()); } catch { return "none"; } };
const known = await Promise.all([%s].map(attempt));
const create = (context) => ({ Program: (node) => context.report({ node, message: `${[...known, %s]}.` }) });
const plugins = { my: { rules: { tell: { create } } } };
export default [{ files: ["src/a.js"], plugins, rules: { "my/tell": 2 } }];
"""
ON_A_THREAD = (
    "const { parentPort } = require('worker_threads');"
    "parentPort.postMessage(require('fs').readFileSync('thread.txt', 'utf8'))"
)
# An expression, a change, and its value after that.
BY_CONFIG = [
    ('readFile("promise.txt")', {"promise.txt": "promise"}, "promise"),
    ('promisify(fs.readFile)("callback.txt")', {"callback.txt": "callback"}, "callback"),
    ('once(fs.createReadStream("deep/er/stream.txt"), "data")', {"deep/er/stream.txt": "stream"}, "stream"),
    ('fs.existsSync("old.flag")', {"old.flag": None}, "false"),
    ('fs.statSync("sized.txt").size', {"sized.txt": "12345"}, "5"),
    ('(await readdir("src")).includes("new.png")', {"src/new.png": ""}, "true"),
    ('require("./optional")', {"optional.json": '"required"'}, "required"),
    ('(await import("./local.js")).default', {"local.js": 'export default "imported";'}, "imported"),
    ('require("preset")', {"node_modules/preset/index.js": 'module.exports = "patched";'}, "patched"),
    (f'once(new Worker("{ON_A_THREAD}", {{ eval: true }}), "message")', {"thread.txt": "thread"}, "thread"),
]
BY_RULE = [
    ('fs.existsSync("src/logo.png")', {"src/logo.png": None}, "false"),
    ('fs.readdirSync("src").includes("later.png")', {"src/later.png": ""}, "true"),
    ('fs.readFileSync("src/b.js")', {"src/b.js": "2"}, "2"),
]


def make(projects, files, version=9):
    return projects.plain({"package.json": '{"type": "module"}'} | own_modules(ESLINT[version]) | files)


def telling(by_config, by_rule=()):
    return {
        "eslint.config.js": TELLING
        % (",".join(f"async () => {each}" for each in by_config), ",".join(by_rule))
    }


async def told(checker):
    run = await checker.check()
    assert run.diagnostics, run.message
    return run.diagnostics[0].message.removesuffix(".").split(",")


async def test_all_that_a_config_or_a_rule_reads_lists_or_probes_is_followed(projects):
    files = dict.fromkeys(
        ["src/a.js", "src/b.js", "src/logo.png", "old.flag", "sized.txt", "promise.txt"], "1"
    )
    files |= {"thread.txt": "1", "node_modules/preset/index.js": "", "node_modules/preset/package.json": "{}"}
    project = make(projects, files | telling([row[0] for row in BY_CONFIG], [row[0] for row in BY_RULE]))
    async with warm(project, "eslint") as checker:
        now = await told(checker)
        pids = checker.runner.resident_pids()
        project.write({"src/a.js": "2"})
        assert (await told(checker), checker.runner.resident_pids()) == (now, pids)
        for at, (expression, change, value) in enumerate(BY_CONFIG + BY_RULE):
            assert now[at] != value
            now[at] = value
            project.write(change)
            assert await told(checker) == now, expression


async def test_a_config_that_starts_a_program_runs_cold_each_time(projects):
    project = make(projects, {"src/a.js": "1"} | telling(['execFileSync("cat", ["src/a.js"])']))
    async with warm(project, "eslint") as checker:
        assert await told(checker) == ["1"]
        project.write({"src/a.js": "2"})
        assert await told(checker) == ["2"]


async def test_a_plug_ins_own_cache_is_no_input(projects):
    caching = ['(fs.existsSync("a.cache"), fs.writeFileSync("a.cache", "x"), readFile("a.cache"))']
    project = make(projects, {"src/a.js": "1"} | telling(caching))
    async with warm(project, "eslint") as checker:
        assert not any(path.endswith("a.cache") for path in (await checker.check()).reads)


@pytest.mark.parametrize("version", [8, 10])
async def test_it_takes_the_files_that_the_command_takes(projects, version):
    config = 'export default [{ files: ["**/*.{js,odd}"], rules: { "no-debugger": 2 } }];\n'
    files = {
        "eslint.config.js": config,
        ".gitignore": "dist\nnode_modules\n",
        "shared/x.js": "",
        "src/a.js": "",
    }
    project = make(projects, files | {"src/linked": Path("../shared")}, version)
    async with warm(project, "eslint") as checker:
        await checker.check()
        pids = checker.runner.resident_pids()
        for path in ("shared/x.js", "shared/y.js", "src/b.odd", "dist/deep/one.js", "dist/deep/two.js"):
            project.write({path: "debugger;\n"})
            assert f"{path}:1" in places(run := await checker.check())
        assert checker.runner.resident_pids() == pids
    assert rows(run) == cold_eslint(project)


async def test_a_config_that_asks_meets_end_of_input_and_cannot_pass_for_a_reply(projects):
    asking = """\
import fs from "node:fs";
fs.writeSync(1, '{"messages": []}\\n');
fs.readFileSync(0);
await new Promise((go) => process.stdin.once("%s", go).resume());
"""
    project = make(projects, {"eslint.config.js": asking % "end" + DEBUGGER, "a.js": "debugger;\n"})
    async with warm(project, "eslint") as checker:
        assert places(await checker.check()) == ["a.js:1"]
        only_a_person = (asking % "data").replace("await", "if (process.stdout.isTTY !== false) await")
        project.write({"eslint.config.js": only_a_person + DEBUGGER})
        assert places(await checker.check()) == ["a.js:1"]
        project.write({"eslint.config.js": asking % "data" + DEBUGGER})
        with anyio.fail_after(120):
            run = await checker.check()
    assert run.outcome == "failed" and "waits for something that never comes" in run.message


async def test_a_config_finds_what_pnpms_launcher_lets_it_find(projects):
    config = 'module.exports = [{ languageOptions: { parser: require("espree") }, rules: { "no-var": 2 } }];'
    manifest = json.dumps({"devDependencies": {"eslint": ESLINT[9].partition("@")[2]}})
    project = projects.plain({"package.json": manifest, "eslint.config.cjs": config, "a.js": "var a;\n"})
    sh(node_modules("pnpm@10.20.0") / ".bin/pnpm", "install", "--prefer-offline", cwd=project.root)
    async with warm(project, "eslint") as checker:
        assert places(await checker.check()) == ["a.js:1"]


@pytest.mark.parametrize(
    ("subject", "mutations"), [("plain", 20), ("imports", 6), ("project", 12), ("service", 10)]
)
async def test_warm_equals_cold_after_random_mutations(projects, subject, mutations):
    await assert_warm_equals_cold(projects, SUBJECTS[f"eslint-{subject}"], mutations)
