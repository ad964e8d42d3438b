"""Reading the output of tools that have no module, and judging how they ended."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lidar_engine.checking.formats import pattern as pattern_format
from lidar_engine.process import Finished
from support.formats import ended, reader
from support.garble import assert_never_falsely_clean
from support.projects import Folder
from support.toolchains import TYPESCRIPT, node_modules

PATTERN = r"^(?P<file>[^:]+):(?P<line>\d+):(?P<column>\d+): (?P<code>\w+) (?P<message>.+)"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path.resolve()).write({"a.c": "", "my file": "", "web/a.css": ""})


def shown(run):
    assert run.outcome == "complete", run.message
    return [f"{d.file}:{d.line}:{d.column} {d.severity} {d.code} {d.message}" for d in run.diagnostics]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a.c:3: bad", "a.c:3:1 error tool bad"),
        ("./a.c:3:7: bad: very: 1:2: bad", "a.c:3:7 error tool bad: very: 1:2: bad"),
        ("a.c:3.7-9: bad", "a.c:3:7 error tool bad"),
        ("a.c:0:0: bad", "a.c:1:1 error tool bad"),
        ("my file:3: bad", "my file:3:1 error tool bad"),
        ("gone/b.c:3: bad", "gone/b.c:3:1 error tool bad"),
        ("lint:a.c:3: bad", "a.c:3:1 error tool bad"),
        ("\x1b[1ma.c:3:7:\x1b[0m \x1b[31mfatal error:\x1b[0m bad\r", "a.c:3:7 error tool bad"),
        ("a.c:3:7: warning: idle [-Wunused]", "a.c:3:7 warning -Wunused idle"),
        ("a.c:3:7: error[E0308]: bad", "a.c:3:7 error E0308 bad"),
        ("a.c:3:7: E501 too long", "a.c:3:7 error E501 too long"),
        ("a.c:3:7: [warning] no start (document-start)", "a.c:3:7 warning document-start no start"),
        ("a.c:3 error MD009/no-trailing-spaces Spaces", "a.c:3:1 error MD009/no-trailing-spaces Spaces"),
        ("a.c:3:7 - Unknown word (teh)", "a.c:3:7 error tool Unknown word (teh)"),
        ("a.c:3: warnings are bad", "a.c:3:1 error tool warnings are bad"),
        ("a.c:3:TODO", "a.c:3:1 error tool TODO"),
    ],
)
def test_gnu_lines(folder, line, expected):
    noise = "12:30:45 starting\nhttp://localhost:80: up\n    at run (/x/y.js:1:2)\nFound 1 error"
    assert shown(reader(folder, "gnu")(ended(f"{noise}\n{line}\n"))) == [expected]


def test_gnu_paths_start_at_the_commands_folder_on_either_stream(folder):
    run = reader(folder, "gnu", cwd="web")(ended("a.css:1: one\n", err=f"{folder.root}/a.c:2: two\n"))
    assert shown(run) == ["a.c:2:1 error tool two", "web/a.css:1:1 error tool one"]


def test_a_note_belongs_to_the_finding_above_unless_it_has_a_code(folder):
    out = "a.c:1:1: error: bad\na.c:2:1: note: declared here\na.c:3:1: note: Quote this. [SC2086]\n"
    assert shown(reader(folder, "gnu")(ended(out))) == [
        "a.c:1:1 error tool bad",
        "a.c:3:1 warning SC2086 Quote this.",
    ]


@pytest.mark.parametrize(
    ("out", "expected"),
    [
        ("a.c(3,7): error TS2322: Bad.\n  Why.\nFound 1", "a.c:3:7 error TS2322 Bad.\n  Why."),
        ("a.c:3:7 - error TS2322: Bad.\n\n3 source", "a.c:3:7 error TS2322 Bad."),
        ("error TS18003: No inputs.", "lidar-harness.toml:1:1 error TS18003 No inputs."),
        ("\na.c\n  3:7  warning  Too idle  @x/no-idle\n\n1 problem", "a.c:3:7 warning @x/no-idle Too idle"),
        (
            "web/a.css\n  3:7  ✖  Empty block  block-no-empty",
            "web/a.css:3:7 error block-no-empty Empty block",
        ),
        ("./a.c\n3:7  Warning: Use Image.  next/no-img", "a.c:3:7 warning next/no-img Use Image."),
        ("a.c:3:7\nError: Bad (ts)\n  source", "a.c:3:7 error tool Bad (ts)"),
        ("a.c:3:7: bad", "a.c:3:7 error tool bad"),
    ],
)
def test_the_usual_shapes(folder, out, expected):
    assert shown(reader(folder, "usual")(ended(out))) == [expected]


@pytest.mark.parametrize(
    ("done", "said"),
    [
        (ended("", err="out of memory"), "exit status 1: out of memory"),
        (ended("", 2), "no output"),
        (ended("a.c:1: bad", -9), "signal"),
        (ended("a.c:1: bad", 139), "exit status 139"),
        (ended("a.c:1: bad", 127, "sh: 1: other: not found"), "not found"),
        (ended("a.c:1: bad", err="Traceback (most recent call last):\nKeyError: 1"), "KeyError"),
        (ended("", 101, "thread 'main' panicked at src/main.rs:2:5:\nboom"), "boom"),
        (ended("", err="/usr/lib/x.py:1: DeprecationWarning: old\nno licence"), "no licence"),
    ],
)
def test_a_run_that_did_not_finish_has_failed(folder, done, said):
    run = reader(folder, "gnu")(done)
    assert run.outcome == "failed" and said in run.message


def test_success_with_chatter_is_clean_and_findings_count_whatever_the_status(folder):
    assert shown(reader(folder, "gnu")(ended("All 3 files are fine.", 0))) == []
    assert shown(reader(folder, "gnu")(ended("a.c:1: bad", 0))) == ["a.c:1:1 error tool bad"]


def test_a_pattern_is_matched_line_by_line(folder):
    run = reader(folder, "pattern", PATTERN)(ended("banner\na.c:3:7: X1 bad\n"))
    assert shown(run) == ["a.c:3:7 error X1 bad"]


def test_a_pattern_may_span_lines_and_leave_groups_out(folder):
    pattern = r"^(?P<severity>\w+): (?P<message>.+)\n(?: --> (?P<path>.+))?"
    run = reader(folder, "pattern", pattern)(ended("Warning: idle\n --> a.c\nODD: no place\n"))
    assert shown(run) == ["a.c:1:1 warning tool idle", "lidar-harness.toml:1:1 error tool no place"]


@pytest.mark.parametrize(
    "out", ["a" * 80 + "!", "".join(f"{'a' * 20}{n}\n" for n in range(50_000))], ids=["one line", "many"]
)
def test_a_pattern_that_takes_too_long_fails_the_run(folder, monkeypatch, out):
    monkeypatch.setattr(pattern_format, "MATCHING_SECONDS", 0.1)
    run = reader(folder, "pattern", r"^(?P<message>(a|aa)+)$")(ended(out, 0))
    assert run.outcome == "failed" and "limit of 0.1 s" in run.message


def sarif(*results, **run):
    rules = [
        {"id": "R1", "defaultConfiguration": {"level": "error"}, "messageStrings": {"m": {"text": "{0}!"}}}
    ]
    return json.dumps({"runs": [{"tool": {"driver": {"rules": rules}}, "results": results} | run]})


def result(artifact, **more):
    place = {"artifactLocation": artifact, "region": {"startLine": 3}}
    return {"message": {"text": "bad"}, "locations": [{"physicalLocation": place}]} | more


def test_sarif_places_levels_and_messages(folder):
    log = sarif(
        result({"uri": f"file://{folder.root}/my%20file"}, ruleId="R1"),
        result({"uri": "a.css", "uriBaseId": "WEB"}, ruleId="R2"),
        result({"index": 0}, ruleIndex=0, level="note", message={"id": "m", "arguments": ["hi"]}),
        {"message": {"text": "nowhere"}, "level": "error"},
        result({"uri": "a.c"}, suppressions=[{"kind": "inSource"}]),
        result({"uri": "a.c"}, kind="pass"),
        artifacts=[{"location": {"uri": "a.c"}}],
        originalUriBaseIds={"WEB": {"uri": "web/", "uriBaseId": "TOP"}, "TOP": {"uri": folder.root.as_uri()}},
    )
    assert shown(reader(folder, "sarif")(ended(f"> banner\n{log}\ndone", 0))) == [
        "a.c:3:1 warning R1 hi!",
        "lidar-harness.toml:1:1 error tool nowhere",
        "my file:3:1 error R1 bad",
        "web/a.css:3:1 warning R2 bad",
    ]


def test_sarif_rules_in_extensions_and_their_messages(folder):
    def rule(code, level, **more):
        return {"id": code, "defaultConfiguration": {"level": level}, **more}

    def found(text, **fields):
        return result({"uri": "a.c"}, message=text if isinstance(text, dict) else {"text": text}, **fields)

    pack = {"name": "pack", "rules": [rule("X", "error", guid="g"), rule("Y", "error")]}
    pack["globalMessageStrings"] = {"m": {"text": "{{{0}}}"}}
    lowered = {"descriptor": {"id": "Y"}, "configuration": {"level": "note"}}
    log = sarif(
        found({"id": "m", "arguments": ["a"]}, rule={"index": 0, "toolComponent": {"index": 0}}),
        found("by guid {{ a: 1 }} {0}", rule={"guid": "g", "toolComponent": {"name": "pack"}}),
        found("from [this call](1)", ruleId="X/part"),
        found(r"no \[link\](1)", ruleIndex=0),
        found("overridden", ruleId="Y"),
        found("to review", ruleId="X", kind="review"),
        found("disputed", ruleId="X", suppressions=[{"status": "accepted"}, {"status": "rejected"}]),
        tool={"driver": {"name": "scan", "rules": [rule("D", "warning")]}, "extensions": [pack]},
        invocations=[{"executionSuccessful": True, "ruleConfigurationOverrides": [lowered]}],
    )
    assert {line.removeprefix("a.c:3:1 ") for line in shown(reader(folder, "sarif")(ended(log, 0)))} == {
        "error X {a}",
        "error X by guid { a: 1 } {0}",
        "error X/part from this call",
        "warning D no [link](1)",
        "warning Y overridden",
        "warning X to review",
        "error X disputed",
    }


@pytest.mark.parametrize(
    "out",
    [
        "",
        "fine",
        "{}",
        sarif()[:-3],
        sarif(results=None),
        sarif(invocations=[{"executionSuccessful": False}]),
        sarif(invocations=[{"toolExecutionNotifications": [{"level": "error", "message": {"text": "no"}}]}]),
        sarif(externalPropertyFileReferences={"results": [{"location": {"uri": "more.json"}}]}),
    ],
)
def test_sarif_that_does_not_say_that_it_looked_has_failed(folder, out):
    assert shown(reader(folder, "sarif")(ended(sarif(), 0))) == []
    assert reader(folder, "sarif")(ended(out, 0)).outcome == "failed"


def real(folder, *argv):
    done = subprocess.run(argv, cwd=folder.root, capture_output=True, env=os.environ | {"NO_COLOR": "1"})
    return Finished(done.returncode, done.stdout, done.stderr)


def ruff(output):
    program = Path(sys.executable).with_name("ruff")
    return [program, "check", "--isolated", "--no-cache", "--select=F", f"--output-format={output}", "a.py"]


def oxlint(output):
    program = node_modules("@biomejs/biome@2.6.11", "oxlint@1.99.0") / ".bin" / "oxlint"
    return [program, "-Dno-debugger", f"--format={output}", "a.ts"]


def tsc(_):
    return [node_modules(TYPESCRIPT["ts7"]) / ".bin" / "tsc", "--noEmit", "--lib", "es5", "a.ts"]


@pytest.mark.parametrize(
    ("output", "tool", "asked", "places"),
    [
        ("gnu", ruff, "concise", ["a.py:1", "a.py:2"]),
        ("pattern", ruff, "concise", ["a.py:1", "a.py:2"]),
        ("sarif", ruff, "sarif", ["a.py:1", "a.py:2"]),
        ("sarif", oxlint, "sarif", ["a.ts:1"]),
        ("gnu", oxlint, "unix", ["a.ts:1"]),
        ("usual", oxlint, "stylish", ["a.ts:1"]),
        ("usual", tsc, "", ["a.ts:2"]),
    ],
)
def test_real_output_is_read_and_never_clean_when_damaged(folder, output, tool, asked, places):
    folder.write({"a.py": "import os\nprint(é)\n", "a.ts": "debugger;\nexport const a: number = '';\n"})
    read, done = reader(folder, output, PATTERN), real(folder, *tool(asked))
    assert [f"{found.file}:{found.line}" for found in read(done).diagnostics] == places
    assert_never_falsely_clean(read, done)
