"""A project's test command runs whole and as it is written, and its exit status has the last word."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.projects import Folder
from support.suites import JEST, PYTEST, VITEST, VITEST_COVERAGE, node_package
from support.toolchains import case_of, node_modules, require, venv

pytestmark = pytest.mark.slow

METER = {"meter.js": "exports.double = (n) => n * 2;\n"}
DOUBLES = 'require("assert").equal(require("./meter.js").double(2), 4)'
NODE_TEST = 'const { test } = require("node:test");\n'
GO_MOD = {"go.mod": "module example.invalid/meter\n\ngo 1.21\n"}
CRATE = {
    "Cargo.toml": '[package]\nname = "meter"\nversion = "0.1.0"\nedition = "2021"\n',
    ".gitignore": "target\nCargo.lock\n",
}
GO_TOOL = """package main

import ("os"; "os/exec")

func main() {
	if exec.Command("go", "test", ".").Run() != nil { os.Exit(1) }
}
"""
MOCHA = "mocha@11.7.5"


def since_head(project, **env):
    return json.loads(project.cli("tests", "--since", "HEAD", "--format=json", env=env).stdout)


def counts(answer):
    return answer["ok"], answer["newFailureCount"], answer["knownFailureCount"]


def with_node(projects, script, files, *packages):
    modules = {"node_modules": node_modules(*packages)} if packages else {}
    return projects.plain(METER | node_package(script, "commonjs") | modules | files)


def with_pytest(projects, files, settings=""):
    return projects.plain(
        {".venv": venv(*PYTEST), "pytest.ini": f"[pytest]\npythonpath = .\n{settings}"} | files
    )


def go_test(body, imported="fmt"):
    test = (
        f'package meter\n\nimport (\n"{imported}"\n"testing"\n)\n\nfunc TestIt(t *testing.T) {{\n{body}\n}}\n'
    )
    require("go")
    return GO_MOD | {"meter_test.go": test}


@pytest.mark.parametrize("wrapper", ["STORE=$SCRATCH", "set -a && . ./.env.test &&", "sh with-store.sh"])
def test_no_run_lacks_the_variables_that_point_tests_at_a_scratch_store(projects, wrapper):
    outside = projects.outside()
    (outside / "development").write_text("work")
    emptying = f'require("fs").writeFileSync(process.env.STORE ?? "{outside}/development", "")'
    files = {
        ".env.test": f"STORE={outside}/scratch\n",
        "with-store.sh": 'STORE=$SCRATCH exec "$@"\n',
        "a.test.js": f'{NODE_TEST}test("a", () => {{ {emptying}; {DOUBLES}; }});\n',
    }
    project = with_node(projects, f"{wrapper} node --test", files)
    project.edit("meter.js", "n * 2", "n * 3")
    assert counts(since_head(project, SCRATCH=f"{outside}/scratch")) == (False, 1, 0)
    assert (outside / "development").read_text() == "work" and (outside / "scratch").exists()


SEES = "JSON.stringify([process.env.NODE_OPTIONS, process.env.NO_COLOR, process.env.PYTHONPATH])"
UNTOUCHED = f"require('assert').equal({SEES}, '[\"--no-warnings\",null,null]')"


@pytest.mark.parametrize(
    ("runner", "packages", "head"),
    [
        ("jest -w 2", [JEST], ""),
        ("jest --watch", [JEST], ""),
        ("vitest --globals --watch", [VITEST], ""),
        ("node --test --watch", [], NODE_TEST),
    ],
)
def test_node_tests_have_the_scripts_variables_and_none_of_ours(
    projects, monkeypatch, runner, packages, head
):
    for name in ("NO_COLOR", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    # With no terminal, Vitest itself leaves colours out in its workers.
    test = UNTOUCHED.replace("process.env.NO_COLOR", "null") if "vitest" in runner else UNTOUCHED
    files = {"a.test.js": f'{head}test("a", () => {test});\n'}
    answer = since_head(with_node(projects, f"NODE_OPTIONS=--no-warnings {runner}", files, *packages))
    assert answer["message"] == "0 new, 0 known, 1 passed."


def test_python_tests_have_the_targets_variables_and_the_projects_sitecustomize(projects):
    test = "import os, sys\n\n\ndef test_a():\n"
    test += "    assert (os.environ['PYTHONPATH'], sys.is_custom) == ('own', 1)\n"
    files = {"Makefile": "test:\n\tPYTHONPATH=own pytest\n", "test_a.py": test}
    files["own/sitecustomize.py"] = "import sys\n\nsys.is_custom = 1\n"
    assert since_head(with_pytest(projects, files))["message"] == "0 new, 0 known, 1 passed."


def test_a_runner_with_no_reporter_is_judged_by_its_status_and_output(projects):
    tests = f'it("doubles", () => {DOUBLES});\nit("is long broken", () => {{ throw new Error("old"); }});\n'
    project = with_node(projects, "mocha a.spec.js", {"a.spec.js": tests}, MOCHA)
    project.write({"a.spec.js": f'it("is new", () => {{}});\n{tests}'})
    assert counts(since_head(project)) == (True, 0, 1)
    project.edit("meter.js", "n * 2", "n * 3")
    answer = since_head(project)
    assert counts(answer) == (False, 1, 0) and "6 == 4" in answer["newFailures"][0], answer
    assert "old" not in answer["newFailures"][0]


@pytest.mark.parametrize("ending", ["", "|| true"])
def test_a_runner_that_an_old_failure_kept_from_running_is_named(projects, ending):
    files = {"a.test.js": f'{NODE_TEST}test("old", () => {{ throw 1; }});\n', "a.spec.js": ""}
    answer = since_head(
        with_node(projects, f"node --test a.test.js && mocha a.spec.js {ending}", files, MOCHA)
    )
    assert counts(answer) == (False, 0, 1) and "before `mocha a.spec.js` had run" in answer["message"]


def test_a_failure_that_the_command_hides_is_neither_new_nor_ok(projects):
    project = with_node(
        projects, "node --test || true", {"a.test.js": f'{NODE_TEST}test("a", () => {DOUBLES});'}
    )
    project.edit("meter.js", "n * 2", "n * 3")
    answer = since_head(project)
    assert counts(answer) == (False, 0, 0) and "exited with 0, though a failed" in answer["message"]


@pytest.mark.parametrize("old", ["", "def test_old():\n    assert False\n"], ids=["green", "an old failure"])
def test_a_missed_threshold_is_a_failure(projects, old):
    files = {"meter.py": "ONE = 1\n", "test_a.py": f"import meter\n\n\ndef test_a(): ...\n{old}"}
    project = with_pytest(projects, files, "addopts = --cov meter --cov-fail-under 100")
    project.write({"meter.py": "ONE = 1\n\n\ndef untested():\n    return 2\n"})
    answer = since_head(project)
    assert counts(answer) == (False, 1, bool(old)) and "overage" in answer["newFailures"][0], answer


def test_vitests_own_reporters_and_thresholds_stay(projects):
    settings = {"globals": True, "reporters": ["junit"], "outputFile": "junit.xml"}
    settings["coverage"] = {"enabled": True, "include": ["meter.js"], "thresholds": {"functions": 100}}
    files = {"vitest.config.mjs": f"export default {json.dumps({'test': settings})};"}
    files |= {"a.test.js": 'test("a", () => {});\n', ".gitignore": "coverage\nnode_modules\n"}
    project = with_node(projects, "vitest", files, VITEST, VITEST_COVERAGE)
    done = project.cli("tests")
    assert done.returncode == 1 and "threshold" in done.stdout and "<testcase" in project.read("junit.xml")


def test_each_vitest_project_has_its_own_result(projects):
    each = [
        {"test": {"name": name, "globals": True, "env": {"SIDE": name}}} for name in ("server", "browser")
    ]
    files = {"vitest.config.mjs": f"export default {json.dumps({'test': {'projects': each}})};"}
    files["a.test.js"] = f'test("a", () => {DOUBLES});\n'
    project = with_node(projects, "vitest", files, VITEST)
    project.edit("meter.js", "n * 2", 'n * (process.env.SIDE === "server" ? 3 : 2)')
    [failure] = since_head(project)["newFailures"]
    assert failure.startswith("a.test.js:1 [server] a ")


def test_state_that_leaks_between_tests_is_not_flaky_even_in_a_shuffled_order(projects):
    shuffling = "import os, pathlib\n\n\ndef pytest_collection_modifyitems(items):\n"
    shuffling += "    mark = pathlib.Path(os.environ['MARK'])\n"
    shuffling += "    mark.exists() and items.reverse()\n    mark.touch()\n"
    tests = (
        "SEEN = []\n\n\ndef test_leaks():\n    SEEN.append(1)\n\n\ndef test_clean():\n    assert not SEEN\n"
    )
    done = with_pytest(projects, {"conftest.py": shuffling, "test_a.py": tests}).cli(
        "tests", env={"MARK": f"{projects.outside()}/mark"}
    )
    assert done.returncode == 1 and "test_clean" in done.stdout and "Flaky" not in done.stderr


@pytest.mark.parametrize(
    ("runner", "package"), [("jest -i", JEST), ("vitest --globals --no-file-parallelism", VITEST)]
)
def test_a_repeat_does_not_run_the_failed_file_first(projects, runner, package):
    left = json.dumps(f"{projects.outside()}/left")
    files = {
        # Vitest would keep its results in the node_modules that tests share.
        "vitest.config.mjs": f'export default {{ cacheDir: "{projects.outside()}/cache" }};\n',
        # Both runners begin with the larger file.
        "a.test.js": f'test("leaves", () => require("fs").writeFileSync({left}, ""));\n{"/" * 2000}\n',
        "b.test.js": f'const fs = require("fs");\ntest("finds", () => {{\n'
        f'  if (fs.existsSync({left})) throw fs.rmSync({left}) ?? new Error("left");\n}});\n',
    }
    done = with_node(projects, runner, files, package).cli("tests")
    assert done.returncode == 1 and "finds" in done.stdout and "Flaky" not in done.stderr


def test_the_start_has_a_build_of_its_own_sources(projects):
    """The script builds nothing, and the present build has the new fault."""
    build = "mkdir -p dist && cp meter.js dist"
    old = 'test("old", () => require("assert").equal(require("./dist/meter.js").double(1), 9));\n'
    files = {"package.json": json.dumps({"scripts": {"test": "node --test", "build": build}})}
    files |= {".gitignore": "dist\n", "a.test.js": f'{NODE_TEST}test("a", () => {DOUBLES});\n{old}'}
    files["a.test.js"] = files["a.test.js"].replace("./meter.js", "./dist/meter.js")
    project = with_node(projects, "", files)
    project.edit("meter.js", "n * 2", "n * 3")
    subprocess.run(build, shell=True, cwd=project.root, check=True)
    assert counts(since_head(project)) == (False, 1, 1)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"test_a.py": None}, "gone or not run now: test_a.py test_a."),
        ({"meter.py": "import missing\n"}, "gone or not run now: test_a.py test_a."),
        (
            {"pytest.ini": "[pytest]\npythonpath = .\naddopts = -k _a"},
            "gone or not run now: test_b.py test_b.",
        ),
        ({"meter.py": "IS_ON = False\n"}, "skipped now: test_a.py test_a."),
    ],
    ids=["deleted", "not loaded", "deselected", "skipped"],
)
def test_tests_that_stopped_running_are_named(projects, edit, named):
    first = "import pytest\n\nmeter = pytest.importorskip('meter')\n\n\n"
    first += "@pytest.mark.skipif(not meter.IS_ON, reason='off')\ndef test_a(): ...\n"
    files = {"meter.py": "IS_ON = True\n", "test_a.py": first, "test_b.py": "def test_b(): ...\n"}
    answer = since_head(with_pytest(projects, files).write(edit))
    assert answer["ok"] and answer["message"].endswith(named), answer


def test_a_failure_to_load_gives_its_cause(projects):
    files = {"meter.py": "", "test_a.py": "import meter\n\n\ndef test_a(): ...\n"}
    [failure] = since_head(with_pytest(projects, files).write({"meter.py": "def broken(:\n"}))["newFailures"]
    assert "SyntaxError" in failure and "meter.py" in failure


@pytest.mark.parametrize("flags", ["", "-n 2"])
def test_tests_that_import_another_trees_sources_are_not_ok(projects, flags):
    files = {
        "src/meter.py": "ONE = 1\n",
        "test_a.py": "def test_a():\n    assert __import__('meter').ONE == 1\n",
    }
    main = with_pytest(projects, files, f"addopts = {flags}")
    main.git("worktree", "add", "--quiet", projects.base / "task")
    task = Folder(projects.base / "task").write({".venv": venv(*PYTEST)})
    assert since_head(task, PYTHONPATH=f"{main.root}/src")["ok"]
    answer = since_head(task.write({"src/meter.py": "ONE = 2\n"}), PYTHONPATH=f"{main.root}/src")
    assert not answer["ok"] and f"takes meter from {main.root}/src" in answer["message"]


def test_a_workspace_package_from_borrowed_modules_is_not_ok(projects):
    files = {"libs/tax/package.json": '{"name": "tax"}', "libs/tax/index.js": "exports.rate = 2;\n"}
    files["a.test.js"] = f'{NODE_TEST}test("a", () => require("assert").equal(require("tax").rate, 2));\n'
    main = with_node(projects, "node --test", files)
    main.write({"node_modules/tax": main.root / "libs/tax"}).git(
        "worktree", "add", "--quiet", projects.base / "task"
    )
    task = Folder(projects.base / "task").write({"node_modules": main.root / "node_modules"})
    answer = since_head(task.write({"libs/tax/index.js": "exports.rate = 3;\n"}))
    assert not answer["ok"] and "takes tax from" in answer["message"]


def test_a_suite_that_rewrites_a_file_with_the_same_bytes_gets_a_verdict(projects):
    tests = "def test_a():\n    open('a.json', 'w').write('1')\n"
    tests += f"    open('{projects.outside()}/runs', 'a').write('x')\n"
    project = with_pytest(projects, {"a.json": "1", "test_a.py": tests})
    assert [project.cli("tests").returncode for _ in range(2)] == [0, 0]
    assert (projects.outside() / "runs").read_text() == "xxx", "only the first run is in doubt"


@pytest.mark.go
@pytest.mark.parametrize("script", ["go test .", "go run ./tool"])
def test_gos_cache_answers_for_no_test(projects, script):
    reading = (
        'if out, _ := exec.Command("cat", "word").Output(); string(out) != "four" { t.Errorf("%s", out) }'
    )
    project = projects.plain(
        go_test(reading, "os/exec")
        | {"word": "four", "Makefile": f"test:\n\t{script}\n", "tool/main.go": GO_TOOL}
    )
    subprocess.run(["go", "test", "."], cwd=project.root, check=True)
    assert counts(since_head(project.write({"word": "five"}))) == (False, 1, 0)


@pytest.mark.go
def test_an_old_go_subtest_does_not_excuse_its_parents_own_error(projects):
    project = projects.plain(
        go_test('t.Log(fmt.Sprint(1))\nt.Run("old", func(t *testing.T) { t.Fail() })\n// more')
    )
    project.edit("meter_test.go", "// more", 't.Error("its own")')
    answer = since_head(project)
    assert (answer["newFailures"], answer["knownFailureCount"]) == (["meter_test.go:11 TestIt its own"], 1)


@pytest.mark.rust
def test_a_test_program_with_its_own_harness_counts_beside_an_old_failure(projects):
    require("cargo")
    files = {"src/lib.rs": "pub const ONE: i32 = 1;\n#[test]\nfn old() { panic!() }\n"}
    files |= {"tests/own.rs": 'fn main() { assert_eq!(meter::ONE, 1, "it moved"); }\n'}
    project = projects.plain(
        CRATE | files | {"Cargo.toml": f'{CRATE["Cargo.toml"]}[[test]]\nname = "own"\nharness = false\n'}
    )
    project.edit("src/lib.rs", "= 1", "= 2")
    answer = since_head(project)
    assert counts(answer) == (False, 1, 1) and answer["newFailures"][0].startswith("tests/own.rs:1 "), answer
    assert "it moved" in answer["newFailures"][0]


LONG = 'Array(40).fill("the same words").join(SEPARATOR)'
PAGES = {
    "pytest": (
        "test_a.py",
        "def test_a():\n    same = SEPARATOR.join(['the same words'] * 40)\n    assert COMPARED\n",
    ),
    "jest": ("a.test.js", f'test("a", () => {{ const same = {LONG}; expect(LEFT).toBe(RIGHT); }});'),
    "node": (
        "a.test.js",
        f'{NODE_TEST}test("a", () => {{ const same = {LONG};'
        'require("assert/strict").equal(LEFT, RIGHT); });',
    ),
    "cargo": (
        "src/lib.rs",
        '#[test]\nfn a() { let same = ["the same words"; 40].join(SEPARATOR); assert_eq!(LEFT, RIGHT); }',
    ),
}
PAGES["vitest"] = PAGES["jest"]


@pytest.mark.parametrize("separator", [r'"\n"', '", "'], ids=["lines", "one line"])
@pytest.mark.parametrize("runner", [case_of(name) for name in PAGES])
def test_a_failure_on_a_long_value_says_what_differs(projects, runner, separator):
    path, text = PAGES[runner]
    joined = 'format!("{same}WORD{same}")' if runner == "cargo" else 'same + "WORD" + same'
    text = text.replace("COMPARED", "LEFT == RIGHT").replace("SEPARATOR", separator)
    files = {
        path: text.replace("LEFT", joined.replace("WORD", " tea ")).replace(
            "RIGHT", joined.replace("WORD", " jam ")
        )
    }
    if runner == "pytest":
        project = with_pytest(projects, files)
    elif runner == "cargo":
        project = projects.plain(CRATE | files)
    else:
        scripts = {"jest": ("jest", JEST), "vitest": ("vitest --globals", VITEST), "node": ("node --test",)}
        project = with_node(projects, scripts[runner][0], files, *scripts[runner][1:])
    failure = project.cli("tests").stdout.split("\n")[0]
    assert " tea" in failure and " jam" in failure and len(failure) < 400, failure


def test_the_start_is_not_run_without_the_file_that_its_script_takes_variables_from(projects):
    logging = (
        f'require("fs").appendFileSync("{projects.outside()}/stores", process.env.STORE ?? "development")'
    )
    files = {"a.test.js": f'{NODE_TEST}test("a", () => {{ {logging}; {DOUBLES}; }});\n'}
    project = with_node(projects, "export $(cat .env.test); node --test", files)
    project.write({".env.test": "STORE=scratch\n"}).edit("meter.js", "n * 2", "n * 3")
    answer = since_head(project)
    assert not answer["ok"] and "reads .env.test" in answer["message"]
    assert "development" not in (projects.outside() / "stores").read_text()


def test_a_suite_that_is_gone_is_named(projects):
    web = {"web/package.json": node_package("node --test")["package.json"], "web/a.test.js": ""}
    project = with_pytest(projects, web | {"test_a.py": "def test_a(): ...\n"})
    assert "gone or not run now: all of node-test:web." in since_head(project.write({"web": None}))["message"]


def test_a_secret_from_the_environment_is_neither_shown_nor_stored(projects):
    secret = "plain words of a pass phrase"
    project = with_pytest(
        projects, {"test_a.py": "import os\n\n\ndef test_a():\n    assert not os.environ['DB_PASSWORD']\n"}
    )
    done = project.cli("tests", env={"DB_PASSWORD": secret})
    stored = [
        path.read_bytes() for path in Path(os.environ["LIDAR_HARNESS_HOME"]).rglob("*") if path.is_file()
    ]
    assert "[masked]" in done.stdout and not any(
        secret.encode() in each for each in [*stored, done.stdout.encode()]
    )
