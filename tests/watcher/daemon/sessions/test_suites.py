"""`harness_tests`, the stop and the guard, with the real pytest."""

import os

import pytest

from support.hook_calls import PATIENT, Hooks, context_of
from support.java import edit_unnoticed
from support.mcp_client import McpClient
from support.projects import is_alive, wait_until
from support.python_projects import make_environment
from support.reviewing import token
from support.suites import PYTEST
from support.toolchains import venv

pytestmark = pytest.mark.slow

HEAD = "import os, pathlib, subprocess, time\n\nimport meter\n\nOUTSIDE = pathlib.Path({!r})\n"
CASES = """
def test_doubles():
    with open(OUTSIDE / "runs", "a") as runs:
        print(os.getcwd(), file=runs)
    assert meter.double(2) == 4


def test_long_broken():
    assert meter.double(1) == 100
"""
HOLDING = """
def test_holds():
    (OUTSIDE / "holding").write_text(str(os.getpid()))
    while (OUTSIDE / "hold").exists():
        time.sleep(0.02)
"""


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path / "outside").mkdir()
    (folder / "runs").touch()
    return folder


@pytest.fixture
def make(projects, outside):
    def made(settings="", git=True, **tests):
        files = {
            "lidar-harness.toml": f"{PATIENT}\n[checkers.ty]\nenabled = false\n"
            f"[tests]\nenabled = true\n{settings}",
            "pytest.ini": "[pytest]\npythonpath = .\n",
            "meter.py": "def double(n):\n    return n * 2\n",
            ".venv": venv(*PYTEST),
        }
        tests = {
            f"tests/test_{name}.py": HEAD.format(str(outside)) + text
            for name, text in ({"meter": CASES} | tests).items()
        }
        return projects.plain(files | tests, git)

    return made


def started(project):
    agent = McpClient(project)
    agent.init()
    return agent


def ask(agent, seconds=300):
    return agent.tests(waitSeconds=seconds)


def counts(answer):
    return answer["ok"], answer["newFailureCount"], answer["knownFailureCount"]


def runs(outside):
    return (outside / "runs").read_text().splitlines()


def breaks(project):
    edit_unnoticed(project, "meter.py", "n * 2", "n * 3")


def test_the_start_runs_once_and_an_unchanged_tree_not_again(make, outside):
    project = make()
    project.write({"rates.txt": "uncommitted"})
    with started(project) as agent:
        assert runs(outside) == [], "nothing runs unasked"
        answer = ask(agent)
        assert list(answer) == ["ok", "newFailureCount", "knownFailureCount", "newFailures", "message"]
        assert counts(answer) == (True, 0, 1) and ask(agent) == answer and len(runs(outside)) == 1
        breaks(project)
        assert ask(agent)["newFailures"] == ["tests/test_meter.py:10 test_doubles assert 6 == 4"]
        project.write({"rates.txt": "any file may matter"})
        assert counts(ask(agent)) == (False, 1, 1)
    in_project = [folder == str(project.root) for folder in runs(outside)]
    assert in_project == [True] * 5, "a new failure has a repeat, and the first run stands for the start"


def test_a_test_that_is_new_or_flaky(make, outside):
    moody = "def test_moody():\n    assert not (OUTSIDE / 'armed').exists(), (OUTSIDE / 'armed').unlink()\n"
    project = make(moody=moody)
    with started(project) as agent:
        (outside / "armed").touch()
        secret = token()
        project.write({"tests/test_new.py": f"def test_new():\n    raise ValueError('api_key={secret}')\n"})
        answer = ask(agent)
    assert (
        counts(answer) == (False, 1, 1) and "Flaky" in answer["message"] and "test_moody" in answer["message"]
    )
    assert answer["newFailures"] == ["tests/test_new.py:2 test_new ValueError: [masked]"]


