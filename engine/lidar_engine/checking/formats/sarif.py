"""SARIF 2.1.0 on standard output."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote

from lidar_engine.checking.json_items import Items
from lidar_engine.checking.output import Output, Unreadable, plain
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import one_line

_Json = dict[str, Any]
_NO_FINDING = ("pass", "notApplicable", "informational")


@dataclass(frozen=True, slots=True)
class _Rules:
    """The rules that one run of a tool describes."""

    # The tool's driver, then its extensions; and the rules of each by their ids.
    components: list[_Json]
    by_id: list[_Json]
    # For each invocation, how it configured rules.
    overrides: list[list[_Json]]

    @classmethod
    def of(cls, tool: _Json, overrides: list[list[_Json]]) -> Self:
        components = [tool.get("driver", {}), *(tool.get("extensions") or ())]
        by_id = []
        for component in components:
            by_id.append({rule.get("id"): rule for rule in component.get("rules") or ()})
        return cls(components, by_id, overrides)

    def find(self, reference: _Json) -> tuple[_Json, _Json]:
        """Returns the tool component that a reference means, and its rule, which may be empty."""
        numbers = self._components_meant(reference.get("toolComponent") or {})
        likeliest = self.components[numbers[0]]
        listed = likeliest.get("rules") or []
        index = reference.get("index", -1)
        is_listed = 0 <= index < len(listed)
        codes = []
        if isinstance(code := reference.get("id"), str):
            codes = [code, code.rpartition("/")[0]]  # an id may name a part of its rule, as in "CA5350/md5"

        if is_listed and (not codes or listed[index].get("id") in codes):
            return likeliest, listed[index]
        for number in numbers:
            if rule := _named_rule(self.by_id[number], codes, reference.get("guid")):
                return self.components[number], rule
        return likeliest, listed[index] if is_listed else {}

    def usual_level(self, rule: _Json, result: _Json) -> str:
        """Returns the rule's level in the invocation that gave this result."""
        level: str = rule.get("defaultConfiguration", {}).get("level", "warning")
        only_one = 0 if len(self.overrides) == 1 else -1
        invocation = (result.get("provenance") or {}).get("invocationIndex", only_one)
        if rule and 0 <= invocation < len(self.overrides):
            for override in self.overrides[invocation]:
                if self.find(override["descriptor"])[1] is rule:
                    level = override["configuration"].get("level", level)
        return level

    def _components_meant(self, owner: _Json) -> list[int]:
        every = list(range(len(self.components)))
        if 0 <= owner.get("index", -1) < len(self.components) - 1:
            return [owner["index"] + 1]
        for key in ("guid", "name"):
            if key in owner:
                return [number for number in every if self.components[number].get(key) == owner[key]] or every
        return every


def _named_rule(by_id: dict[str, _Json], codes: list[str], guid: object) -> _Json | None:
    for code in codes:
        if code in by_id:
            return by_id[code]
    for rule in by_id.values():
        if guid and rule.get("guid") == guid:
            return rule
    return None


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
        findings: list[Diagnostic] = []
        for run in runs:
            findings += _findings(run, output)
        return findings
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Unreadable("printed a SARIF log that is cut short or malformed") from error


def _findings(run: _Json, output: Output) -> Iterator[Diagnostic]:
    invocations = run.get("invocations") or []
    for invocation in invocations:
        _require_success(invocation)
    if (run.get("externalPropertyFileReferences") or {}).get("results"):
        raise Unreadable("keeps its results in other files, which are not read")
    # The standard tells "found nothing" (an empty list) from "did not look" (none).
    if not isinstance(run["results"], Items):
        raise TypeError

    overrides = [invocation.get("ruleConfigurationOverrides") or [] for invocation in invocations]
    rules = _Rules.of(run.get("tool", {}), overrides)
    places = {key: run[key] for key in ("artifacts", "originalUriBaseIds") if key in run}
    return filter(None, output.each_item(_finding, run["results"], rules, places))


def _require_success(invocation: _Json) -> None:
    """Raises Unreadable if the tool says that it did not finish."""
    notices: list[_Json] = []
    for kind in ("toolConfigurationNotifications", "toolExecutionNotifications"):
        notices += invocation.get(kind) or []
    # A notification of level "error" means that the run failed, whatever else it says.
    errors = [notice for notice in notices if notice.get("level") == "error"]
    if errors or invocation.get("executionSuccessful") is False:
        said = [notice["message"].get("text", "") for notice in errors or notices]
        raise Unreadable(one_line(": ".join(["says that it did not finish", *said[:1]]), 240))


def _finding(output: Output, result: _Json, rules: _Rules, places: _Json) -> Diagnostic | None:
    if _is_dismissed(result):
        return None
    reference = _reference(result)
    component, rule = rules.find(reference)
    level = _level(result, rules.usual_level(rule, result))
    place = (result.get("locations") or [{}])[0].get("physicalLocation") or {}
    region = place.get("region") or {}
    return output.diagnostic(
        _path(place.get("artifactLocation") or result.get("analysisTarget") or {}, places),
        region.get("startLine"),
        region.get("startColumn"),
        str(reference.get("id") or rule.get("id") or ""),
        _message(result["message"], rule, component),
        level,
    )


def _reference(result: _Json) -> _Json:
    """Returns how a result names its rule."""
    given = {}
    if "ruleId" in result:
        given["id"] = result["ruleId"]
    if "ruleIndex" in result:
        given["index"] = result["ruleIndex"]
    reference: _Json = (result.get("rule") or {}) | given
    return reference


def _level(result: _Json, usual: str) -> str:
    level: str = result.get("level") or ""
    if not level:
        level = usual if result.get("kind", "fail") == "fail" else "none"
    return "warning" if level == "none" else level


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
        if int(found[1]) < len(arguments):
            return str(arguments[int(found[1])])
        return found[0]

    return re.sub(r"\{\{|\}\}|\{(\d{1,9})\}", filled, text)
