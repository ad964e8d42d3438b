"""Biome and oxlint, against the real programs."""

import json
import os
import subprocess

import pytest

from lidar_engine import process
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.report.fixes import fix_command
from support.case_tools import BIOME_AND_OXLINT
from support.checking import places, plan_of, warm
from support.differential import assert_warm_equals_cold
from support.garble import assert_never_falsely_clean
from support.subjects.linters import SUBJECTS
from support.toolchains import node_modules

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

OXLINT_CONFIG = '{"rules": {"no-debugger": "error"}}'
# name, packages, config file, config, the code of `debugger;`
LINTERS = {
    "biome2": ("biome", BIOME_AND_OXLINT, "biome.json", "{}", "lint/suspicious/noDebugger"),
    "biome1": ("biome", ("@biomejs/biome@1.9.4",), "biome.json", "{}", "lint/suspicious/noDebugger"),
    "oxlint": ("oxlint", BIOME_AND_OXLINT, ".oxlintrc.json", OXLINT_CONFIG, "eslint/no-debugger"),
}
FINE = "export const a = 1;\n"


def with_linters(projects, files, packages=BIOME_AND_OXLINT, lint=None):
    manifest = json.dumps({"scripts": {"lint": lint} if lint else {}})
    return projects.plain({"package.json": manifest, "node_modules": node_modules(*packages)} | files)


@pytest.fixture(params=LINTERS)
def linter(request, projects):
    name, packages, config_file, config, code = LINTERS[request.param]
    folder = with_linters(projects, {config_file: config, "src/a.js": FINE}, packages)
    return folder, name, config_file, code


async def test_an_edit_is_reported_whatever_the_colours_and_locale(linter):
    folder, name, _, code = linter
    async with warm(folder, name, environ=os.environ | {"FORCE_COLOR": "1", "LANG": "de_DE"}) as checker:
        run = await checker.check()
        assert (run.outcome, run.diagnostics) == ("complete", ())
        folder.write({"src/我 [id].js": "// é😀\n  debugger;\n"})
        [found] = (await checker.check()).diagnostics
        assert (found.file, found.line, found.column) == ("src/我 [id].js", 2, 3)
        assert (found.code, found.severity) == (code, "error")
    assert folder.git("status", "--porcelain", "--ignored").count("\n") == 1


async def test_every_finding_of_a_flood_is_listed(linter):
    folder, name, *_ = linter
    folder.write({"src/a.js": "debugger;\n" * 300})
    async with warm(folder, name) as checker:
        assert len((await checker.check()).diagnostics) == 300


async def test_a_syntax_error_leaves_only_its_file_unreached(linter):
    folder, name, *_ = linter
    folder.write({"src/b.js": "debugger;\nexport const b = (;\n"})
    async with warm(folder, name) as checker:
        run = await checker.check()
    assert run.outcome == "partial" and "src/b.js:2" in places(run)
    assert run.covers("src/a.js") and not run.covers("src/b.js")


async def test_damaged_reports_are_never_clean(linter, tmp_path):
    folder, *_ = linter
    folder.write({"src/a.js": "debugger;\n"})
    [spec] = plan_of(folder).specs
    checker = spec.open(Setup(spec, folder.root, tmp_path))
    assert_never_falsely_clean(checker.read, await checker.run_tool(Job({}, None, True, os.environ)))


@pytest.mark.parametrize(
    "lint", ["biome check --write --unsafe .", "biome ci src/*.js", "oxlint --fix -Dno-debugger src/*.js"]
)
async def test_a_script_neither_fixes_nor_formats(projects, lint):
    files = {"biome.json": "{}", "src/a.js": "export const a   =   1\ndebugger\n"}
    folder = with_linters(projects, files, lint=lint)
    async with warm(folder, lint.split()[0]) as checker:
        run = await checker.check()
    assert [(found.file, found.line, found.severity) for found in run.diagnostics] == [
        ("src/a.js", 2, "error")
    ]
    assert folder.git("status", "--porcelain") == ""
    assert any(spec.is_ci for spec in plan_of(folder).specs) == lint.startswith("biome")


@pytest.mark.parametrize(
    ("lint", "severity"),
    [
        ("oxlint", "warning"),
        ("oxlint --deny-warnings", "error"),
        ("oxlint --max-warnings 0", "error"),
        ("biome lint", "warning"),
        ("biome lint --error-on-warnings", "error"),
    ],
)
async def test_warnings_count_as_the_script_counts_them(projects, lint, severity):
    folder = with_linters(projects, {"a.js": FINE + "const idle = 1;\n"}, lint=lint)
    async with warm(folder, lint.split()[0]) as checker:
        assert [found.severity for found in (await checker.check()).diagnostics] == [severity]


