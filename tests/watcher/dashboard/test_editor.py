import pytest

from lidar_engine.core.errors import UserError
from lidar_watcher.dashboard.editor import editor_command
from support.frames import error

NAME = "+{line} $(x).ts"


@pytest.mark.parametrize(
    ("environ", "expected"),
    [
        ({"EDITOR": "vim", "VISUAL": "code"}, ["vim", "+12", "PATH"]),
        ({"VISUAL": "'/my apps/code' --wait"}, ["/my apps/code", "--wait", "--goto", "PATH:12:9"]),
        ({"EDITOR": "hx"}, ["hx", "PATH:12:9"]),
    ],
)
def test_each_editor_gets_the_line_in_its_own_way(tmp_path, environ, expected):
    (tmp_path / NAME).touch()
    command = editor_command(str(tmp_path), error(file=NAME), environ)
    assert command == [word.replace("PATH", str(tmp_path / NAME)) for word in expected]


@pytest.mark.parametrize(
    ("file", "editor", "cause"),
    [(NAME, " ", "Set"), (NAME, "'vi", "quotation"), ("gone.ts", "vi", "gone.ts")],
)
def test_what_keeps_the_editor_from_opening_is_named(tmp_path, file, editor, cause):
    (tmp_path / NAME).touch()
    with pytest.raises(UserError, match=cause):
        editor_command(str(tmp_path), error(file=file), {"EDITOR": editor})
