"""SARIF 2.1.0 on standard output."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from lidar_engine.checking.json_items import Items
from lidar_engine.checking.output import Output, Unreadable, plain
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import one_line

_Json = dict[str, Any]
_NO_FINDING = ("pass", "notApplicable", "informational")


def read_sarif(output: Output) -> list[Diagnostic]:
    text = plain(output.done.stdout)
    # Launchers and tools print banners around the log.
    start = re.search(r"^[ \t\ufeff]*+(?=\{)", text, re.MULTILINE)
    if start is None:
        raise Unreadable("printed no SARIF log")
    try:
        runs = output.json(text, start.end(), "results")["runs"]
        if not isinstance(runs, list):
            raise TypeError
        return [found for run in runs for found in _findings(run, output)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Unreadable("printed a SARIF log that is cut short or malformed") from error


def _findings(run: _Json, output: Output) -> Iterator[Diagnostic]:
    for invocation in run.get("invocations") or ():
        if invocation.get("executionSuccessful") is False:
            said = [
                notice["message"].get("text", "")
                for kind in ("toolConfigurationNotifications", "toolExecutionNotifications")
                for notice in invocation.get(kind) or ()
            ]
            raise Unreadable(one_line(": ".join(["says that it did not finish", *said[:1]]), 240))
    # The standard tells "found nothing" (an empty list) from "did not look" (none).
    if not isinstance(run["results"], Items):
        raise TypeError
    listed = run.get("tool", {}).get("driver", {}).get("rules") or []
    rules = {rule.get("id"): rule for rule in listed}
    places = {key: run[key] for key in ("artifacts", "originalUriBaseIds") if key in run}
    return filter(None, output.each_item(_finding, run["results"], listed, rules, places))


def _finding(
    output: Output, result: _Json, listed: list[_Json], rules: dict[str | None, _Json], places: _Json
) -> Diagnostic | None:
    if _is_dismissed(result):
        return None
    reference = result.get("rule") or {}
    code = result.get("ruleId") or reference.get("id")
    index = result.get("ruleIndex", reference.get("index", -1))
    rule = rules.get(code) or (listed[index] if 0 <= index < len(listed) else {})
    level = result.get("level") or rule.get("defaultConfiguration", {}).get("level", "warning")
    place = (result.get("locations") or [{}])[0].get("physicalLocation") or {}
    region = place.get("region") or {}
    return output.diagnostic(
        _path(place.get("artifactLocation") or {}, places),
        region.get("startLine"),
        region.get("startColumn"),
        str(code or rule.get("id") or ""),
        _message(result["message"], rule),
        "warning" if level == "none" else level,
    )


def _is_dismissed(result: _Json) -> bool:
    suppressed = any(s.get("status", "accepted") == "accepted" for s in result.get("suppressions") or ())
    return suppressed or result.get("kind") in _NO_FINDING or result.get("baselineState") == "absent"


def _path(artifact: _Json, run: _Json) -> str | None:
    if "uri" not in artifact and artifact.get("index", -1) >= 0:
        artifact = run["artifacts"][artifact["index"]]["location"]
    uri = artifact.get("uri")
    if not uri:
        return None
    bases = dict(run.get("originalUriBaseIds") or {})
    while not uri.startswith("file:") and (artifact := bases.pop(artifact.get("uriBaseId"), {})):
        uri = posixpath.join(artifact.get("uri", ""), uri)
    return unquote(re.sub(r"^file:(?://(?:localhost)?)?", "", uri), errors="surrogateescape")


def _message(message: _Json, rule: _Json) -> str:
    text: str = (
        message.get("text") or message.get("markdown") or rule["messageStrings"][message["id"]]["text"]
    )
    if arguments := message.get("arguments"):
        return re.sub(r"\{\{|\}\}|\{(\d+)\}", lambda m: str(arguments[int(m[1])]) if m[1] else m[0][0], text)
    return text
