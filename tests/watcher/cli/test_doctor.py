from lidar_watcher import client
from lidar_watcher.cli import examination
from lidar_watcher.protocol.requests import Errors, GetStatus
from support.marks import Marks
from support.toolchains import MYPY_AND_RUFF


def test_it_says_what_was_detected_and_why(projects):
    folder = projects.python({"a.py": ""})
    done = folder.cli("doctor")
    assert done.returncode == 0, done.stdout
    for expected in (
        "Checker mypy",
        "pyproject.toml",
        "/bin/ruff",
        "not running",
        "daemon.log",
        "No problems",
    ):
        assert expected in done.stdout
    assert all(pin.replace("==", " ") in done.stdout for pin in MYPY_AND_RUFF)


def test_each_problem_has_its_fix(projects):
    folder = projects.plain({})
    for files, said in [
        ({}, "fix: add a checker's own config"),
        ({"lidar-harness.toml": "wiat = 3"}, "`wait`"),
        ({"lidar-harness.toml": '[checkers.x]\ncommand = "no-such-tool"'}, "no-such-tool"),
    ]:
        done = folder.write(files).cli("doctor")
        assert done.returncode == 2 and said in done.stdout.partition("problem:")[2], done.stdout


def test_a_tool_that_does_not_start(projects):
    folder = projects.plain(
        {"ruff.toml": "", "a.py": "", ".venv/pyvenv.cfg": "", ".venv/bin/ruff": "#!/gone\n"}
    )
    (folder.root / ".venv/bin/ruff").chmod(0o755)
    (folder.root / ".venv/bin/python").symlink_to("ruff")
    done = folder.cli("doctor")
    assert done.returncode == 2 and "problem: ruff" in done.stdout


def test_it_asks_a_running_daemon(projects):
    folder = Marks(projects, {"a.txt": "CRASH\n"}).folder
    client.ask(str(folder.root), Errors())
    done = folder.cli("doctor")
    assert f"running as process {client.ask(str(folder.root), GetStatus())['pid']}" in done.stdout
    assert done.returncode == 2 and "marks failed its last run" in done.stdout


def test_too_few_watches(projects, tmp_path, monkeypatch):
    (tmp_path / "limit").write_text("1\n")
    monkeypatch.setattr(examination, "_WATCH_LIMIT", str(tmp_path / "limit"))
    [(problem, fix)] = examination.examine(str(Marks(projects, {"b/a.txt": ""}).folder.root)).problems
    assert "2 folders to watch" in problem and "max_user_watches=" in fix
