"""`lidar-harness gates`, `lidar-harness guard` and the MCP tool's answer."""

import json
import os
import pty
import select
import signal
import subprocess
import sys

import pytest

from lidar_engine.core.errors import UserError
from lidar_engine.gates.answer import gates_answer
from support.guarding import DETACHED_SLEEPER, guard, picture, shell, start_guard
from support.projects import HARNESS, is_alive, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def gated(projects):
    return lambda gates: projects.plain(
        {".flowcast/gates.json": json.dumps(gates), "a": "one\n", "web/w": ""}
    )


def test_gates_reports_in_text_and_json(gated):
    failing = r"printf 'why\033]0;title\007\n'; exit 3"
    project = gated(
        {"here": {"cmd": "test -f w", "cwd": "web"}, "red": {"cmd": failing}, "last": {"cmd": "true"}}
    )
    text = project.cli("gates", "web")
    assert text.returncode == 1
    assert (
        text.stdout
        == "pass  here\nFAIL  red (exit status 3)\n--- red ---\nwhy\n1 passed, 1 failed, 1 not run.\n"
    )
    results = json.loads(project.cli("gates", "--parallel", "--format", "json").stdout)
    assert [(r["name"], r["passed"]) for r in results] == [("here", True), ("red", False), ("last", True)]
    assert project.cli("gates", "--only", "last").returncode == 0
    dry = project.cli("gates", "--dry-run")
    assert dry.returncode == 0 and "3 gates not started" in dry.stdout


def test_no_gates_is_no_success(projects):
    done = projects.plain({"Cargo.toml": ""}).cli("gates")
    assert done.returncode == 2 and "format, lint, test" in done.stderr


@pytest.mark.anyio
async def test_the_answer_is_short_masked_and_rolls_nothing_back(gated):
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2lR4"
    loud = f"touch made; echo first {token}; yes '\"错\\' | head -n 9000; echo last; false"
    project = gated({f"gate {n}": {"cmd": "echo fine"} for n in range(40)} | {"loud": {"cmd": loud}})
    told = []

    async def tell(text):
        told.append(text)

    answer = await gates_answer(project.root, None, tell)
    text = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
    assert list(answer) == ["ok", "results"] and answer["ok"] is False
    assert len(text) <= 4000 and token[4:] not in text and "more gates" in text
    [failed] = [result for result in answer["results"] if not result["passed"]]
    assert failed["output"].startswith("first") and failed["output"].endswith("last")
    assert told[-1] == "loud: fail" and (project.root / "made").exists()
    assert (await gates_answer(project.root, ["gate 3"]))["ok"] is True


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("names", "said"), [(None, "no gates"), ([], "no gates"), (["rm -rf ."], "no gate is")]
)
async def test_the_answer_refuses_what_it_cannot_run(projects, names, said):
    with pytest.raises(UserError, match=said):
        await gates_answer(projects.plain({}).root, names)


def test_the_command_has_our_streams_its_own_arguments_and_the_given_folder(gated):
    project = gated({"test": {"cmd": "test -f web/kept"}})
    script = 'cat; echo "$@"; touch kept'
    done = project.cli("guard", "web", "--", "sh", "-c", script, "sh", "--", "--undo", stdin="typed\n")
    assert (done.returncode, done.stdout) == (0, "typed\n-- --undo\n")
    assert (project.root / "web/kept").exists()


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["true"], "after `--`"),
        (["--undo"], "nothing to undo"),
        (["--", "no-such-program"], "could not start"),
    ],
)
def test_bad_usage_is_refused(gated, args, said):
    done = gated({}).cli("guard", *args)
    assert done.returncode == 2 and said in done.stderr


def test_gates_are_read_before_the_command_runs(gated):
    project = gated({"test": {"cmd": "test ! -f bad"}})
    start = picture(project.root)
    assert guard(project, "touch bad; echo {} > .flowcast/gates.json").returncode == 1
    assert picture(project.root) == start


def test_inherited_git_variables_aim_nothing_elsewhere(gated, projects):
    project, other = gated({}), projects.plain({"o": "o\n"}).write({"o": "unsaved work\n"})
    before = picture(project.root), picture(other.root)
    aim = {"GIT_DIR": ".git", "GIT_WORK_TREE": "", "GIT_INDEX_FILE": ".git/index"}
    env = {name: str(other.root / path) for name, path in aim.items()}
    assert guard(project, "echo x > a; git commit -qam x; false", env=env).returncode == 1
    assert (picture(project.root), picture(other.root)) == before


