import pytest

from lidar_engine.core.paths import is_within, joined, relative_within, upward


@pytest.mark.parametrize(
    ("path", "folder", "inside"),
    [
        ("/a/b/c", "/a/b", "c"),
        ("/a/b", "/a/b", ""),
        ("/a/b", "/", "a/b"),
        ("/a/bc", "/a/b", None),
        ("/a", "/a/b", None),
        ("a/b", "", "a/b"),
        ("", "", ""),
        ("..a", "", "..a"),
        ("..", "", None),
        ("../a", "", None),
        ("/a", "", None),
        ("", "a", None),
    ],
)
def test_a_path_lies_inside_a_folder_by_whole_names(path, folder, inside):
    assert relative_within(path, folder) == inside
    assert is_within(path, folder) == (inside is not None)


def test_upward_ends_at_the_top():
    assert [upward(path) for path in ("a/b", "", "/a", "/")] == [["a/b", "a", ""], [""], ["/a", "/"], ["/"]]


def test_a_joined_path_stays_below_the_top():
    assert [joined("a", path) for path in ("b/../c", "..", "../..", "../../b", "/b")] == [
        "a/c",
        "",
        None,
        None,
        None,
    ]
