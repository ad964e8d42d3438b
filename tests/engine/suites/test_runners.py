"""Each runner against the real program: one test is long broken, and an edit breaks another."""

import json
import os
import re
from pathlib import Path

import pytest

from support.java import QUICK_GRADLE, edit_unnoticed, pom
from support.suites import DJANGO, JEST, PYTEST, VITEST, node_package
from support.toolchains import case_of, node_modules, require, venv

pytestmark = pytest.mark.slow

PYTHON_CASES = """
class MeterTest(unittest.TestCase):
    def test_doubles(self):
        self.assertEqual(meter.double(2), 4)

    def test_long_broken(self):
        with self.subTest(n=1):
            self.assertEqual(meter.double(1), 100)

    @unittest.skip("later")
    def test_skipped(self):
        self.fail()
"""
PYTHON = {
    "meter.py": "def double(n):\n    return n * 2\n",
    "tests/__init__.py": "",
    "tests/test_meter.py": f"import unittest\n\nimport meter\n\n{PYTHON_CASES}",
}
MANAGE = """import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
"""
SETTINGS = 'SECRET_KEY = "x"\nDATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n'
SCRIPT_CASES = """
describe("meter", () => {
  it("doubles (2)", () => {
    assert.equal(double(2), 4);
  });
  it("is long broken", () => assert.equal(double(1), 100));
  it.skip("is skipped", () => assert.fail());
});
"""
MODULE = {"meter.js": "export const double = (n) => n * 2;\n"}
IMPORTS = 'import assert from "node:assert";\nimport { double } from "./meter.js";\n'
GO_CASES = """package meter

import "testing"

func TestDoubles(t *testing.T) {
	t.Run("two", func(t *testing.T) {
		if Double(2) != 4 {
			t.Errorf("got %d", Double(2))
		}
	})
}

func TestLongBroken(t *testing.T) { t.Fail() }
"""
RUST = """/// ```
/// assert_eq!(meter::double(1), 100, "long broken");
/// ```
pub fn double(n: i32) -> i32 {
    n * 2
}

#[test]
fn doubles() {
    assert_eq!(double(2), 4);
}
"""
JAVA = {
    "src/main/java/shop/Meter.java": "package shop;\nclass Meter {\n"
    "static int twice(int n) { return n * 2; } }\n",
    "src/test/java/shop/MeterTest.java": """package shop;
import org.junit.*;
public class MeterTest {
  @Test public void doubles() {
    Assert.assertEquals(4, Meter.twice(2));
  }
  @Test public void longBroken() { Assert.fail(); }
}
""",
}
JUNIT = "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope>"
GRADLE = """plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
"""


def with_vitest(*packages):
    test = f'import {{ describe, it }} from "vitest";\n{IMPORTS}{SCRIPT_CASES}'
    files = MODULE | {"meter.test.js": test, "node_modules": node_modules(*packages)}
    return files | node_package("vitest --bail 1 --reporter verbose"), "meter.js", "meter.test.js:7"


def with_jest():
    test = f'const assert = require("assert");\nconst {{ double }} = require("./meter.js");\n\n{SCRIPT_CASES}'
    files = {"meter.js": "exports.double = (n) => n * 2;\n", "meter.test.js": test}
    files |= node_package("A=1 jest --bail", "commonjs") | {"node_modules": node_modules(JEST)}
    return files, "meter.js", "meter.test.js:7"


def with_node():
    test = f'import {{ describe, it }} from "node:test";\n{IMPORTS}{SCRIPT_CASES}'
    return (
        MODULE | {"meter.test.js": test} | node_package("node --test *.test.js"),
        "meter.js",
        "meter.test.js:7",
    )


def with_program(program, files, source, place):
    require(program)
    return files, source, place


