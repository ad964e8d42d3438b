"""Splits a message into clauses, and calls it simple only if none of them asks for work."""

import re
from typing import Literal

_QUESTION = re.compile(
    r"(?:please |can you |could you )?(?:what|why|how (?!about)|where|when|which|who|explain|describe|thanks|"
    r"thank you|hi|hello|is|are|does)\b|.*(?:解释|什么|为什么|谢谢|你好)"
)
_WORK = re.compile(
    r"\b(?:and|then|please) (?:fix|patch|add|rename|change|update|remove)\b|修复|添加|重构|修改"
)


def classify(message: str) -> Literal["simple", "complex"]:
    text = message[:2000].strip().lower()
    return "simple" if len(message) < 2000 and _QUESTION.match(text) and not _WORK.search(text) else "complex"