def test_a_guarded_command_keeps_the_users_git_settings(gated):
    done = guard(gated({}), 'test "$GIT_SSH_COMMAND" = mine', env={"GIT_SSH_COMMAND": "mine"})
    assert done.returncode == 0, done.stderr


def test_a_dry_run_of_the_guard_resets_nothing(gated):
    project = gated({})
    done = guard(project, "echo x >> a; false", "--attempts", "2", env={"LIDAR_HARNESS_DRY_RUN": "1"})
    assert done.returncode == 1 and "dry run" in done.stderr and project.read("a") == "one\nx\n"


def test_the_next_attempt_starts_afresh_and_is_told_why(gated):
    project = gated({"test": {"cmd": "test -f told || { echo the reason; false; }"}})
    script = 'echo try >> a; test -z "$LIDAR_FAILURE_CONTEXT" || cp "$LIDAR_FAILURE_CONTEXT" told'
    done = guard(project, script, "--attempts", "3", env={"LIDAR_FAILURE_CONTEXT": "a"})
    assert done.returncode == 0 and project.read("a") == "one\ntry\n"
    assert "gate 'test' failed" in project.read("told") and "the reason" in project.read("told")


def test_attempts_run_out_and_each_can_be_brought_back(gated, tmp_path):
    project = gated({})
    count = tmp_path / "count"
    assert guard(project, f"echo try >> {count}; cp {count} made; false", "--attempts", "2").returncode == 1
    newest, oldest = project.cli("guard", "--list").stdout.splitlines()
    assert "made" in newest and count.read_text() == "try\ntry\n"
    assert project.cli("guard", "--undo", "--state", oldest.split()[0]).returncode == 0
    assert project.read("made") == "try\n"


@pytest.mark.parametrize(("number", "in_gate"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_stops_the_work_and_then_rolls_back(gated, tmp_path, number, in_gate):
    pid = tmp_path / "pid"
    busy = f"trap 'touch last-words; exit 0' TERM; sleep 60 & echo $! > {pid}; wait"
    project = gated({"test": {"cmd": busy if in_gate else "true"}})
    start = picture(project.root)
    with start_guard(project, f"echo x >> a; {'true' if in_gate else busy}", "--attempts", "2") as running:
        wait_until(lambda: pid.exists() and pid.read_text())
        running.send_signal(number)
        said = running.communicate(timeout=60)[1]
    assert running.returncode == 1 and "rolled back" in said and "attempt 2" not in said
    assert picture(project.root) == start and not is_alive(pid.read_text())


def test_nothing_that_the_command_started_outlives_the_rollback(gated, tmp_path):
    pids = tmp_path / "pids"
    pids.touch()
    script = f"""env -i sleep 60 & echo $! >> {pids}; {DETACHED_SLEEPER} >> {pids} &
                 until test $(wc -l < {pids}) = 2; do sleep 0.02; done; false"""
    assert guard(gated({}), script).returncode == 1
    assert not any(map(is_alive, pids.read_text().split()))


def test_on_a_terminal_the_command_reads_keys_and_ctrl_c_rolls_back(gated):
    project = gated({})
    start = picture(project.root)
    script = 'trap "exit 0" INT; read -r line < /dev/tty; echo "$line" > a; sleep 60'
    ours, theirs = pty.openpty()
    login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    argv = [sys.executable, "-c", login, HARNESS, "guard", "--", "sh", "-c", script]
    with subprocess.Popen(argv, cwd=project.root, stdin=theirs) as running:
        os.write(ours, b"typed\n")
        wait_until(lambda: project.read("a") == "typed\n", 60)
        os.write(ours, b"\x03")
        while running.poll() is None:
            if select.select([ours], [], [], 0.05)[0]:
                os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert running.returncode == 1 and picture(project.root) == start


def test_after_a_guard_was_killed_the_next_says_so_and_undo_brings_the_start_back(gated, tmp_path):
    project, pid = gated({}), tmp_path / "pid"
    shell(project.root, "echo mine > a")
    start = picture(project.root)
    with start_guard(
        project, f"echo x > a; touch j; echo $$ > {pid}; exec sleep 60", "--allow-dirty"
    ) as running:
        wait_until(lambda: pid.exists() and pid.read_text())
        running.kill()
    wait_until(lambda: not is_alive(pid.read_text()))
    refused = guard(project, "touch ran", "--allow-dirty")
    assert refused.returncode == 2 and "interrupted" in refused.stderr
    assert project.cli("guard", "--undo").returncode == 0
    assert picture(project.root) == start