def with_command(command, more=""):
    """Isolated, Python loads no reporter of ours."""
    settings = f"[tests]\ncommand = {json.dumps(['sh', '-c', f'true; {command}'])}\n{more}"
    return (
        PYTHON | {".venv": venv(*PYTEST), "lidar-harness.toml": settings},
        "meter.py",
        "tests/test_meter.py:8",
    )


IN_PYTHON = "meter.py", "tests/test_meter.py:8"
IN_JAVA = "src/main/java/shop/Meter.java", "src/test/java/shop/MeterTest.java:5"
BARE_PYTEST = "python -I -B -m pytest -p no:cacheprovider"
RUNNERS = {
    "pytest": lambda: (
        PYTHON | {".venv": venv(*PYTEST), "pytest.ini": "[pytest]\naddopts = -x --lf --cov"},
        *IN_PYTHON,
    ),
    "pytest with workers": lambda: (
        PYTHON | {".venv": venv(*PYTEST), "pytest.ini": "[pytest]\naddopts = -n2"},
        *IN_PYTHON,
    ),
    "unittest": lambda: (PYTHON | {".venv": venv(DJANGO)}, *IN_PYTHON),
    "django": lambda: (
        PYTHON | {".venv": venv(DJANGO), "manage.py": MANAGE, "settings.py": SETTINGS},
        *IN_PYTHON,
    ),
    "vitest": lambda: with_vitest(VITEST),
    "vitest 2": lambda: with_vitest("vitest@2.1.9"),
    "vitest 3 on a patched vite": lambda: with_vitest("vitest@3.2.4", "vite@6.4.6"),
    "jest": with_jest,
    "node": with_node,
    "go": lambda: with_program(
        "go",
        {
            "go.mod": "module example.invalid/meter\n\ngo 1.21\n",
            "meter/meter.go": "package meter\n\nfunc Double(n int) int { return n * 2 }\n",
            "meter/meter_test.go": GO_CASES,
        },
        "meter/meter.go",
        "meter/meter_test.go:8",
    ),
    "cargo": lambda: with_program(
        "cargo",
        {
            "Cargo.toml": '[package]\nname = "meter"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": RUST,
        },
        "src/lib.rs",
        "src/lib.rs:10",
    ),
    "maven": lambda: with_program(
        "mvn",
        JAVA
        | {
            "pom.xml": pom("meter", f"<dependencies><dependency>{JUNIT}</dependency></dependencies>"),
            ".gitignore": "target\n",
        },
        *IN_JAVA,
    ),
    "gradle": lambda: with_program("gradle", JAVA | {"build.gradle": GRADLE} | QUICK_GRADLE, *IN_JAVA),
    "a command": lambda: with_command(f"{BARE_PYTEST} --junitxml={{report}}"),
    "a command that writes in the project": lambda: with_command(f"{BARE_PYTEST} --junitxml=out.xml"),
}


RUNNERS_OWN_OUTPUT = {".pytest_cache/", ".coverage", "out.xml", "target/", "Cargo.lock", "build/", ".gradle/"}


def answer_of(project, *flags):
    done = project.cli("tests", "--format=json", *flags)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("runner", [case_of(name) for name in RUNNERS])
def test_only_the_test_that_an_edit_broke_is_new(projects, runner):
    files, source, place = RUNNERS[runner]()
    project = projects.plain(files)
    status, answer = answer_of(project, "--since", "HEAD")
    assert (status, answer["ok"], answer["knownFailureCount"]) == (0, True, 1), answer
    edit_unnoticed(project, source, "n * 2", "n * 3")
    status, answer = answer_of(project, "--since", "HEAD")
    assert (status, answer["newFailureCount"], answer["knownFailureCount"]) == (1, 1, 1), answer
    assert re.fullmatch(rf"{place} .*[dD]oubles.*\b6\b.*", answer["newFailures"][0]), answer
    assert answer["message"].startswith("1 new, 1 known") and answer["message"].endswith("passed."), answer
    written = {line[3:] for line in project.git("status", "--porcelain", "--ignored").split("\n")[1:]}
    assert written - {".venv", "node_modules"} <= RUNNERS_OWN_OUTPUT


