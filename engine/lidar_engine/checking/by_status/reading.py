"""Sorts the output of any command into the findings that we are sure of, and the lines that remain."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.checking.checker import Setup
from lidar_engine.checking.formats.usual import read_usual
from lidar_engine.checking.output import Output
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import is_within
from lidar_engine.matching.outputs import COMPLAINT
from lidar_engine.process import Finished

UNFORMATTED = "format"
# turbo writes `package:task: `, and pnpm `folder task: `.
_PACKAGE_PREFIX = re.compile(r"(?P<package>[@\w./-]++)[: ][\w:.-]{1,60}: ?(?P<rest>.*)")
# It depends on how warm the tool's cache is, and says nothing of the code.
_PROGRESS = re.compile(
    r"\s*+(?:Compiling|Checking|Documenting|Download(?:ing|ed)|Finished|Blocking|Updating|Locking|Fresh)\b"
    r"|\[INFO\]|go: downloading|cache (?:hit|miss|bypass)|> Task |\d+ actionable task|Picked up JAVA_TOOL"
    r"|\s*+(?:Tasks|Cached|Time):\s|g?make(?:\[\d+\])?: (?:Entering|Leaving) directory"
)
# A tool's own log of its work, whose wording and order differ from run to run.
_LOGGED = re.compile(r"""(?:\S++ ){0,2}(?:level=(?:info|debug)\b|(?:INFO|DEBUG|\[DEBUG\])[\s:])""")
_WORD = re.compile(r"""[^\s"'`():=,|\[\]<>]++""")
_ABOUT_FORMATTING = re.compile(r"format|sorted|^\[warn\] |^Diff in |^diff |^(?:---|\+\+\+) ", re.IGNORECASE)
# The code that is quoted around a finding, its advice, and the count of all findings.
_BESIDE_FINDINGS = re.compile(
    r"\s|\d*+\s*+[|│]|\d++ [-+ ]|(?:help|note|hint|info|warning)\b|[-+@]|\.\.\.|.*?(?<![\w.:])\d++ [A-Za-z]"
)
_MOST_WORDS = 12


@dataclass(slots=True)
class Reading:
    findings: list[Diagnostic] = field(default_factory=list)
    # All that it printed, without blank lines and progress.
    lines: list[str] = field(default_factory=list)

    def rest(self) -> list[str]:
        """Returns the lines that are no part of a finding."""
        if not self.findings:
            return self.lines
        names, messages, codes = set[str](), set[str](), set[str]()
        for found in self.findings:
            names.add(os.path.basename(found.file))
            messages.add(found.message.partition("\n")[0])
            codes.add(found.code)

        rest = []
        for line in self.lines:
            words = _WORD.findall(line)
            names_a_file = not names.isdisjoint(map(os.path.basename, words))
            names_a_code = not codes.isdisjoint(words[:3])
            repeats_a_message = line.partition(": ")[2] in messages
            if not (names_a_file or names_a_code or repeats_a_message or _BESIDE_FINDINGS.match(line)):
                rest.append(line)
        return rest


def read_output(text: str, setup: Setup, packages: Mapping[str, str], *, checks_formatting: bool) -> Reading:
    """Reads a command's output. Only a place in a file of the project counts as a finding. Blocks."""
    reading = Reading()
    tool = setup.spec.name.partition(":")[0]
    for folder, lines in _by_folder(text.split("\n"), packages, setup.spec.folder).items():
        in_folder = replace(setup, spec=replace(setup.spec, folder=folder, tool=tool))
        output = Output(Finished(1, os.fsencode("\n".join(lines)), b""), in_folder, "")
        found = [each for each in read_usual(output) if _is_in_project(each.file, setup)]
        if checks_formatting:
            found = _with_unformatted_files(found, lines, output)
        reading.findings += found
        for line in lines:
            if line.strip() and not _is_progress(line):
                reading.lines.append(line.rstrip())
    return reading


def _with_unformatted_files(
    found: list[Diagnostic], lines: Sequence[str], output: Output
) -> list[Diagnostic]:
    """Returns the findings with one for each unformatted file, in place of all said of its format."""
    kept = []
    unformatted = set(_unformatted_files(lines, output))
    for each in found:
        if "format" in f"{each.code} {each.message}".lower():
            unformatted.add(each.file)
        else:
            kept.append(each)
    for path in sorted(unformatted):
        kept.append(Diagnostic(path, 1, 1, UNFORMATTED, "is not formatted"))
    return kept


def _by_folder(lines: Sequence[str], packages: Mapping[str, str], usual: str) -> dict[str, list[str]]:
    """Groups lines by package, since a package's lines name files as seen from its own folder."""
    grouped: dict[str, list[str]] = {usual: []}
    for line in lines:
        prefixed = _PACKAGE_PREFIX.match(line) if packages else None
        if prefixed and prefixed["package"] in packages:
            grouped.setdefault(packages[prefixed["package"]], []).append(prefixed["rest"])
        else:
            grouped[usual].append(line)
    return grouped


def _unformatted_files(lines: Sequence[str], output: Output) -> Iterator[str]:
    """Formatters name each such file on a line of its own, alone or with a few words."""
    for line in lines:
        words = _WORD.findall(line[:1000])
        files = [word for word in words[:_MOST_WORDS] if output.is_file(word)]
        if len(set(files)) != 1:
            continue
        is_alone = line.rstrip() == files[0] and not _is_heading(line, lines)
        if is_alone or _ABOUT_FORMATTING.search(line.replace(files[0], "")):
            path = output.setup.relative(files[0])
            # A command that is echoed names its files too.
            if _is_in_project(path, output.setup) and not any(word.startswith("--") for word in words[1:]):
                yield path


def _is_heading(line: str, lines: Sequence[str]) -> bool:
    """Whether the line is a file's name that a linter has put above its indented findings."""
    following = lines[lines.index(line) + 1 :]
    return bool(following) and following[0].startswith(" ")


def _is_in_project(path: str, setup: Setup) -> bool:
    if not path or not is_within(path, "") or "node_modules/" in path:
        return False
    return (setup.root / path).is_file()


def _is_progress(line: str) -> bool:
    if _LOGGED.match(line):
        return True
    progress = _PROGRESS.match(line)
    if progress is None:
        return False
    # A package's name may hold a word of complaint, as `thiserror` does.
    after_name = line[progress.end() :].split()[1:]
    return not any(map(COMPLAINT.match, after_name))
