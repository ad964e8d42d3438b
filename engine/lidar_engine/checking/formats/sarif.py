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
    invocations = run.get("invocations") or []
    for invocation in invocations:
        kinds = ("toolConfigurationNotifications", "toolExecutionNotifications")
        notices = [notice for kind in kinds for notice in invocation.get(kind) or ()]
        # A notification of level "error" means that the run failed, whatever else it says.
        errors = [notice for notice in notices if notice.get("level") == "error"]
        if errors or invocation.get("executionSuccessful") is False:
            said = [notice["message"].get("text", "") for notice in errors or notices]
            raise Unreadable(one_line(": ".join(["says that it did not finish", *said[:1]]), 240))
    if (run.get("externalPropertyFileReferences") or {}).get("results"):
        raise Unreadable("keeps its results in other files, which are not read")
    # The standard tells "found nothing" (an empty list) from "did not look" (none).
    if not isinstance(run["results"], Items):
        raise TypeError
    tool = run.get("tool", {})
    components = [tool.get("driver", {}), *(tool.get("extensions") or ())]
    by_id = [{rule.get("id"): rule for rule in each.get("rules") or ()} for each in components]
    overrides = [invocation.get("ruleConfigurationOverrides") or [] for invocation in invocations]
    places = {key: run[key] for key in ("artifacts", "originalUriBaseIds") if key in run}
    return filter(None, output.each_item(_finding, run["results"], components, by_id, overrides, places))


def _finding(
    output: Output,
    result: _Json,
    components: list[_Json],
    by_id: list[_Json],
    overrides: list[list[_Json]],
    places: _Json,
) -> Diagnostic | None:
    if _is_dismissed(result):
        return None
    given = {key: result[own] for key, own in (("id", "ruleId"), ("index", "ruleIndex")) if own in result}
    reference = (result.get("rule") or {}) | given
    component, rule = _rule(reference, components, by_id)
    level = rule.get("defaultConfiguration", {}).get("level", "warning")
    invocation = (result.get("provenance") or {}).get("invocationIndex", 0 if len(overrides) == 1 else -1)
    for override in overrides[invocation] if rule and 0 <= invocation < len(overrides) else ():
        if _rule(override["descriptor"], components, by_id)[1] is rule:
            level = override["configuration"].get("level", level)
    level = result.get("level") or (level if result.get("kind", "fail") == "fail" else "none")
    place = (result.get("locations") or [{}])[0].get("physicalLocation") or {}
    region = place.get("region") or {}
    return output.diagnostic(
        _path(place.get("artifactLocation") or result.get("analysisTarget") or {}, places),
        region.get("startLine"),
        region.get("startColumn"),
        str(reference.get("id") or rule.get("id") or ""),
        _message(result["message"], rule, component),
        "warning" if level == "none" else level,
    )


def _rule(reference: _Json, components: list[_Json], by_id: list[_Json]) -> tuple[_Json, _Json]:
    """The tool component that a reference means, and its rule; that is empty if it lists none."""
    owner, numbers = reference.get("toolComponent") or {}, list(range(len(components)))
    if 0 <= owner.get("index", -1) < len(components) - 1:
        numbers = [owner["index"] + 1]
    elif key := next((key for key in ("guid", "name") if key in owner), None):
        numbers = [number for number in numbers if components[number].get(key) == owner[key]] or numbers
    code, index, guid = reference.get("id"), reference.get("index", -1), reference.get("guid")
    listed = components[numbers[0]].get("rules") or []
    # An id may name a part of its rule, as in "CA5350/md5".
    codes = [code, code.rpartition("/")[0]] if isinstance(code, str) else []
    if 0 <= index < len(listed) and (not codes or listed[index].get("id") in codes):
        return components[numbers[0]], listed[index]
    for number in numbers:
        rule = next((by_id[number][each] for each in codes if each in by_id[number]), None)
        if guid and not rule:
            rule = next((each for each in by_id[number].values() if each.get("guid") == guid), None)
        if rule:
            return components[number], rule
    return components[numbers[0]], listed[index] if 0 <= index < len(listed) else {}


def _is_dismissed(result: _Json) -> bool:
    statuses = {each.get("status", "accepted") for each in result.get("suppressions") or ()}
    is_suppressed = statuses == {"accepted"}
    return is_suppressed or result.get("kind") in _NO_FINDING or result.get("baselineState") == "absent"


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


def _message(message: _Json, rule: _Json, component: _Json) -> str:
    text: str = message.get("text") or message.get("markdown") or ""
    if not text:
        strings = component.get("globalMessageStrings", {}) | rule.get("messageStrings", {})
        text = strings[message["id"]]["text"]
    # A link to another of the result's locations leaves its words. Brackets that are no link are escaped.
    text = re.sub(r"(?<!\\)\[((?:\\.|[^][\\])*+)\]\(\d+\)", r"\1", text)
    if "\\](" in text:
        text = re.sub(r"\\([][\\])", r"\1", text)
    arguments = message.get("arguments") or []

    def filled(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0][0]
        return str(arguments[int(found[1])]) if int(found[1]) < len(arguments) else found[0]

    return re.sub(r"\{\{|\}\}|\{(\d{1,9})\}", filled, text)
