import os
import subprocess

import pytest

from lidar_engine import __version__
from lidar_watcher.cli import check, parser
from support.marks import Marks
from support.projects import HARNESS


@pytest.mark.parametrize("command", [[], *([name] for name in parser.COMMANDS)], ids=str)
def test_help_has_examples(command, capsys):
    with pytest.raises(SystemExit) as ended:
        parser.run([*command, "--help"])
    assert ended.value.code == 0
    assert " ".join(["lidar-harness", *command]) in capsys.readouterr().out.lower().split("example")[-1]


def test_version(capsys):
    with pytest.raises(SystemExit):
        parser.run(["--version"])
    assert capsys.readouterr().out == f"lidar-harness {__version__}\n"


@pytest.mark.parametrize(
    ("argv", "named"),
    [([], "commands:"), (["chekc"], "did you mean `check`"), (["check", "/no/such"], "no such folder")],
)
def test_a_mistake_is_named(argv, named, capsys):
    assert parser.run(argv) == 2
    assert named in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (KeyError("x"), 2, "internal error"),
        (ExceptionGroup("", [PermissionError(13, "Permission denied", "a")]), 2, "Permission denied: 'a'"),
        (BaseExceptionGroup("", [KeyboardInterrupt()]), 130, ""),
    ],
)
def test_a_crash_never_reads_as_findings(error, status, said, monkeypatch, capsys):
    def crash(arguments):
        raise error

    monkeypatch.setattr(check, "run", crash)
    assert parser.run(["check"]) == status
    err = capsys.readouterr().err
    assert said in err and ("Traceback" in err) == (said == "internal error")


def test_a_closed_pipe_ends_quietly(projects):
    folder = Marks(projects, {"a.txt": "BAD\n"}).folder
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([HARNESS, "check"], cwd=folder.root, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_deleted_working_folder(tmp_path):
    (tmp_path / "gone").mkdir()
    script = 'rmdir "$PWD" && exec "$0" check'
    done = subprocess.run(
        ["sh", "-c", script, HARNESS], cwd=tmp_path / "gone", capture_output=True, text=True
    )
    assert done.returncode == 2 and "no longer exists" in done.stderr and "Traceback" not in done.stderr


def test_names_and_terminals_that_are_not_utf8(projects):
    folder = Marks(projects, {"caf\udce9.txt": "BAD 中文\n"}).folder
    done = folder.cli("check", env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 1 and r"found BAD \u4e2d\u6587" in done.stdout
