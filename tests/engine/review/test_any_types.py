import pytest

from lidar_engine.core.model import Diagnostic, Sighting
from lidar_engine.silencing.any_types import by_any

TS = """\
interface Row {
  size: number;
}
function scale(
  factor: number,
): number {
  return "x";
}
const count: number = "three";
const row: Row = { size: "big" };
scale("twice");
"""
PY = 'def scale(factor: int) -> int:\n    return "x"\n\n\nscale("twice")\n'


def after(text, line, old, new, code="TS2322"):
    gone = Sighting(Diagnostic("a", line, 1, code, "It is wrong."), text)
    found = by_any(gone, text.replace(old, new, 1), [])
    return found and (found.how, found.line)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ((TS, 9, "count: number", "count: any"), ("count: any", 9)),
        ((TS, 10, "size: number", "size: any"), ("size: any", 2)),
        ((TS, 10, "row: Row", "row: Record<string, any>"), ("row: any", 10)),
        ((TS, 11, "factor: number", "factor: any"), ("factor: any", 5)),
        ((TS, 7, "): number", "): any"), ("scale: any", 6)),
        ((PY, 5, "factor: int", "factor: Any"), ("factor: any", 1)),
        ((PY, 2, "-> int", "-> typing.Any"), ("scale: any", 1)),
        ((TS, 9, 'count: number = "three"', "count: any = 3"), None),
        ((TS, 11, "size: number", "size: any"), None),
        ((TS, 10, "size: number;", "size: string; // size: any number"), None),
        ((TS, 10, "size: number;", "size: string;\n  extra: any;"), None),
        (("function f(x) {}\n", 1, "x", "x: any", "TS7006"), None),
    ],
)
def test_an_error_that_went_because_its_type_became_any(edit, expected):
    assert after(*edit) == expected
