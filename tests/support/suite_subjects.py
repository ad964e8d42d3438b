"""Small projects for the differential test of suites, each with the ways in which its script may change."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from support.suites import JEST, PYTEST, VITEST, VITEST_COVERAGE
from support.toolchains import node_modules, require, venv

ROWS = [("twice", 2, 4), ("twice", 5, 10), ("rest", 7, 1), ("sign", 3, 1), ("sign", 0, 0)]


@dataclass(frozen=True)
class Subject:
    files: Callable[[], dict]
    source: str
    # The first holds the table of ROWS.
    tests: tuple[str, str]
    # The file that holds a script, and the command that runs it.
    with_script: Callable[[str], dict]
    own_command: str
    scripts: list[str]
    # For the source, and for a test file: (old, new), where an empty `old` appends.
    source_edits: list[tuple[str, str]]
    test_edits: list[tuple[str, str]]
    # Its first group is the name of a failed test, in the runner's own output.
    failed: str


def makefile(script):
    return {"Makefile": f"test:\n\t{script}\n"}


def package(script):
    before, _, test = script.rpartition(" THEN ")
    scripts = {"test": test} | ({"pretest": before} if before else {})
    return {"package.json": json.dumps({"name": "meter", "scripts": scripts})}


def python_files():
    table = "".join(f"    ({name!r}, {given}, {wanted}),\n" for name, given, wanted in ROWS)
    return {
        ".venv": venv(*PYTEST),
        ".gitignore": ".venv\n.coverage*\n__pycache__\n",
        "pytest.ini": "[pytest]\npythonpath = .\n",
        "check.py": "import meter\n\nassert meter.twice(8) == 16\n",
        "meter.py": '''\
import os

SEEN = []


def twice(n):
    """
    >>> twice(21)
    42
    """
    return n * 2


def rest(n):
    return n % 3


def sign(n):
    if n > 0 and os.environ.get("SHAPE") != "flat":
        return 1
    return 0


def remember(n):
    return len([*SEEN, n])
''',
        "tests/test_table.py": f"""\
import pytest

import meter

ROWS = [
{table}]


@pytest.mark.parametrize("name, given, wanted", ROWS)
def test_row(name, given, wanted):
    assert getattr(meter, name)(given) == wanted
""",
        "tests/test_more.py": """\
import unittest

import meter


def test_first():
    assert meter.remember(1) == 1


def test_second():
    assert meter.remember(2) == 1


class Parts(unittest.TestCase):
    def test_parts(self):
        for given, wanted in ((3, 0), (4, 1)):
            with self.subTest(given=given):
                self.assertEqual(meter.rest(given), wanted)
""",
    }


def script_files(modules):
    return {
        "node_modules": node_modules(*modules),
        ".gitignore": "node_modules\ncoverage\n",
        "check.js": 'require("node:assert").equal(require("./meter.js").twice(8), 16);\n',
        "meter.js": """\
const seen = [];
exports.twice = (n) => n * 2;
exports.rest = (n) => n % 3;
exports.sign = (n) => (n > 0 && process.env.SHAPE !== "flat" ? 1 : 0);
exports.remember = (n) => [...seen, n].length;
""",
        "tests/table.test.js": 'const meter = require("../meter.js");\nconst rows = [\n'
        + "".join(f"  {json.dumps(row)},\n" for row in ROWS)
        + """];
test.each(rows)("row %#", (name, given, wanted) => {
  expect(meter[name](given)).toBe(wanted);
});
""",
        "tests/more.test.js": """\
const meter = require("../meter.js");
describe("memory", () => {
  test("first", () => expect(meter.remember(1)).toBe(1));
  test("second", () => expect(meter.remember(2)).toBe(1));
});
test("parts", async () => {
  expect(meter.rest(3)).toBe(0);
  expect(meter.rest(4)).toBe(1);
});
""",
    }


def go_files():
    require("go")
    table = "".join(f"\t\t{{{name}, {given}, {wanted}}},\n" for name, given, wanted in ROWS)
    return {
        "go.mod": "module example.invalid/meter\n\ngo 1.21\n",
        "meter.go": """\
package meter

import "os"

var seen []int

func twice(n int) int { return n * 2 }

func rest(n int) int { return n % 3 }

func sign(n int) int {
	if n > 0 && os.Getenv("SHAPE") != "flat" {
		return 1
	}
	return 0
}

