"""Errors and findings as text, JSON, SARIF 2.1.0 and GitHub annotations."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from lidar_engine import __version__
from lidar_engine.core.places import is_work_tree
from lidar_engine.core.text import one_line, printable
from lidar_watcher.protocol.answers import ErrorRow
from lidar_watcher.protocol.formats import place as place
from lidar_watcher.protocol.formats import text_line as text_line

FORMATS = ("text", "json", "sarif", "github")
_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def as_json(value: object) -> str:
    # All ASCII, so that it stays valid whatever the locale, and whatever bytes a file's name holds.
    return json.dumps(value, separators=(",", ":"))


def repository_prefix(root: str) -> str:
    """The project's place in its repository ("" or "web/"), since code hosts resolve paths from the top."""
    top = root
    while not is_work_tree(top):
        if top == "/":
            return ""
        top = os.path.dirname(top)
    return "" if top == root else os.path.relpath(root, top) + "/"


def sarif(rows: Sequence[ErrorRow], *, failures: Sequence[str] = (), prefix: str = "") -> str:
    """One SARIF log. `failures` says why the result may be incomplete. A line of 0 is the whole file."""
    rules = {rule: index for index, rule in enumerate(dict.fromkeys(map(_rule, rows)))}
    invocation = {
        "executionSuccessful": not failures,
        "toolExecutionNotifications": [
            {"level": "error", "message": _sarif_message(failure)} for failure in failures
        ],
    }
    driver = {"name": "lidar-harness", "version": __version__, "rules": [{"id": rule} for rule in rules]}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_sarif_result(row, rules[_rule(row)], prefix) for row in rows],
    }
    return as_json({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]})


def github(rows: Iterable[ErrorRow], *, failures: Sequence[str] = (), prefix: str = "") -> str:
    """Workflow commands, one a line, with no line end after the last. Arguments as for `sarif`."""
    lines = [f"::error title=lidar-harness::{_github_data(failure)}" for failure in failures]
    for row in rows:
        properties = {
            "file": row["file"] and os.path.normpath(prefix + row["file"]),
            "line": row["line"],
            "col": row["line"] and row["column"],
            "title": f"{row['checker']} {row['code']}".strip(),
        }
        listed = ",".join(f"{key}={_github_property(str(v))}" for key, v in properties.items() if v)
        lines.append(f"::{row['severity']} {listed}::{_github_data(row['message'])}")
    return "\n".join(lines)


def _rule(row: ErrorRow) -> str:
    return one_line(row["code"] or row["checker"])


def _sarif_message(text: str) -> dict[str, str]:
    # In SARIF `[text](target)` is a link and `{0}` a placeholder; a checker's words are neither.
    plain = one_line(text)
    if "](" in plain:
        plain = re.sub(r"[][\\]", r"\\\g<0>", plain)
    return {"text": plain.replace("{", "{{").replace("}", "}}") or "(no message)"}


def _sarif_result(row: ErrorRow, rule_index: int, prefix: str) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": _rule(row),
        "ruleIndex": rule_index,
        "level": row["severity"],
        "message": _sarif_message(row["message"]),
        "properties": {"checker": one_line(row["checker"])},
    }
    # GitHub refuses a whole log for one result with no location, so such a one goes to the project's folder.
    uri = quote(os.fsencode(os.path.normpath(prefix + row["file"])))
    location: dict[str, Any] = {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}}
    if row["file"] and row["line"]:
        location["region"] = {"startLine": row["line"], "startColumn": row["column"] or 1}
    result["locations"] = [{"physicalLocation": location}]
    return result


def _github_data(text: str) -> str:
    lines = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return printable(lines)


def _github_property(text: str) -> str:
    return _github_data(text).replace(":", "%3A").replace(",", "%2C")
