"""What a checker reads or remembers unseen is settled before a session converges."""

import json
import os
import sys

import anyio
import pytest

from support.asking import Asker, listed, started, tally
from support.hook_calls import PATIENT, Hooks
from support.node_projects import ESLINT
from support.projects import tsconfig
from support.serving import served
from support.toolchains import node_modules

pytestmark = pytest.mark.slow
LONG = {"waitSeconds": 120}


@pytest.fixture(autouse=True)
def files_are_linted_in_order(monkeypatch):
    """ESLint lints each file as soon as one of Node's threads has read it."""
    monkeypatch.setenv("UV_THREADPOOL_SIZE", "1")


def linted(projects, rule, files, preset="{}"):
    """`rule` is the body of a function that is called for each file, and returns a complaint or nothing."""
    config = f"""
        import {{ execSync }} from "node:child_process";
        const seen = new Map();
        const judge = (name, text) => {{ {rule} }};
        const create = (context) => ({{ Program(node) {{
            const message = judge(context.filename, context.sourceCode.text);
            if (message) context.report({{ node, message }});
        }} }});
        const plugin = {{ rules: {{ rule: {{ create }} }} }};
        const own = {{ plugins: {{ own: plugin }}, rules: {{ "own/rule": 2 }} }};
        export default [{{ ignores: ["*.config.js"] }}, {"own" if rule else "{}"}, {preset}];
    """
    tools = {"package.json": '{"type": "module"}', "node_modules": node_modules(ESLINT[10])}
    return projects.plain({"eslint.config.js": config, "lidar-harness.toml": PATIENT} | tools | files)


REMEMBERS = """
    const isTwin = [...seen].some(([other, its]) => other < name && its === text);
    seen.set(name, text);
    return isTwin && "a twin of another file";
"""


def test_a_rule_that_remembers_files_refuses_the_stop(projects):
    hooks = Hooks(linted(projects, REMEMBERS, {"a.js": "1;\n", "b.js": "2;\n"})).ready()
    hooks.prompt()
    assert hooks.write("a.js", "2;\n") == ""
    assert "b.js:1:1 own/rule a twin" in hooks.refusal()


def test_an_error_that_only_the_warm_run_has_is_withdrawn(projects):
    folder = linted(projects, REMEMBERS, {"a.js": "1;\n", "b.js": "2;\n"})
    asker = started(folder)
    folder.write({"a.js": "2;\n"})
    assert listed(asker.pgo(**LONG)) == ["b.js:1"]
    folder.write({"a.js": "3;\n"})
    assert tally(asker.pgo(**LONG)) == (0, 0, True)


def test_a_file_that_only_another_program_reads(projects):
    folder = linted(projects, 'return String(execSync("cat verdict"));', {"a.js": "1;\n", "verdict": ""})
    asker = started(folder)
    folder.write({"verdict": "no good"})
    assert folder.cli("check").returncode == 1
    assert listed(asker.pgo(**LONG)) == ["a.js:1"]


def test_the_first_file_with_an_extension_that_only_a_preset_names(projects):
    preset = '{ files: ["**/*" + ".es6"], rules: { "no-debugger": 2 } }'
    folder = linted(projects, "", {"a.js": "1;\n"}, preset)
    asker = started(folder)
    folder.write({"b.es6": "1;\n"})
    assert tally(asker.pgo(**LONG)) == (0, 0, True)
    folder.write({"b.es6": "debugger;\n"})
    assert listed(asker.pgo(**LONG)) == ["b.es6:1"]


@pytest.mark.anyio
async def test_eslints_own_rules_need_no_cold_run(projects):
    folder = linted(projects, "", {"a.js": "1;\n"}, '{ rules: { "no-debugger": 2 } }')
    async with served(folder) as (ask, service):
        [checker] = service.pool.checkers.values()
        worker = checker.runner.resident_pids()
        folder.write({"a.js": "2;\n"})
        assert tally(await ask("pgo", **LONG)) == (0, 0, True)
        assert checker.runner.resident_pids() == worker


def test_a_variable_that_only_a_plugin_reads_gives_its_client_another_checker(projects):
    folder = linted(projects, 'return globalThis["pro" + "cess"].env["str" + "ict"];', {"a.js": "1;\n"})
    asker = started(folder)
    assert folder.cli("check", env={"strict": "too lax"}).returncode == 1
    assert tally(asker.pgo()) == (0, 0, True) and folder.cli("check").returncode == 0