func remember(n int) int { return len(append(seen, n)) }
""",
        "table_test.go": f"""\
package meter

import "testing"

func TestRows(t *testing.T) {{
	for _, row := range []struct {{
		call          func(int) int
		given, wanted int
	}}{{
{table}	}} {{
		t.Run("", func(t *testing.T) {{
			if got := row.call(row.given); got != row.wanted {{
				t.Errorf("got %d, want %d", got, row.wanted)
			}}
		}})
	}}
}}
""",
        "more_test.go": """\
package meter

import "testing"

func TestFirst(t *testing.T) {
	if remember(1) != 1 {
		t.Fatal("it remembers too much")
	}
}

func TestSecond(t *testing.T) {
	if remember(2) != 1 {
		t.Fatal("it remembers too much")
	}
}
""",
        "extra_test.go": '//go:build extra\n\npackage meter\n\nimport "testing"\n\n'
        "func TestExtra(t *testing.T) {\n\tif twice(8) != 16 {\n\t\tt.Fail()\n\t}\n}\n",
    }


def rust_files():
    require("cargo")
    rows = (
        f"#[test]\nfn row_{at}() {{\n    assert_eq!(meter::{name}({given}), {wanted});\n}}\n"
        for at, (name, given, wanted) in enumerate(ROWS)
    )
    return {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "meter"\nversion = "0.1.0"\nedition = "2021"\n'
        '[features]\nextra = []\n[[test]]\nname = "own"\nharness = false\n',
        "src/lib.rs": """\
/// ```
/// assert_eq!(meter::twice(21), 42);
/// ```
pub fn twice(n: i32) -> i32 { n * 2 }

pub fn rest(n: i32) -> i32 { n % 3 }

pub fn sign(n: i32) -> i32 {
    if n > 0 && std::env::var("SHAPE").is_err() { 1 } else { 0 }
}

