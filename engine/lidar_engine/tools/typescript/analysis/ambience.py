"""Tells whether a module declares something for files that do not import it."""

import re

from lidar_engine.tools.typescript.analysis.modules import parse_edited

_ANYWHERE = re.compile(
    r"""declare\s+(?:global\b|module\s*["'])|\n[ \t]*(?:global\s*\{|module\s*["'])|export\s+as\s+namespace"""
)
_AS_A_STATEMENT = re.compile(
    r"""(?:export\s+)?(?:declare\b\s*)?(?:global\b(?!\.)|module\s*["'])|declare$|export\s+as\s+namespace"""
)


def may_declare_for_others(text: str) -> bool:
    """Goes by the words alone, even in a comment."""
    return bool(_ANYWHERE.search(f"x\n{text}"))


def declares_for_others(path: str, text: str) -> bool:
    if not may_declare_for_others(text):
        return False
    module = parse_edited(path, text)
    if module is None:
        return True
    return any(_AS_A_STATEMENT.match(" ".join(each.around(()))) for each in module.statements)