def test_failures_are_told_as_they_come_and_an_edit_voids_the_run(make, outside):
    project = make(slow=HOLDING)
    (outside / "hold").touch()
    with started(project) as agent:
        breaks(project)
        assert not ask(agent, 0)["ok"]
        first = wait_until(lambda: (outside / "holding").exists() and (outside / "holding").read_text())
        answer = ask(agent, 0)
        assert "test_doubles" in answer["newFailures"][0] and "2 of 3 tests so far" in answer["message"]
        project.edit("meter.py", "n * 3", "n + n")
        assert ask(agent, 0)["newFailures"] == []
        wait_until(lambda: not is_alive(first))
        (outside / "hold").unlink()
        assert counts(ask(agent)) == (True, 0, 1)


def test_a_time_out_is_not_ok_and_leaves_no_process(make, outside):
    detached = (
        "def test_a_server():\n    server = subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
    )
    detached += "    (OUTSIDE / 'server').write_text(str(server.pid))\n"
    (outside / "hold").touch()
    with started(make("timeout = 8", slow=detached + HOLDING)) as agent:
        answer = ask(agent)
    assert not answer["ok"] and "timed out after 8 s, in tests/test_slow.py test_holds" in answer["message"]
    assert not any(is_alive((outside / name).read_text()) for name in ("server", "holding"))


def test_files_that_the_tests_write_do_not_void_every_run(make, outside):
    project = make(log="def test_logs():\n    pathlib.Path('out.log').write_text(str(time.time()))\n")
    with started(project) as agent:
        assert counts(ask(agent)) == (True, 0, 1)
        project.edit("meter.py", "n * 2", "n + n")
        before = len(runs(outside))
        assert counts(ask(agent)) == (True, 0, 1) and len(runs(outside)) == before + 1


def test_a_failure_that_only_a_copy_has_excuses_nothing(make):
    fussy = "def test_fussy():\n    assert len(os.getcwd()) < len(str(OUTSIDE)) + 9\n"
    fussy += "    assert meter.double(3) == 6\n"
    project = make(fussy=fussy)
    with started(project) as agent:
        breaks(project)
        answer = ask(agent)
    assert counts(answer) == (False, 2, 1)


@pytest.mark.parametrize("hook", [False, True], ids=["a path", "an import hook"])
def test_the_start_does_not_import_the_present_code_through_an_editable_install(make, hook):
    project = make()
    project.git("mv", "meter.py", "lib.py")
    project.write({"src/meter/__init__.py": project.read("lib.py"), "lib.py": None, ".venv": None}).commit()
    make_environment(project)
    [site], [shared] = (
        list(each.glob("lib/*/site-packages")) for each in (project.root / ".venv", venv(*PYTEST))
    )
    finder = (
        f"import sys, importlib.util as u\nMAPPING = {{'meter': '{project.root}/src/meter'}}\nclass F:\n"
        "    def find_spec(n, *_):\n"
        "        return n in MAPPING and u.spec_from_file_location(n, MAPPING[n] + '/__init__.py') or None\n"
        "sys.meta_path.append(F)\n"
    )
    (site / "__editable___meter_finder.py").write_text(finder * hook)
    (site / "meter.pth").write_text(
        f"{shared}\n" + ("import __editable___meter_finder\n" if hook else f"{project.root}/src\n")
    )
    (launcher := project.root / ".venv/bin/pytest").write_text(
        f"#!{project.root}/.venv/bin/python\nimport pytest\nexit(pytest.main())\n"
    )
    os.chmod(launcher, 0o755)
    project.edit("src/meter/__init__.py", "n * 2", "n * 3")
    done = project.cli("tests", "--since", "HEAD")
    assert (done.stderr, done.stdout.splitlines()[-1]) == ("", "1 new, 1 known, 0 passed.")


def test_without_git_all_failures_are_listed_once_a_file_has_changed(make):
    project = make(git=False)
    project.cli("trust")
    with started(project) as agent:
        assert counts(ask(agent)) == (True, 0, 1)
        breaks(project)
        answer = ask(agent)
    assert counts(answer) == (False, 2, 0) and "could not be run" in answer["message"]


