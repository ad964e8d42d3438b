import ast
import sysconfig
from pathlib import Path

import pytest

from lidar_engine.ecosystems.python.imports import imported_modules


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("import a.b as c, d  # import e", "a.b d"),
        ("if x: import a; from b import c", "a b b.c"),
        ("from . import (  # (why)\n    a as b,\n    c,\n)", ". .a .c"),
        ("from ..a \\\n    import b, \\\n c", "..a ..a.b ..a.c"),
        ("from.a import*", ".a"),
        ('"source": ["import a\\n", "from b import c"]', "a b b.c"),
        ("important = 1\n# we import this\n>>> import a", ""),
    ],
)
def test_each_form_of_import(text, names):
    assert list(imported_modules(text)) == names.split()


def test_no_import_that_python_sees_is_missed():
    files = sorted(Path(sysconfig.get_path("stdlib"), "asyncio").glob("*.py"))
    assert files
    for text in (file.read_text() for file in files):
        found = set(imported_modules(text))
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                assert {alias.name for alias in node.names} <= found
            elif isinstance(node, ast.ImportFrom):
                assert "." * node.level + (node.module or "") in found