@pytest.mark.parametrize(
    ("runner", "old", "new"),
    [
        *((name, "return n * 2", "import os; os._exit(0)") for name in ("pytest", "unittest", "a command")),
        *((name, "def double", "raise ImportError\ndef double") for name in ("pytest", "django")),
        ("pytest", "return n * 2", "import pytest; pytest.exit('enough', 0)"),
        *((name, "n * 2", "process.exit(0)") for name in ("jest", "node")),
        *(case_of(name, "n * 2", "n *") for name in ("vitest", "jest", "node", "go", "cargo")),
        case_of("go", "return n * 2", 'panic("no")'),
        case_of("cargo", "n * 2", "std::process::exit(n - n)"),
        case_of("maven", "return n * 2;", "System.exit(0); return 0;"),
    ],
)
def test_a_suite_that_did_not_run_whole_is_never_ok(projects, runner, old, new):
    """Even if the base was as broken."""
    files, source, _ = RUNNERS[runner]()
    status, answer = answer_of(
        projects.plain(files | {source: files[source].replace(old, new)}), "--since", "HEAD"
    )
    assert (status, answer["ok"]) == (2, False) and "incomplete" in answer["message"], answer


@pytest.mark.parametrize(
    ("runner", "command"),
    [case_of("go", "go test -count 1 ./..."), case_of("cargo", "cargo test --offline --no-fail-fast")],
)
def test_a_configured_call_of_a_compiled_runner_needs_no_report(projects, runner, command):
    files, source, place = RUNNERS[runner]()
    project = projects.plain(files | {"lidar-harness.toml": f'[tests]\ncommand = "{command}"\n'})
    project.edit(source, "n * 2", "n * 3")
    status, answer = answer_of(project, "--since", "HEAD")
    assert (status, answer["knownFailureCount"]) == (1, 1), answer
    assert [entry.partition(" ")[0] for entry in answer["newFailures"]] == [place]


def test_each_package_has_a_suite_and_a_missing_runner_is_named(projects):
    inside = {f"{folder}/{path}": text for folder in "ab" for path, text in PYTHON.items()}
    manifests = {f"{folder}/pyproject.toml": "" for folder in "ab"}
    web = {"web/package.json": json.dumps({"scripts": {"test": "tape"}})}
    project = projects.plain(inside | manifests | web | {".venv": venv(*PYTEST)})
    project.edit("b/meter.py", "n * 2", "n * 3")
    _, answer = answer_of(project, "--since", "HEAD")
    assert [entry.split(":")[0] for entry in answer["newFailures"]] == ["b/tests/test_meter.py"]
    assert answer["knownFailureCount"] == 2 and "`tape` is not installed" in answer["message"]


def test_no_test_at_all_is_not_ok(projects):
    assert projects.plain({}).cli("tests").returncode == 2
    skipping = "import pytest\n\n\n@pytest.mark.skip\ndef test_later(): ...\n"
    done = projects.plain({"test_a.py": skipping, ".venv": venv(*PYTEST)}).cli("tests")
    assert done.returncode == 2 and "no test ran" in done.stderr


@pytest.mark.jvm
def test_a_script_that_calls_mvn_install_puts_nothing_into_the_users_repository(projects):
    name = f"only-here-{os.getpid()}"
    command = '[tests]\ncommand = "sh build.sh"\n'
    files = {"pom.xml": pom(name, "<packaging>pom</packaging>"), "build.sh": "mvn -B install > built.log\n"}
    folder = projects.plain(files | {"lidar-harness.toml": command, ".gitignore": "*.log\n"})
    folder.cli("tests")
    assert "BUILD SUCCESS" in folder.read("built.log")
    assert not (Path.home() / ".m2/repository/t" / name).exists()
