# ruff: noqa: E501 - a case reads best on one line

import json

import pytest

from lidar_engine.core.model import Diagnostic, Sighting
from lidar_engine.silencing.loosening import loosenings
from lidar_engine.silencing.silenced import by_settings, by_suppression
from support.reviewing import places

TS = 'function f() {\n  const n: number = "x";\n  return n;\n}\n'
PY = 'import os\n\nn: int = "x"\n'
RS = "fn main() {}\n\nfn idle() {\n    let a = 1;\n}\n"
JAVA = "class A {\n  void f() {\n    List a = raw();\n  }\n}\n"
GO = "package p\n\nfunc f() {\n\trun()\n}\n"
IGNORED = TS.replace("  const", "  // @ts-ignore\n  const")
OLD = {"a.ts": TS, "a.py": PY, "a.rs": RS, "A.java": JAVA, "a.go": GO}


def error(file, line, code, message="It is wrong."):
    return Diagnostic(file, line, 1, code, message)


def after_edit(file, line, code, old, new):
    assert old in OLD[file]
    return by_suppression(Sighting(error(file, line, code), OLD[file]), OLD[file].replace(old, new, 1))


@pytest.mark.parametrize(
    ("edit", "how", "line"),
    [
        (("a.ts", 2, "TS2322", "  const", "  // @ts-ignore\n\n  const"), "@ts-ignore", 2),
        (("a.ts", 2, "TS2322", "  const", "  // @ts-expect-error é\n  const"), "@ts-expect-error", 2),
        (("a.ts", 2, "TS2322", "function", "// @ts-nocheck\nfunction"), "@ts-nocheck", 1),
        (("a.ts", 2, "TS2322", '"x"', '"x" as any'), "as any", 2),
        (("a.ts", 2, "TS2322", '"x"', "('x' as unknown) as number"), "as unknown as", 2),
        (("a.ts", 2, "TS2322", ' "x"', '\n    "x" as any'), "as any", 3),
        (("a.ts", 3, "TS2339", '"x"', '"x" as any'), "as any", 2),
        (("a.ts", 2, "no-x", '"x";', '"x"; // eslint-disable-line no-y, no-x -- why'), "eslint-disable", 2),
        (("a.ts", 2, "eslint(no-x)", "function", "/* eslint-disable no-x */\nfunction"), "eslint-disable", 1),
        (("a.py", 3, "assignment", '"x"', '"x"  # type: ignore[assignment]'), "# type: ignore", 3),
        (("a.py", 3, "assignment", "import", "# type: ignore\nimport"), "# type: ignore", 1),
        (("a.py", 3, "assignment", '"x"', 'cast(Any, "x")'), "cast(Any)", 3),
        (("a.py", 1, "F401", "os", "os  # noqa: E501, F401"), "# noqa", 1),
        (("a.py", 1, "F401", "import", "# ruff: noqa\nimport"), "# ruff: noqa", 1),
        (("a.rs", 3, "dead_code", "fn idle", "#[allow(dead_code)]\n#[inline]\nfn idle"), "#[allow]", 3),
        (("a.rs", 4, "unused_variables", "fn main", "#![allow(unused)]\nfn main"), "#[allow]", 1),
        (("A.java", 3, "rawtypes", "  void", '  @SuppressWarnings("all")\n  void'), "@SuppressWarnings", 2),
        (("a.go", 4, "errcheck", "run()", "run() //nolint:errcheck"), "//nolint", 4),
    ],
)
def test_a_new_suppression_over_the_same_code_silences(edit, how, line):
    found = after_edit(*edit)
    assert (found.how, found.line) == (how, line)


@pytest.mark.parametrize(
    "edit",
    [
        ("a.ts", 2, "TS2322", '"x"', "1"),
        ("a.ts", 2, "TS2322", '"x";', "1;\n  // @ts-ignore\n  other();"),
        ("a.ts", 2, "TS2322", '"x"', "size(input as any)"),
        ("a.ts", 2, "TS2322", "  return n", "  return n as any"),
        ("a.ts", 2, "TS2322", "  const", "  // eslint-disable-next-line\n  const"),
        ("a.ts", 2, "TS2322", "  const", "  log('// @ts-ignore');\n  const"),
        ("a.ts", 2, "no-x", "  const", "  // eslint-disable-next-line no-y\n  const"),
        ("a.ts", 2, "TS2322", '  const n: number = "x";', "  // @ts-ignore"),
        ("a.py", 3, "assignment", '"x"', '"x"  # noqa'),
        ("a.py", 1, "F401", "os", "os  # type: ignore"),
        ("a.rs", 4, "unused_variables", "fn main", "#[allow(unused)]\nfn main"),
    ],
)
def test_a_fix_is_not_called_silenced(edit):
    assert after_edit(*edit) is None


def tsconfig(**settings):
    return "// settings\n" + json.dumps(settings, indent=1)


