"""One review, from the request to the findings. It blocks: the daemon runs it in a child."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from lidar_engine.core import globs
from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic, Silenced
from lidar_engine.core.paths import is_within, relative_within, upward
from lidar_engine.core.text import one_line, plural, read_source
from lidar_engine.git.changes import is_under_git
from lidar_engine.git.command import GitError
from lidar_engine.git.history import CommitRange
from lidar_engine.review import scanner
from lidar_engine.review.catalogue import RULES, SECRET_RULES, UNCOMMITTED_NOTE, check_ids
from lidar_engine.review.findings import Finding, Review
from lidar_engine.review.inspection import Inspector
from lidar_engine.review.notes import Notes
from lidar_engine.review.removals import deleted_tests, loosened
from lidar_engine.review.request import ReviewRequest
from lidar_engine.review.work import ChangedFile, Gatherer, Wanted, Work
from lidar_engine.silencing.any_types import is_any, line_of_any
from lidar_engine.silencing.loosening import standing
from lidar_engine.silencing.silenced import suppressed
from lidar_engine.source.lines import squeeze
from lidar_engine.source.tree import list_files

_MOST_UNCOMMITTED = 5
_NAMED_TESTS = 3
_GRAVITY = {rule: rank for rank, rule in enumerate(RULES)}
_IGNORE = re.compile(r"lidar-ignore: *([\w-]+(?: *, *[\w-]+)*)")
_COMMENT_LINE = re.compile(r"\s*(?:#|//|\{?/\*|<!--|--|;)")


def judge(root: str, request: ReviewRequest, committed: Sequence[CommitRange] = ()) -> Review:
    """`committed` is the history to review besides the work tree. Raises UserError for a bad request."""
    check_ids(request.disabled)
    notes = Notes()
    for gap in request.gaps:
        notes.say(gap, is_gap=True)
    wanted = _wanted(root, request)
    try:
        work = _gather(root, request, committed, wanted, notes)
    except GitError as error:
        notes.say(f"The change could not be read: {error}", is_gap=True)
        work = Work([])
    known = {file.path for file in work.files}
    for path in _relative(root, request.files or ()):
        if not os.path.lexists(os.path.join(root, path)) and not any(is_within(each, path) for each in known):
            raise UserError(f"files: no such file in the project or the change: {path!r}")
    findings = _Judge(root, request, work, wanted, notes).findings()
    # Uncommitted work is no fault of the change, so it is no finding.
    is_reminded = UNCOMMITTED_NOTE not in request.disabled and not request.files
    if is_reminded and work.uncommitted > _MOST_UNCOMMITTED:
        notes.say(f"{work.uncommitted} files are uncommitted.")
    return Review(notes.whole, findings, notes.sentences())


def _relative(root: str, paths: Sequence[str]) -> list[str]:
    found = []
    for path in paths:
        if "\0" in path:
            raise UserError(f"files: {path!r} is no path")
        folder, name = os.path.split(os.path.normpath(os.path.join(root, path)))
        relative = relative_within(os.path.join(os.path.realpath(folder), name), root)
        if relative is None:
            raise UserError(f"files: {path!r} is outside the project")
        found.append(relative)
    return found


def _wanted(root: str, request: ReviewRequest) -> Wanted:
    excluded = globs.last_match(tuple(request.exclude))
    asked = set(_relative(root, request.files or [""]))
    return lambda path: not asked.isdisjoint(upward(path)) and not excluded(path)


def _gather(
    root: str, request: ReviewRequest, committed: Sequence[CommitRange], wanted: Wanted, notes: Notes
) -> Work:
    gatherer = Gatherer(root, wanted, notes)
    if is_under_git(root):
        return gatherer.from_git(committed)
    whole_project = request.edited is None or request.files
    which = "every file" if whole_project else "each edited file"
    notes.say(f"Without git there is no old text to compare, so {which} was judged whole.")
    return gatherer.without_git(list_files(root) if whole_project else request.edited or ())


class _Judge:
    def __init__(self, root: str, request: ReviewRequest, work: Work, wanted: Wanted, notes: Notes) -> None:
        self._request, self._work, self._wanted, self._notes = request, work, wanted, notes
        self._changed = {file.path: file for file in work.files}
        self._asked = [file for file in work.files if wanted(file.path)]
        self._rules = set(RULES) - set(request.disabled)
        self._text = lru_cache(16)(lambda path: read_source(os.path.join(root, path)) or "")
        self._lines = lru_cache(16)(lambda path: self._text(path).split("\n"))
        # (file, line, how) of each suppression and setting that is reported with the error that it hides.
        self._explained: set[tuple[str, int | None, str]] = set()

    def findings(self) -> tuple[Finding, ...]:
        if not self._request.scan_secrets:
            self._rules -= SECRET_RULES
            self._notes.say("The secret scan was not asked for.")
        elif not self._rules.isdisjoint(SECRET_RULES) and self._asked and (problem := scanner.problem()):
            self._notes.say(
                f"The secret scanner did not load, so only our own rules ran: {problem}", is_gap=True
            )
        sources = (self._silenced, self._in_code, self._staged, self._removed, self._style)
        found = (finding for source in sources for finding in source())
        kept = {finding: None for finding in found if not self._is_off(finding)}
        ordered = sorted(kept, key=lambda f: (_GRAVITY.get(f.rule, len(RULES)), f.file or "", f.line or 0))
        seen: Counter[tuple[object, ...]] = Counter()
        keyed = []
        for finding in ordered:
            seen[identity := (finding.rule, finding.file, finding.key)] += 1
            key = hashlib.sha256(ascii((identity, seen[identity])).encode()).hexdigest()[:12]
            keyed.append(replace(finding, key=key))
        return tuple(keyed)

    def _is_off(self, finding: Finding) -> bool:
        rule = "lint" if finding.category == "style" else finding.rule
        if rule not in self._rules:
            return True
        if not finding.file or not finding.line or "lidar-ignore" not in self._text(finding.file):
            return False
        above, own = (self._source(finding.file, finding.line + step) for step in (-1, 0))
        lists = _IGNORE.findall(f"{above}\n{own}" if _COMMENT_LINE.match(above) else own)
        return rule in re.findall(r"[\w-]+", " ".join(lists))

    def _source(self, path: str, line: int) -> str:
        return "".join(self._lines(path)[line - 1 : line]) if line > 0 else ""

    def _in_code(self) -> Iterator[Finding]:
        explained = {(path, line) for path, line, _ in self._explained}
        for file, hit in Inspector(self._rules, self._notes).new_hits(self._asked, self._work.files):
            if hit.rule != "suppression" or (file.path, hit.line) not in explained:
                code = "" if hit.rule in SECRET_RULES else squeeze(file.lines[hit.line - 1][:400])
                key = f"{hit.message} {code}"
                yield Finding(RULES[hit.rule], hit.message, file.path, hit.line, hit.rule, key, hit.is_minor)

    def _staged(self) -> Iterator[Finding]:
        staged = [file for file in self._work.staged if self._wanted(file.path)]
        for file, hit in Inspector(self._rules & SECRET_RULES, Notes()).new_hits(staged, self._work.staged):
            if hit.gist not in self._text(file.path) and "lidar-ignore" not in file.lines[hit.line - 1]:
                message = f"Gone from the file, but still staged at line {hit.line}: {hit.message}"
                yield Finding("security", message, file.path, None, hit.rule, f"staged {hit.message}")

    def _silenced(self) -> Iterator[Finding]:
        groups: dict[tuple[str, int | None, str], dict[Diagnostic, None]] = defaultdict(dict)
        taken: dict[tuple[str, int], int | None] = {}
        for item in sorted(self._request.silenced, key=lambda item: (item.file, item.line or 0)):
            if self._wanted(item.file) or self._wanted(item.diagnostic.file):
                stands, line = self._locate(item, taken)
                if stands:
                    groups[item.file, line, item.how][item.diagnostic] = None
        for (path, line, how), errors in groups.items():
            if "silenced-error" in self._rules:
                self._explained.add((path, line, how))
            first = min(errors)
            hidden = one_line(self._masked(first), 200)
            where = "" if first.file == path else f" in {first.file}"
            what = f"{len(errors)} errors, the first" if len(errors) > 1 else "an error"
            message = f"Silenced, not fixed: `{how}` hides {what}{where}: {hidden}"
            yield Finding("correctness", message, path, line, "silenced-error", f"{how} {first.code}")

    def _locate(self, item: Silenced, taken: dict[tuple[str, int], int | None]) -> tuple[bool, int | None]:
        text = self._text(item.file)
        if is_any(item.how):
            return (loose := line_of_any(text, item.how, item.line or 0)) is not None, loose
        if item.file != item.diagnostic.file:
            return standing(item.file, text, item.how) if text else (False, None)
        present, changed = suppressed(item.file, text), self._changed.get(item.file)
        added = changed.added if changed else set()
        alike = present.lines_by_anchor.get((item.how, item.anchor), [])
        lines = [line for line in alike if item.anchor or line in added or line == item.line]
        if not lines:
            return False, None
        was = item.line or 0
        # Among twins: a new one before an old one, then one that has no error yet, then the nearest.
        line = min(
            lines,
            key=lambda n: (n not in added, taken.get((item.file, n), item.line) != item.line, abs(n - was)),
        )
        taken.setdefault((item.file, line), item.line)
        return True, line

    def _masked(self, error: Diagnostic) -> str:
        return f"{error.code} {mask(error.message, self._source(error.file, error.line))}".strip()

    def _removed(self) -> Iterator[Finding]:
        for file in self._asked:
            for found, line in loosened(file):
                if (file.path, line, found.how) not in self._explained:
                    message = f"A checker's config is loosened: `{found.how}`."
                    yield Finding("correctness", message, file.path, line, "loosened-config", found.how)
        deleted = deleted_tests(self._asked, self._work.files) if "deleted-test" in self._rules else {}
        for path, names in deleted.items():
            listed = ", ".join(f"`{one_line(name, 60)}`" for name in names[:_NAMED_TESTS])
            message = f"{plural(len(names), 'test')} deleted: {listed}{'…' if names[_NAMED_TESTS:] else '.'}"
            yield Finding("correctness", message, path, None, "deleted-test", " ".join(names))

    def _style(self) -> Iterator[Finding]:
        for error in sorted(self._request.style):
            changed: ChangedFile | None = self._changed.get(error.file)
            is_new = not self._request.style_on_added_lines or (changed and error.line in changed.added)
            if is_new and self._wanted(error.file):
                key = squeeze(self._source(error.file, error.line))[:200]
                yield Finding("style", self._masked(error), error.file, error.line or None, error.code, key)
