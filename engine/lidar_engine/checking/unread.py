"""Signs, in what a command printed beside the findings that we read, that it was not understood."""

import re
from collections.abc import Iterator, Sequence

from lidar_engine.checking.formats.usual import read_usual
from lidar_engine.checking.output import Output, plain
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import is_within
from lidar_engine.source.languages import source_language

_LONGEST_LINE = 1000
_NOT_A_FINDING = re.compile(r": (?:[A-Z]\w{0,40}Warning|(?i:note|info|hint|help)): ")
_PATH = re.compile(r"""[^\s"'`():=,|\[\]<>#]++""")
_LINE_NUMBER = re.compile(r"""["'`]?(?:[:(\[|]|:\[|#L|[,:]? ?\(?(?:on |at )?(?i:line)[:= ] ?)[1-9]""")
_SEVERITY = re.compile(r"(?<!\bno )(?<!\b0 )(?<!without )(?<![\w/.-])(?:error|warning)(?![\w/.-]|: 0)", re.I)
_STRUCTURED = re.compile(
    r'"(?:line|row|startLine|line_?[nN]umber)": ?[1-9]|<(?:error|issue|violation) [^>]{0,300}line="'
)
_FATAL = re.compile(r"(?:[\w./-]{1,99}+: )?\[?(?:fatal|panic|internal error|aborted|aborting)\b", re.I)
_ERROR = re.compile(r"(?:[\w./-]{1,99}+: )?\[?\w{0,40}(?:error|exception)\b", re.I)
_COMPLAINT = re.compile(
    r"\b(?:fatal|error|cannot|can't|could ?n[o']t|unable|failed|crash\w*|abort\w*|g[ai]v(?:e|ing) up|invalid"
    r"|out of memory|not found|no such|denied|timed out)\b",
    re.I,
)
_TOO_MANY_WARNINGS = re.compile(r"max(?:imum)?[ -]warnings|too many warnings", re.I)


def unread_finding(output: Output) -> str | None:
    """Returns a line that looks like a finding in a file of the project."""
    for line in output.text.split("\n"):
        line = line[:_LONGEST_LINE]
        if _looks_like_a_finding(line, output):
            return line
    for found in read_usual(output):
        is_known = source_language(found.file) or (output.setup.root / found.file).is_file()
        if is_known and is_within(found.file, "") and not _is_remark(found, output):
            return f"{found.file}:{found.line} {found.message}"
    return None


def _looks_like_a_finding(line: str, output: Output) -> bool:
    if _NOT_A_FINDING.search(line):
        return False
    if _STRUCTURED.search(line):
        return True
    has_severity = _SEVERITY.search(line)
    for path in _PATH.finditer(line):
        if (has_severity or _LINE_NUMBER.match(line, path.end())) and _is_own_file(output, path[0]):
            return True
    return False


def gave_up(output: Output, found: Sequence[Diagnostic]) -> bool:
    """Whether something else than these findings is the reason for a status other than 0."""
    if any(map(_FATAL.match, _other_lines(output.text, found, _FATAL))):
        return True
    if any(each.severity == "error" for each in found) or _TOO_MANY_WARNINGS.search(output.text):
        return False
    # Many tools exit with 1 for any finding, and some with their number.
    if output.done.status not in (1, len(found)):
        return True
    if any(map(_ERROR.match, _other_lines(output.text, found, _ERROR))):
        return True
    return any(_other_lines(plain(output.done.stderr), found, _COMPLAINT))


def _other_lines(text: str, found: Sequence[Diagnostic], wanted: re.Pattern[str]) -> Iterator[str]:
    """Yields the lines with a match that are no finding, nor indented below one."""
    messages = {each.message.partition("\n")[0][:100] for each in found}
    for line in text.split("\n"):
        line = line[:_LONGEST_LINE]
        is_candidate = line[:1].strip() and not re.match(r"\S+[:(]\d", line) and wanted.search(line)
        if is_candidate and not any(message in line for message in messages):
            yield line


def _is_own_file(output: Output, path: str) -> bool:
    return output.is_file(path) and is_within(output.setup.relative(path), "")


def _is_remark(found: Diagnostic, output: Output) -> bool:
    before = re.escape(found.message[:100])
    return bool(
        _NOT_A_FINDING.search(f": {found.message}")
        or re.search(rf"(?i:note|info|hint|help): {before}", output.text)
    )