def reading(projects, path, more="pass"):
    """A project whose command prints the file, which git ignores."""
    command = json.dumps([sys.executable, "-c", f"print(open({path!r}).read()); {more}"])
    config = f'{PATIENT}\n[checkers.own]\ncommand = {command}\nformat = "gnu"\n'
    ignored = "node_modules\n*.gen\n*.log\n"
    return projects.plain({"lidar-harness.toml": config, ".gitignore": ignored, "a.txt": "one\n", path: ""})


@pytest.mark.parametrize("path", ["words.gen", "node_modules/words/index.js"])
def test_an_ignored_or_installed_file_that_a_command_reads(projects, path):
    folder = reading(projects, path)
    asker = started(folder)
    folder.write({path: "a.txt:1:1: bad word"})
    assert listed(asker.pgo(**LONG)) == ["a.txt:1"]
    folder.write({path: ""})
    assert tally(asker.pgo(**LONG)) == (0, 0, True)


@pytest.mark.anyio
async def test_a_log_that_never_rests_stops_causing_runs(projects):
    folder = reading(projects, "words.gen", "import time; time.sleep(0.3)")

    async def keep_logging():
        while True:
            folder.write({"server.log": os.urandom(8).hex()})
            await anyio.sleep(0.05)

    async with served(folder) as (ask, service), anyio.create_task_group() as tasks:
        tasks.start_soon(keep_logging)
        [checker] = service.pool.checkers.values()
        for _ in range(6):
            await anyio.sleep(0.1)
            assert tally(await ask("pgo", **LONG)) == (0, 0, True)
        assert checker.runs == 3
        tasks.cancel_scope.cancel()


def test_an_error_that_tsc_gives_only_when_it_writes(projects):
    files = {"tsconfig.json": tsconfig(noEmit=False, outDir="dist"), "src/a.ts": "export {};\n"}
    folder = projects.typescript(files, scripts={"typecheck": "tsc"})
    asker = started(folder)
    folder.write({"tsconfig.json": tsconfig(noEmit=False, allowJs=True), "src/c.js": "export {};\n"})
    answer = asker.pgo(**LONG)
    assert not answer["converged"] and "TS5055" in str(answer)


def test_the_list_that_core_excludesfile_names(projects, monkeypatch):
    folder = projects.python({"a.py": "", "old.py": "print(unknown)\n", "pyproject.toml": "[tool.ruff]\n"})
    folder.git("rm", "--quiet", "--cached", "old.py")
    (listing := projects.outside() / "ignored").write_text("old.py\n")
    home = projects.outside()
    (home / ".gitconfig").write_text(f"[core]\nexcludesFile = {listing}\n")
    monkeypatch.setenv("HOME", str(home))
    asker = started(folder)
    listing.write_text("")
    assert "old.py:1" in listed(asker.pgo(**LONG))


@pytest.mark.rust
def test_a_variable_that_a_crate_reads(projects):
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    source = 'const _: () = assert!(option_env!("FORBIDDEN").is_none());\n'
    folder = projects.plain({"Cargo.toml": manifest, "src/lib.rs": source})
    started(folder)
    assert folder.cli("check", env={"FORBIDDEN": "1"}).returncode == 1
    assert folder.cli("check").returncode == 0


def test_an_agents_own_edit_of_an_installed_file_refuses_its_stop(projects):
    path = "node_modules/words/index.js"
    hooks = Hooks(reading(projects, path)).ready()
    hooks.prompt()
    hooks.write(path, "a.txt:1:1: bad word")
    assert "bad word" in hooks.refusal()


def test_that_edit_is_the_agents_own_however_soon_its_event_comes(projects):
    path = "node_modules/words/index.js"
    folder = reading(projects, path)
    asker = Asker(folder)
    for event in ("start", "stop", "prompt"):
        asker.ask("hook", event=event)
    folder.write({path: "a.txt:1:1: bad word"})
    asker.ask("hook", event="tools", files=[path])
    assert "bad word" in asker.ask("hook", event="stop")["refusal"]