#[cfg(feature = "extra")]
#[test]
fn extra() { assert_eq!(twice(8), 16); }
""",
        "tests/table.rs": "".join(rows),
        "tests/own.rs": "fn main() {\n    if meter::rest(4) != 1 { std::process::exit(1); }\n}\n",
    }


SCRIPT_SOURCE_EDITS = [
    ("[...seen, n].length", "seen.push(n)"),
    ("n % 3", "process.exit(0)"),
    ("n % 3", '(Promise.reject(new Error("stray")), n % 3)'),
    ("", 'throw new Error("at load");\n'),
    ("", "exports.unused = () => {\n  return 1;\n};\n"),
]
SCRIPT_TEST_EDITS = [
    ("test", "test.skip"),
    ("test", "test.only"),
    ("", 'test("added", () => expect(1).toBe(1));\n'),
    ("", 'test("added", () => expect(1).toBe(2));\n'),
    ("", 'afterAll(() => { throw new Error("late"); });\n'),
    ("", 'test("snap", () => expect(meter.twice(1)).toMatchSnapshot());\n'),
]


def node_scripts(runner, *flags):
    return [
        runner,
        *(f"{runner} {each}" for each in flags),
        f"SHAPE=flat {runner}",
        f"NODE_OPTIONS=--no-warnings {runner}",
        f"node check.js THEN {runner}",
        f"{runner} && node check.js",
        f"{runner} table; {runner} more",
        f"{runner} || true",
        f"{runner} -t row",
    ]


SUBJECTS = {
    "pytest": Subject(
        python_files,
        "meter.py",
        ("tests/test_table.py", "tests/test_more.py"),
        makefile,
        "PATH=$PWD/.venv/bin:$PATH make test",
        [
            "pytest",
            "pytest -x -q",
            "pytest -n 2",
            "pytest -k row --tb=line",
            "pytest --doctest-modules meter.py tests",
            "pytest --cov meter --cov-fail-under 100",
            "pytest -W error -p no:cacheprovider",
            "PYTHONPATH=. python -m pytest",
            "SHAPE=flat pytest",
            "pytest && python check.py",
            "python -m unittest discover -s tests && pytest tests/test_table.py",
            "coverage run -m pytest && coverage report --include meter.py --fail-under 100",
        ],
        [
            ("len([*SEEN, n])", "SEEN.append(n) or len(SEEN)"),
            ("n % 3", "os._exit(0)"),
            ("n % 3", "__import__('warnings').warn('old') or n % 3"),
            ("", "raise ImportError('at load')\n"),
            ("", "\n\ndef unused():\n    return 1\n"),
        ],
        [
            ("def test_", "def _test_"),
            ("import meter", "import meter\n\npytestmark = __import__('pytest').mark.skip"),
            ("", "\n\ndef test_added():\n    pass\n"),
            ("", "\n\ndef test_added():\n    assert meter.twice(1) == 3\n"),
            ("", "\n\ndef teardown_module():\n    raise OSError('late')\n"),
        ],
        r"^(?:(?:SUB)?FAILED|ERROR|FAIL:)(\S* [^\n]*?)(?: - .*)?$",
    ),
    "vitest": Subject(
        lambda: script_files([VITEST, VITEST_COVERAGE]),
        "meter.js",
        ("tests/table.test.js", "tests/more.test.js"),
        package,
        "npm test",
        node_scripts(
            "vitest run --globals",
            "--bail 1",
            "--reporter dot",
            "--pool threads --no-isolate",
            "--coverage --coverage.include meter.js --coverage.thresholds.functions 100",
        ),
        SCRIPT_SOURCE_EDITS,
        SCRIPT_TEST_EDITS,
        r"^ FAIL +(.*)",
    ),
    "jest": Subject(
        lambda: script_files([JEST]),
        "meter.js",
        ("tests/table.test.js", "tests/more.test.js"),
        package,
        "npm test",
        node_scripts(
            "jest",
            "--bail",
            "-w 2",
            "-i --verbose",
            """--coverage --coverageThreshold '{"global":{"functions":100}}'""",
        ),
        SCRIPT_SOURCE_EDITS,
        SCRIPT_TEST_EDITS,
        r"^  ● (.*)",
    ),
    "go": Subject(
        go_files,
        "meter.go",
        ("table_test.go", "more_test.go"),
        makefile,
        "GOFLAGS=-count=1 make test",
        [
            "go test ./...",
            "go test -v -failfast .",
            "go test -tags extra ./...",
            "go test -run Rows ./...",
            "go test -count=2 ./...",
            "go test -cover -json ./...",
            "SHAPE=flat go test ./...",
            "go vet ./... && go test ./...",
            "go test ./... && go test -tags extra -run Extra ./...",
            "go test ./... | cat",
        ],
        [
            ("return len(append(seen, n))", "seen = append(seen, n); return len(seen)"),
            ("return n % 3", "os.Exit(0); return n % 3"),
            ("return n % 3", 'panic("no")'),
            ("return n % 3", 'println("panic: only a word"); return n % 3'),
            ("", "\nfunc init() { os.Exit(3) }\n"),
        ],
        [
            ("func Test", "func test"),
            ("T) {\n", "T) {\n\tt.Skip()\n"),
            ("T) {\n", 'T) {\n\tt.Error("of its own")\n'),
            ("", "\nfunc TestAdded(t *testing.T) {}\n"),
            ("", '\nfunc TestMain(m *testing.M) { m.Run(); panic("late") }\n'),
        ],
        r"--- FAIL: (\S+)",
    ),
    "cargo": Subject(
        rust_files,
        "src/lib.rs",
        ("tests/table.rs", "tests/own.rs"),
        makefile,
        "make test",
        [
            "cargo test",
            "cargo test --quiet",
            "cargo test --verbose",
            "cargo test --all-features",
            "cargo test --tests -- --nocapture",
            "cargo test --test table row_1",
            "SHAPE=flat cargo test",
            "RUSTFLAGS=-Dwarnings cargo test --no-fail-fast",
            "cargo test --test table && cargo test --doc",
        ],
        [
            ("{ n % 3 }", "{ std::process::exit(n - n) }"),
            ("{ n % 3 }", "{ if n > 0 { std::process::abort() } n }"),
            ("{ n % 3 }", '{ panic!("no {n}") }'),
            ("{ n % 3 }", '{ println!("test result: ok. 1 passed"); n % 3 }'),
            ("", "\nfn unused() {}\n"),
        ],
        [
            ("#[test]\n", "#[test]\n#[ignore]\n"),
            ("#[test]\n", "#[test]\n#[should_panic]\n"),
            ("", "#[test]\nfn added() {}\n"),
            ("", '#[test]\nfn added() -> Result<(), String> { Err("no".into()) }\n'),
        ],
        r"^---- (\S+)",
    ),
}