@pytest.mark.parametrize(
    ("lint", "options", "allowed"),
    [
        ("oxlint", {}, 2),
        ("oxlint", {"denyWarnings": True}, 0),
        ("oxlint", {"maxWarnings": 1}, 1),
        ("oxlint --max-warnings 2", {"maxWarnings": 0}, 2),
        ("oxlint --quiet --max-warnings 1", {}, 1),
    ],
)
async def test_warnings_fail_where_they_fail_oxlint(projects, lint, options, allowed):
    config = json.dumps({"rules": {"no-debugger": "error"}, "options": options})
    folder = with_linters(projects, {".oxlintrc.json": config, "b.js": FINE}, lint=lint)
    async with warm(folder, "oxlint") as checker:
        for count in (1, 2):
            folder.write(
                {"a.js": FINE + "".join(f"const idle{n} = 1;\n" for n in range(count)), "b.js": FINE}
            )
            native = subprocess.run(f"node_modules/.bin/{lint}".split(), cwd=folder.root, capture_output=True)
            assert native.returncode == (count > allowed)
            mild = [] if "--quiet" in lint else ["warning"] * count
            for other in (FINE, "debugger;\n"):
                folder.write({"b.js": other})
                run = await checker.check()
                assert run.outcome == "complete"
                severities = [found.severity for found in run.diagnostics if found.file == "a.js"]
                assert severities == (["error"] * count if native.returncode else mild)


@pytest.mark.parametrize("packages", [("@biomejs/biome@1.9.4",), ("@biomejs/biome@2.3.7",), BIOME_AND_OXLINT])
async def test_biome_marks_just_the_findings_that_its_fix_command_mends(projects, packages):
    source = """\
import { b, a } from "./t.js";

let x = 1;
export const y   = a == b + x;
debugger;
export const z = /a   b/;
"""
    unsafe = {"linter": {"rules": {"style": {"useConst": {"level": "error", "fix": "unsafe"}}}}}
    files = {"app/biome.json": "{}", "app/src/a.js": FINE, "app/src/b.js": "debugger;\n"}
    folder = with_linters(projects, files, packages, lint="cd app && biome ci src")
    name = "app/src/我 [id].js"
    async with warm(folder, "biome:app") as checker:
        await checker.check()
        for config, count in (({}, 3), (unsafe, 2)):
            folder.write({name: source, "app/biome.json": json.dumps(config)})
            await checker.check()
            folder.write({"app/src/a.js": FINE * (count - 2)})
            before = (await checker.check()).diagnostics
            fixable = [found for found in before if found.is_fixable]
            assert len(fixable) == count
            command = fix_command(fixable[0], checker.spec, str(folder.root))
            subprocess.run(command, shell=True, cwd=folder.root, capture_output=True)
            after = (await checker.check()).diagnostics
            assert [found.code for found in after] == [d.code for d in before if not d.is_fixable]
            assert "y   = a" in (folder.root / name).read_text()


async def test_a_path_that_matches_nothing_is_not_clean(projects):
    async with warm(with_linters(projects, {"a.js": FINE}, lint="oxlint gone"), "oxlint") as checker:
        run = await checker.check()
    assert "No files found" in run.diagnostics[0].message


def test_nested_configs_belong_to_the_run_above_them(projects):
    files = {
        "biome.jsonc": "{\n// ours\n}",
        "a/biome.json": '{"root": false}',
        "b/biome.json": '{"extends": "//"}',
        ".oxlintrc.json": "{}",
        "a/.oxlintrc.json": "{}",
    }
    assert [spec.name for spec in plan_of(with_linters(projects, files)).specs] == ["biome", "oxlint"]


def test_biome_as_a_formatter_only_is_no_warm_checker(projects):
    folder = with_linters(projects, {"biome.json": '{"linter": {"enabled": false}}'}, lint="biome format .")
    assert [(spec.name, spec.is_ci) for spec in plan_of(folder).specs] == [("biome-format", True)]


def test_a_missing_linter_is_named_with_its_install_command(projects):
    folder = projects.plain({"package.json": "{}", "pnpm-lock.yaml": "", "biome.json": "{}"})
    [spec] = plan_of(folder, environ={"PATH": ""}).specs
    assert "pnpm add -D @biomejs/biome" in spec.problem


async def test_an_edit_lints_only_its_file(linter, monkeypatch):
    folder, name, config_file, _ = linter
    folder.write({"src/old.js": "debugger;\n"})
    if name == "biome":  # a rule that it has to be asked about
        folder.write({config_file: '{"linter": {"rules": {"style": {"noDefaultExport": "error"}}}}'})
    commands, run = [], process.run
    monkeypatch.setattr(process, "run", lambda argv, **more: commands.append(argv) or run(argv, **more))
    async with warm(folder, name) as checker:
        await checker.check()
        commands.clear()
        folder.write({"src/a.js": "\ndebugger;\n"})
        assert places(await checker.check()) == ["src/a.js:2", "src/old.js:1"]
    assert {tuple(argv[-2:]) for argv in commands} == {("--", "src/a.js")}


@pytest.mark.parametrize("name", ["biome", "oxlint"])
async def test_warm_equals_cold_after_random_mutations(projects, name):
    await assert_warm_equals_cold(projects, SUBJECTS[f"{name}-immer"], 12)
