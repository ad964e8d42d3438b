import pytest

from lidar_engine.source.lines import align, follow_line

OLD = "one()\ntwo('a')\nthree()\nfour()\n"


@pytest.mark.parametrize(
    ("new", "line", "now"),
    [
        (OLD, 2, 2),
        ("zero()\n" + OLD, 2, 3),
        ('one();\n\n    two("a");\nthree();\n', 2, 3),
        ("one()\nthree()\nfour()\ntwo('a')\n", 2, 4),
        (OLD.replace("'a'", "'b'"), 2, None),
        ("one()\nfour()\n", 2, None),
        ("", 1, None),
        ("zero()\n" + OLD, 0, None),
        ("zero()\n" + OLD, 99, None),
    ],
)
def test_follow_line(new, line, now):
    assert follow_line(OLD, new, line) == now


def test_a_long_text_with_no_unique_line_is_still_aligned():
    old = [f"row {n % 7}" for n in range(20_000)]
    new = [line for n, row in enumerate(old) for line in ([row, "added"] if n % 500 == 0 else [row])]
    blocks = align(old, new)
    assert all(old[a : a + size] == new[b : b + size] for a, b, size in blocks)
    assert sum(size for _, _, size in blocks) > 0.99 * len(old)
