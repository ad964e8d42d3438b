"""Reads a case: one text file with a project, edits to it, and marks for the errors at each step.

    # What the case shows.
    tools: ruff                  one run for each; `support.case_tools` has the names
    checker: ruff:app            if not the tool's usual one
    command: ruff check src      what the checker is planned from, and what is run cold
    cold: ruff check src         only what is run cold
    #### src/app.py
    import os
    ^^^ F401 in 1 3              an error on the line above, in these steps; without `in`, in every step
    ==== 2. What happens next
    #### edit src/app.py
    -import os
    +import os  # noqa
    #### delete old.py

A mark is `^^^ [warning] [first-stage] [CODE] ["part of the message"] [in STEPS]`, where CODE is a glob.
Marks are not written to disk. A run must be complete, unless its step has one of the first two settings:

    unreached: a.py b.py         the run is partial, and did not cover these; `*` is everything
    fails: some words            the run fails with these words, and the cold command fails too
    checked: a.py b.py           the files that the run says it checked
    runs: no                     the step's edits start no run
"""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from support.subjects import split_files

_STEP = re.compile(r"^==== (.*)\n", re.MULTILINE)
_MARK = re.compile(
    r"\^\^\^(?P<warning> warning)?(?P<first_stage> first-stage)?(?: (?!in )(?P<code>[^\s\"]+))?"
    r'(?: "(?P<says>.*)")?(?: in (?P<steps>\d[\d ]*))?'
)
_CASE_SETTINGS = {"tools", "checker", "command", "cold"}
_STEP_SETTINGS = {"unreached", "fails", "checked", "runs"}


@dataclass(frozen=True)
class Mark:
    file: str
    line: int
    severity: str
    is_first_stage: bool
    code: str
    says: str

    def fits(self, found):
        if (found.file, found.line) != (self.file, self.line):
            return False
        if (found.severity, found.is_first_stage) != (self.severity, self.is_first_stage):
            return False
        return fnmatchcase(found.code, self.code) and self.says in found.message


@dataclass(frozen=True)
class Step:
    title: str
    settings: dict
    # Path -> its new text, or None to delete it.
    writes: dict
    # In the order of their files and lines.
    marks: list


@dataclass(frozen=True)
class Case:
    settings: dict
    steps: list


def read_case(text):
    """Raises ValueError for anything that the format does not know, so that a slip can't weaken a case."""
    parts = ["1. The project as it starts", *_STEP.split(text)]
    titles, bodies = parts[::2], parts[1::2]
    marked_files, steps = {}, []
    for number, (title, body) in enumerate(zip(titles, bodies, strict=True), 1):
        if not title.startswith(f"{number}. "):
            raise ValueError(f"the step {title!r} should have the number {number}")
        settings = _settings(body, _STEP_SETTINGS | _CASE_SETTINGS if number == 1 else _STEP_SETTINGS)
        writes = _apply(split_files(body), marked_files)
        marks = []
        for path in sorted(marked_files):
            marks += _marks(path, marked_files[path], number, len(titles))
        steps.append(Step(title, settings, writes, marks))
    if "tools" not in steps[0].settings:
        raise ValueError("the case names no `tools`")
    return Case(steps[0].settings, steps)


def _settings(body, known):
    settings = {}
    for line in body.partition("#### ")[0].splitlines():
        if line and not line.startswith("# "):
            name, _, value = line.partition(": ")
            if name not in known:
                raise ValueError(f"{line!r} is none of the settings {', '.join(sorted(known))}")
            settings[name] = value
    return settings


def _apply(sections, marked_files):
    """Changes `marked_files`, and returns what is to be written to disk."""
    writes = {}
    for heading, text in sections.items():
        verb, _, path = heading.partition(" ")
        if verb == "delete":
            writes[path] = None
            for each in list(marked_files):
                if each == path or each.startswith(f"{path}/"):
                    del marked_files[each]
            continue
        if verb == "edit":
            marked_files[path] = _edited(path, marked_files.get(path, ""), text)
        else:
            path = heading
            marked_files[path] = text
        lines = marked_files[path].splitlines(keepends=True)
        writes[path] = "".join(line for line in lines if not line.startswith("^^^"))
    return writes


def _edited(path, text, change):
    """The `-` lines are sought as one piece of text, which may be part of a line."""
    sides = {"-": [], "+": []}
    for line in change.splitlines():
        if line[:1] not in sides:
            raise ValueError(f"in the edit of {path}, {line!r} starts with neither - nor +")
        sides[line[0]].append(line[1:])
    old, new = "\n".join(sides["-"]), "\n".join(sides["+"])
    if not old or text.count(old) != 1:
        raise ValueError(f"{old!r} must stand exactly once in {path}")
    return text.replace(old, new)


def _marks(path, text, step, last_step):
    marks, line_number = [], 0
    for line in text.splitlines():
        if not line.startswith("^^^"):
            line_number += 1
            continue
        mark = _MARK.fullmatch(line)
        if mark is None:
            raise ValueError(f"{line!r} in {path} is no mark")
        steps = [int(number) for number in (mark["steps"] or "").split()]
        if any(not 1 <= number <= last_step for number in steps):
            raise ValueError(f"{line!r} in {path} names a step that the case lacks")
        if not steps or step in steps:
            severity = "warning" if mark["warning"] else "error"
            code, says = mark["code"] or "*", mark["says"] or ""
            marks.append(Mark(path, line_number, severity, bool(mark["first_stage"]), code, says))
    return marks