def test_nothing_runs_for_an_agent_unless_the_config_allows_it(make, outside):
    project = make()
    project.edit("lidar-harness.toml", "enabled = true", "")
    hooks = Hooks(project).ready()
    with started(project) as agent:
        hooks.write("meter.py", "def double(n):\n    return n\n")
        assert "[tests]" in ask(agent)["message"] and hooks.stop() == {}
    assert runs(outside) == []


def test_a_stop_is_refused_once_for_what_this_turn_broke(make, outside):
    project = make()
    hooks = Hooks(project).ready()
    hooks.prompt()
    hooks.write("meter.py", "def double(n):\n    return missing\n")
    assert "F821" in hooks.refusal() and hooks.stop(again=True) == {} and runs(outside) == []
    hooks.prompt()
    hooks.write("meter.py", "def double(n):\n    return n * 2\n")
    assert hooks.stop() == {}

    hooks.prompt()
    hooks.write("meter.py", "def double(n):\n    return n * 3\n")
    refusal = hooks.refusal()
    assert "test_doubles" in refusal and "test_long_broken" not in refusal
    assert hooks.stop(again=True) == {}


def test_a_failure_from_before_the_prompt_is_told_and_refuses_nothing(make):
    project = make()
    hooks = Hooks(project).ready()
    breaks(project)
    hooks.prompt()
    hooks.write("other.py", "ONE = 1\n")
    output = hooks.stop()
    assert "decision" not in output and "1 new test failure" in context_of(output)


def test_a_stop_is_refused_for_an_old_failure_that_was_mended_before_the_turn(make):
    project = make()
    hooks = Hooks(project).ready()
    project.write({"meter.py": "def double(n):\n    return 100 if n == 1 else n * 2\n"})
    hooks.prompt()
    hooks.write("meter.py", "def double(n):\n    return n + n\n")
    assert "test_long_broken" in hooks.refusal()


def test_a_stop_names_the_tests_that_stopped_running_once(make):
    hooks = Hooks(make(extra="def test_extra(): ...\n")).ready()
    for text, is_said in (("ONE = 1\n", True), ("ONE = 2\n", False)):
        hooks.prompt()
        hooks.write("tests/test_extra.py", text)
        assert ("test_extra" in hooks.stop().get("systemMessage", "")) == is_said


def test_a_stop_does_not_wait_for_a_turns_start_that_hangs(make, outside):
    project = make("wait = 20")
    hooks = Hooks(project).ready()
    project.write({"meter.py": "import time\n\n\ndef double(n):\n    time.sleep(600)\n"})
    hooks.prompt()
    hooks.write("meter.py", "def double(n):\n    return n * 3\n")
    output = hooks.stop()
    assert "test_doubles" in output.get("reason", "") or "not fully tested" in output["systemMessage"]


@pytest.mark.parametrize("has_passed", [True, False])
def test_a_test_that_an_ignored_file_broke_is_not_known(make, has_passed):
    name = "rate.txt" if has_passed else ".env"
    project = make(meter=f"def test_rate():\n    assert open({name!r}).read() == '2'\n")
    project.write({".gitignore": f".venv\n{name}\n", name: "2"}).commit()
    with started(project) as agent:
        assert not has_passed or ask(agent)["ok"]
        project.write({name: "3"})
        assert counts(ask(agent)) == (False, 1, 0)


def test_a_suite_that_outlasts_its_wait_is_named_and_told_later(make, outside):
    project = make("wait = 0", slow=HOLDING)
    hooks = Hooks(project).ready()
    (outside / "hold").touch()
    hooks.prompt()
    hooks.write("meter.py", "def double(n):\n    return n * 3\n")
    output = hooks.stop()
    assert "decision" not in output and "not fully tested" in output["systemMessage"]
    (outside / "hold").unlink()
    assert "test_doubles" in wait_until(hooks.prompt, 120)


def test_the_guard_passes_over_old_failures(make):
    project = make()
    for change, status in (("n * 3", 1), ("n + n", 0)):
        done = project.cli("guard", "--", "sed", "-i", f"s/n \\* 2/{change}/", "meter.py")
        assert done.returncode == status and ("test_doubles" in done.stderr) == bool(status), done.stderr
    assert "n + n" in project.read("meter.py")