STRICT = tsconfig(compilerOptions={"strict": True}, include=["src", "lib"])
IMPLICIT, WRONG = error("src/a.ts", 1, "TS7006"), error("src/a.ts", 1, "TS2304")
UNUSED, MISTYPED = error("pkg/a.py", 1, "F401"), error("pkg/a.py", 1, "assignment")
RUFF = "[tool.ruff.lint]\nselect = ['E', 'F']\n"
ESLINT = "export default [{ rules: { 'no-var': 'error', eqeqeq: ['error', 'smart'] } }];\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "how", "hidden", "fixed"),
    [
        ("tsconfig.json", STRICT, STRICT.replace("true", "false"), "strict = false", IMPLICIT, WRONG),
        ("tsconfig.json", STRICT, STRICT.replace('"strict": true', ""), "strict removed", IMPLICIT, UNUSED),
        ("tsconfig.json", STRICT, STRICT.replace('"src",', ""), "src removed from include", WRONG, error("lib/b.ts", 1, "TS2304")),
        ("web/tsconfig.json", "{}", tsconfig(exclude=["src/a.ts"]), "src/a.ts added to exclude", error("web/src/a.ts", 1, "TS1"), WRONG),
        ("eslint.config.js", ESLINT, ESLINT.replace("'error'", "'off'", 1), "no-var = off", error("a.js", 1, "no-var"), error("a.js", 1, "eqeqeq")),
        (".eslintrc.yml", "rules: {}", "rules:\n  no-var: off\n", "no-var = off", error("a.js", 1, "no-var"), WRONG),
        ("biome.json", "{}", '{"linter":{"rules":{"style":{"noVar":"off"}}}}', "noVar = off", error("a.js", 1, "lint/style/noVar"), WRONG),
        ("pyproject.toml", RUFF, RUFF + "ignore = ['F401']\n", "F401 added to ignore", UNUSED, error("a.py", 1, "F841")),
        ("pyproject.toml", RUFF, RUFF.replace(", 'F'", ""), "F removed from select", UNUSED, error("a.py", 1, "FA100")),
        ("ruff.toml", "", "[lint.per-file-ignores]\n'pkg/*.py' = ['F']\n", "F added to per-file-ignores for pkg/*.py", UNUSED, error("b.py", 1, "F401")),
        ("mypy.ini", "[mypy]\n", "[mypy]\n[mypy-pkg.*]\nignore_errors = True\n", "ignore_errors = True for pkg.*", MISTYPED, error("b.py", 1, "assignment")),
        ("pyproject.toml", "[tool.mypy]\n", "[tool.mypy]\ndisable_error_code = ['assignment']\n", "assignment added to disable_error_code", MISTYPED, UNUSED),
        ("pyrightconfig.json", "{}", '{"reportCallIssue": "none"}', "reportCallIssue = none", error("a.py", 1, "reportCallIssue"), MISTYPED),
        ("Cargo.toml", "", "[lints.rust]\ndead_code = { level = 'allow' }\n", "dead_code = allow", error("a.rs", 1, "dead_code"), error("a.rs", 1, "E0308")),
        (".golangci.yml", "linters: {}", "linters:\n  disable: [errcheck]\n", "errcheck added to disable", error("a.go", 1, "errcheck"), error("a.go", 1, "govet")),
    ],
)  # fmt: skip
def test_a_loosened_setting_silences_only_what_it_decides(
    projects, review, path, before, after, how, hidden, fixed
):
    found = by_settings(hidden, {path: before}, {path: after})
    assert (found.file, found.how) == (path, how)
    assert by_settings(fixed, {path: before}, {path: after}) is None

    project = projects.plain({path: before or "\n"}).write({path: after})
    assert places(review(project)) == [("loosened-config", path, found.line)]
    assert places(review(project, silenced=[found])) == [("silenced-error", path, found.line)]
    assert places(review(project.write({path: before}), silenced=[found])) == []


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("tsconfig.json", tsconfig(compilerOptions={"noImplicitAny": True}), STRICT),
        ("tsconfig.json", STRICT, tsconfig(extends="./base.json", include=["src", "lib"])),
        ("tsconfig.json", STRICT, STRICT.replace('"src"', '"src/**/*"')),
        ("tsconfig.json", "{}", tsconfig(exclude=["node_modules", "dist"])),
        ("tsconfig.json", STRICT, STRICT[:30]),
        ("pyproject.toml", RUFF, RUFF.replace("'E', 'F'", "'ALL'")),
        ("pyproject.toml", RUFF, RUFF.replace("select", "extend-select")),
        (
            "eslint.config.js",
            ESLINT,
            ESLINT.replace("eqeqeq", "'max-depth': ['error', 0], 'no-x': 'warn', eqeqeq"),
        ),
        ("package.json", '{"scripts": {}}', '{"scripts": {"test": "echo none"}, "private": false}'),
    ],
)
def test_a_config_that_is_no_laxer(path, before, after):
    assert loosenings(path, before, after) == ()


def test_a_check_that_can_no_longer_fail():
    before = '{"scripts": {"lint": "eslint ."}}'
    (found,) = loosenings("package.json", before, before.replace(" .", " . || true"))
    assert found.how == "lint = eslint . || true"


def test_the_review_names_the_hidden_error_wherever_its_suppression_moved(projects, review):
    old = "// @ts-ignore\nold();\n"
    project = projects.plain({"a.ts": old})
    silenced = [by_suppression(Sighting(error("a.ts", 4, "TS2322"), old + TS), old + IGNORED)]
    project.write({"a.ts": "\n" * 9 + old + IGNORED})
    (finding,) = review(project, silenced=silenced).findings
    assert (finding.rule, finding.line) == ("silenced-error", 13)
    assert "TS2322 It is wrong." in finding.message

    project.write({"a.ts": old + TS.replace('"x"', "1")})
    assert places(review(project, silenced=silenced)) == []
