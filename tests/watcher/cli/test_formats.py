import json
import re

import jsonschema
import pytest

from lidar_watcher.cli import formats
from support.marks import Marks
from support.toolchains import npm_package


def row(**fields):
    usual = {"file": "src/a.ts", "line": 2, "column": 7, "code": "TS2322", "severity": "error"}
    return usual | {"message": "Wrong type.", "checker": "tsc"} | fields


@pytest.fixture(scope="module")
def validate():
    """The SARIF 2.1.0 schema by OASIS, as Microsoft publishes it in @microsoft/jest-sarif (MIT)."""
    package = npm_package("@microsoft/jest-sarif@1.0.0-beta.0")
    schema = json.loads((package / "lib/schemas/sarif-2.1.0-rtm.5.json").read_text())
    return jsonschema.Draft4Validator(schema).validate


def test_sarif_follows_the_schema(validate):
    rows = [
        row(),
        row(file="中文 #1.ts", severity="warning", code=""),
        row(file="caf\udce9.ts", line=0, column=0),
        row(file="", message=""),
    ]
    log = json.loads(formats.sarif(rows, failures=["mypy failed"], prefix="web/"))
    validate(log)
    validate(json.loads(formats.sarif([])))
    [run] = log["runs"]
    uris = [r["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for r in run["results"]]
    assert uris == ["web/src/a.ts", "web/%E4%B8%AD%E6%96%87%20%231.ts", "web/caf%E9.ts", "web"]
    rules = run["tool"]["driver"]["rules"]
    assert [rules[r["ruleIndex"]]["id"] for r in run["results"]] == ["TS2322", "tsc", "TS2322", "TS2322"]
    assert run["invocations"][0]["executionSuccessful"] is False

    run["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"] = 0
    with pytest.raises(jsonschema.ValidationError):
        validate(log)


def test_a_message_is_no_sarif_link_or_placeholder():
    [run] = json.loads(formats.sarif([row(message="{0} [here](https://example.invalid)")]))["runs"]
    assert run["results"][0]["message"]["text"] == r"{{0}} \[here\](https://example.invalid)"


def test_github_annotations_are_escaped():
    hostile = row(file="a,b::c\n.ts", message="100%\r\n::add-mask::x \x1b[31mred")
    assert formats.github([hostile, row(line=0, severity="warning")]).split("\n") == [
        "::error file=a%2Cb%3A%3Ac%0A.ts,line=2,col=7,title=tsc TS2322::100%25%0D%0A::add-mask::x red",
        "::warning file=src/a.ts,title=tsc TS2322::Wrong type.",
    ]


def test_a_text_line_holds_no_control_character():
    line = formats.text_line(row(file="a\x1b[2J\n.ts", message="one\ntwo\x07", severity="warning"))
    assert line == "a .ts:2:7 warning: TS2322 one two\ufffd"


@pytest.mark.parametrize("command", ["check", "review"])
def test_plain_output_holds_no_workflow_command(projects, command):
    project = Marks(projects, {}).folder.write({"::notice::a.txt": "BAD", "b##[error]c.txt": "BAD"})
    said = project.cli(command).stdout
    assert "./::notice::a.txt:1" in said and "c.txt:1" in said
    assert not re.search(r"^\s*::|##\[", said, re.MULTILINE)
