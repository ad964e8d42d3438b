"""What javac hides, and logs that are not what they should be."""

import subprocess

import pytest

from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.ecosystems.jvm.coverage import Compilation, Coverage
from lidar_engine.ecosystems.jvm.javac import read_diagnostics
from lidar_engine.process import Finished, ProcessError
from lidar_engine.tools.gradle.log import read_compilations
from lidar_engine.tools.maven.log import read_steps
from support.garble import assert_never_falsely_clean
from support.java import java
from support.toolchains import require

pytestmark = pytest.mark.jvm

BROKEN = [
    "int n = 1",
    "void f( { }",
    'String s = "open;',
    "void f() { 1 + 2; }",
    "void f() { else { } }",
    "void f() { try { } }",
    "f() { }",
    "void f() {",
    "}",
    "int # = 1;",
    "int n = 99999999999;",
    "char c = '';",
    "/* open",
    "void f() { case 1: }",
    "public public int n;",
    "int[] a = new int[];",
]


def compile_java(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    argv = [
        require("javac"),
        "-J-Duser.language=en",
        "-d",
        folder / "out",
        *(folder / name for name in files),
    ]
    printed = subprocess.run(argv, capture_output=True, text=True).stderr
    return Compilation(files, read_diagnostics(printed.split("\n"), lambda path: path.rpartition("/")[2]))


def test_the_parsers_errors_are_early(tmp_path):
    files = {f"C{n}.java": java(f"C{n}", member) for n, member in enumerate(BROKEN)}
    found = compile_java(tmp_path, files).diagnostics
    assert {d.file for d in found} == set(files)
    assert [d for d in found if not d.is_first_stage] == []


def test_a_type_error_hides_a_missing_return(tmp_path):
    coverage = Coverage()

    def check(flow, other):
        files = {"Other.java": java("Other", other), "Flow.java": java("Flow", flow)}
        return coverage.settle([compile_java(tmp_path, files)], files, succeeded=False)

    assert [d.file for d in check("int f() { }", "").diagnostics] == ["Flow.java"]
    run = check("int f() { }", 'int n = "x";')
    assert [d.file for d in run.diagnostics] == ["Other.java"] and run.unreached == {"Flow.java"}
    assert check("", "int f() { }").outcome == "complete"


def error(file, line=1, is_first_stage=False):
    return Diagnostic(file, line, 1, "javac", "wrong", is_first_stage=is_first_stage)


def test_a_skipped_module_was_not_even_parsed():
    broken = Compilation(["lib/A.java"], [error("lib/A.java", is_first_stage=True)])
    run = Coverage().settle([broken], {"lib/A.java": "1", "app/B.java": "1"}, succeeded=False)
    assert (run.unreached, run.unstarted) == ({"lib/A.java", "app/B.java"}, {"app/B.java"})


@pytest.mark.parametrize(
    "compilation",
    [
        Compilation(["A.java"], up_to_date=True),
        Compilation(["A.java"], [error("A.java", n) for n in range(100)]),
    ],
)
def test_a_file_that_was_passed_over_or_cut_off_is_not_covered(compilation):
    assert not Coverage().settle([compilation], {"A.java": "1"}, succeeded=True).covers("A.java")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("[ERROR] /p/B.java:[2,35] cannot find symbol", ("/p/B.java", 2, 35, "javac", "error")),
        ("[WARNING] /p/B.java:[2,3] [removal] old", ("/p/B.java", 2, 3, "removal", "warning")),
        ("e: file:///p/A%20b.kt:3:5 Unresolved reference 'x'.", ("/p/A b.kt", 3, 5, "kotlinc", "error")),
        ("[WARNING] /p/A.kt: (3, 5) Variable 'x' is never used", ("/p/A.kt", 3, 5, "kotlinc", "warning")),
    ],
)
def test_messages_as_plugins_retell_them(line, expected):
    (found,) = read_diagnostics([line, line], str)
    assert (found.file, found.line, found.column, found.code, found.severity) == expected


JAVAC = """/p/A.java:1: error: incompatible types: String cannot be converted to int
int n = "x";
        ^
1 error
"""
MAVEN = f"""[INFO] --- maven-compiler-plugin:3.1:compile (default-compile) @ t ---
{JAVAC}[INFO] BUILD FAILURE
[ERROR] Failed to execute goal g:maven-compiler-plugin:3.1:compile (default-compile) on project t: Compilation
"""
GRADLE = f"""> Task :compileJava FAILED
{JAVAC}
FAILURE: Build failed with an exception.
* What went wrong:
Execution failed for task ':compileJava'.
* Try:
BUILD FAILED in 1s
"""


@pytest.mark.parametrize(
    ("log", "parse"),
    [(MAVEN, lambda done: read_steps(done, str)), (GRADLE, lambda done: read_compilations(done, {}, str))],
    ids=["maven", "gradle"],
)
def test_a_damaged_log_is_never_clean(log, parse):
    def read(done):
        try:
            return Run.complete(found for part in parse(done) for found in part.diagnostics)
        except ProcessError as failure:
            return Run.failed(str(failure))

    assert_never_falsely_clean(read, Finished(1, log.encode(), b""))
