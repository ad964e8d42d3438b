"""The real command, with nothing on PATH but git."""

import os
import re
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from support import confined
from support.projects import HARNESS
from support.terminal import Terminal

pytestmark = pytest.mark.slow
WITHOUT_SANDBOX = [sys.executable, confined.__file__, "none"]


@pytest.fixture
def bare(tmp_path):
    """An environment, in which the demo must leave no file and no process."""
    for name in ("bin", "home", "temporary"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    yield {"PATH": f"{tmp_path}/bin", "HOME": f"{tmp_path}/home", "TMPDIR": f"{tmp_path}/temporary"}
    assert os.listdir(tmp_path / "home") == os.listdir(tmp_path / "temporary") == []
    commands = (each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"]))
    assert [words for words in commands if f"{tmp_path}/temporary" in " ".join(words)] == []


@pytest.mark.parametrize("launcher", [[], WITHOUT_SANDBOX], ids=["sandbox", "no sandbox"])
def test_in_a_pipe_it_tells_the_story_in_plain_lines(bare, launcher):
    done = subprocess.run(
        [*launcher, HARNESS, "demo"], cwd=bare["HOME"], env=bare, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "") and "\x1b" not in done.stdout
    steps = re.split(r"^\d\. ", done.stdout, flags=re.MULTILINE)[1:]
    files = [re.findall(r"(\w+\.py):\d+:\d+", step) for step in steps]
    assert len(files[0]) == 7 and files[1:] == [[], ["cart.py"], ["cart.py"], []]
    assert "missing-argument" in steps[2] and re.search(r"cart\.py:.*formatted", steps[3])
    verdicts = re.findall(r"(Converged|Not converged):", done.stdout)
    assert verdicts == ["Converged", "Not converged", "Not converged", "Converged"]
    costs = [tuple(map(int, found)) for found in re.findall(r"(\d+) tokens in place of (\d+)", done.stdout)]
    assert len(costs) == 4 and all(0 < read < pasted for read, pasted in costs)
    assert f"read {sum(read for read, _ in costs)} tokens" in done.stdout and "install claude" in done.stdout


def test_on_a_terminal_it_shows_the_dashboard_and_what_is_told(bare):
    with Terminal([HARNESS, "demo"], bare["HOME"], env=bare) as terminal:
        terminal.expect("step 1 of 5", "converged", "7 in the baseline")
        terminal.expect("step 3 of 5", "✗ 1 open", "price_of(item)", "1 new, 0 fixed")
        terminal.resize(160, 50)
        terminal.expect("step 4 of 5", "✗ 1 open", "ruff-format", ".github/workflows/ci.yml")
        terminal.expect("step 5 of 5", "converged", "0 new, 3 fixed")
        assert terminal.exit_status() == 0 and terminal.restored
        assert b"lidar-harness watch" in terminal.output


def test_a_key_ends_it_early(bare):
    with Terminal([HARNESS, "demo"], bare["HOME"], env=bare) as terminal:
        terminal.expect("What the agent is told")
        terminal.type("q")
        assert terminal.exit_status() == 0 and terminal.restored


def test_a_signal_ends_it_early(bare):
    with subprocess.Popen([HARNESS, "demo"], env=bare, stdout=subprocess.PIPE) as demo:
        demo.stdout.readline()
        demo.terminate()
        assert demo.wait(60) == 128 + signal.SIGTERM


def test_without_git_it_says_so(bare):
    done = subprocess.run([HARNESS, "demo"], env=bare | {"PATH": ""}, capture_output=True, text=True)
    assert done.returncode == 2 and "git" in done.stderr and "internal error" not in done.stderr
