import pytest

from lidar_engine.core.paths import is_within, relative_within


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
