import pytest

from lidar_watcher import client
from lidar_watcher.cli import examination
from lidar_watcher.protocol.requests import Errors, GetStatus
from support.marks import Marks
from support.planning import add_programs
from support.toolchains import MYPY_AND_RUFF

pytestmark = pytest.mark.slow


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


def test_run_fails_on_a_checker_that_crashes_or_hangs(projects):
    marks = Marks(projects, {"a.txt": "BAD\n"})
    assert "`--run` tries each" in marks.folder.cli("doctor").stdout and not marks.runs()
    done = marks.folder.cli("doctor", "--run")
    assert done.returncode == 0 and "with 1 finding" in done.stdout and "running marks" in done.stderr
    done = marks.folder.write({"a.txt": "CRASH\n"}).cli("doctor", "--run")
    assert done.returncode == 2 and "the checker gave up" in done.stdout.partition("problem:")[2]
    marks.hold()
    done = marks.folder.write({"lidar-harness.toml": f"{marks.config}timeout = 1"}).cli("doctor", "--run")
    assert done.returncode == 2 and "problem: marks failed: timed out" in done.stdout


def test_it_shows_the_share_of_each_language_that_is_checked(projects):
    files = {"Makefile": "lint:\n\tmypy shop\n", "shop/a.py": "", "b.py": "", "c.rb": "", "gen/d.py": ""}
    folder = projects.python(files | {".gitignore": "gen\n.venv\n"})
    assert "at most 2 of 2 files" in folder.cli("doctor").stdout
    shown = folder.cli("doctor", "--run").stdout
    assert "1 of 2 files (50%); not b.py" in shown and "0 of 1 file (0%)" in shown


@pytest.mark.parametrize(
    ("wrapper", "settings", "build"),
    [
        ("gradlew", "gradle/wrapper/gradle-wrapper.properties", "build.gradle"),
        ("mvnw", ".mvn/wrapper/maven-wrapper.properties", "pom.xml"),
    ],
)
def test_a_wrapper_is_not_started_to_download_its_tool(projects, wrapper, settings, build):
    files = {build: "", settings: "distributionUrl=file\\:///none/tool-8.5-bin.zip\r\n"}
    folder = add_programs(projects.plain(files), {wrapper: "#!/bin/sh\ntouch started\n"})
    env = dict.fromkeys(["GRADLE_USER_HOME", "MAVEN_USER_HOME"], str(projects.base / "home"))
    assert "the first check fetches tool-8.5" in folder.cli("doctor", env=env).stdout
    done = folder.cli("doctor", "--run", env=env)
    assert done.returncode == 2 and "was not tried" in done.stdout and not (folder.root / "started").exists()
