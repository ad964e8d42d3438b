"""What a review finds, and its answer within a budget."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, plural, printable

Category = Literal["security", "correctness", "style"]
CATEGORIES: tuple[Category, ...] = ("security", "correctness", "style")

_LONGEST_MESSAGE = 400
_NOTES_IN_A_CUT_ANSWER = 600


@dataclass(frozen=True, slots=True)
class Finding:
    category: Category
    message: str
    file: str | None
    line: int | None
    rule: str
    # The same for as long as the finding stands, wherever its line moves. It holds no source text.
    key: str = ""
    # Worth a word to whoever asks for a review, but not worth a hook's interruption.
    is_minor: bool = False

    @property
    def text(self) -> str:
        """The message as it is shown, with the id that switches it off."""
        message = one_line(mask(self.message), _LONGEST_MESSAGE)
        return message if self.category == "style" else f"{message} [{self.rule}]"


@dataclass(frozen=True, slots=True)
class Review:
    ok: bool  # it ran whole
    findings: tuple[Finding, ...] = ()  # gravest first
    skipped: tuple[str, ...] = ()  # a sentence for each thing that was left out

    def as_answer(self, limit: int | None = 4000) -> dict[str, Any]:
        """`harness_review`'s answer, within `limit` characters of compact JSON."""
        count = len(self.findings)
        answer: dict[str, Any] = {"ok": self.ok, "count": count, "findings": []}
        # Room is kept for the longest summary that the cut could need.
        room = 0 if limit is None else limit - _size(answer | {"formatted": self._summary(0, limit)}) - 4
        for finding in self.findings:
            row = {
                "category": finding.category,
                "message": finding.text,
                "file": finding.file and printable(finding.file),
                "line": finding.line,
            }
            if limit is not None and (room := room - _size(row) - 1) < 0:
                break
            answer["findings"].append(row)
        return answer | {"formatted": self._summary(len(answer["findings"]), limit)}

    def _summary(self, shown: int, limit: int | None) -> str:
        counts = {name: sum(finding.category == name for finding in self.findings) for name in CATEGORIES}
        kinds = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
        parts = [f"{plural(len(self.findings), 'finding')}: {kinds}." if kinds else "No findings."]
        if not self.ok:
            parts.append("The review is incomplete.")
        if shown < len(self.findings):
            parts.append(f"{shown} shown; pass `files`, or run `lidar-harness review`, for the rest.")
        if self.skipped:
            room = None if limit is None else max(1, min(_NOTES_IN_A_CUT_ANSWER, limit // 6))
            parts.append(one_line(mask(" ".join(self.skipped)), room))
        return " ".join(parts)


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
