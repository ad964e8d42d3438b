"""What was not understood is not clean. Every command here runs in the real `sh`."""

import json

import pytest

from support.checking import places, plan_of, warm
from support.planning import manifest

pytestmark = pytest.mark.anyio

FILES = {
    "a.txt": "x\n",
    "fails.sh": "echo 'cannot read config' >&2; exit 2\n",
    "quits.sh": "echo 'cannot read config'; exit 1\n",
    "dies.sh": "echo 'a.txt:1:1: error: first'; kill -9 $$\n",
    "finds.sh": "echo 'a.txt:1:1: error: broken'; exit 1\n",
    "warns.sh": "echo 'a.txt:1:1: warning: cannot be good'; exit 1\n",
    "fatal.sh": "echo 'a.txt:1:1: warning: odd'; exit 70\n",
    "good.sh": "echo 'All good'\n",
    "floods.sh": "while :; do echo 'a.txt:1:1: error: broken'; done\n",
    "floods.py": "while True:\n    print('a.txt:1:1: error: broken')\n",
    "chats.sh": "while :; do echo working; done\n",
}
FAILED, CLEAN, FOUND = None, [], ["a.txt:1"]
PIPELINES = [
    ("sh fails.sh | sort", FAILED),
    ("sh fails.sh|sort|uniq", FAILED),
    ("sh fails.sh 2>&1 | grep error", FAILED),
    ("sh quits.sh | grep -v noise", FAILED),
    ("sh good.sh | sh fails.sh | sort", FAILED),
    ("sh dies.sh | sort", FAILED),
    ("sh fatal.sh | sort", FAILED),
    ("sh chats.sh | head -n 1", FAILED),
    ("sh good.sh | grep -q perfect", FAILED),
    ("sh good.sh | grep '['", FAILED),
    ("sh fails.sh | sh finds.sh", FAILED),
    ("for n in 1 2; do sh fails.sh | sort; done", FAILED),
    ("for n in 1 2; do sh fails.sh; done | sort", FAILED),
    ("if true; then sh fails.sh | sort; fi", FAILED),
    ("sh good.sh | sort", CLEAN),
    ("sh good.sh | grep error", CLEAN),
    ("sh good.sh | grep error | sort", CLEAN),
    ("sh finds.sh | grep -v a.txt", CLEAN),
    ("ls a.txt | xargs grep -n TODO | sort", CLEAN),
    ("sh finds.sh | sort", FOUND),
    ("sh warns.sh | sort", FOUND),
    ("sh floods.sh | head -n 1", FOUND),
    ("python3 floods.py | head -n 1", FOUND),
]


async def outcome(project):
    [spec] = plan_of(project).specs
    async with warm(project, spec.name) as checker:
        run = await checker.check()
    assert project.git("status", "--porcelain") == ""
    return FAILED if run.outcome == "failed" else places(run)


def configured(projects, command, form='format = "gnu"'):
    config = f"[checkers.own]\ncommand = {json.dumps(command)}\n{form}\n"
    return projects.plain(FILES | {"lidar-harness.toml": config})


@pytest.mark.parametrize(("line", "expected"), PIPELINES)
async def test_each_command_of_a_pipeline_counts(projects, line, expected):
    assert await outcome(configured(projects, line)) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["sh", "-ec", "sh fails.sh | sort"], FAILED),
        (["bash", "-o", "pipefail", "-c", "sh good.sh | grep error | sort"], CLEAN),
        (["bash", "-c", "case a in a|b) sh fails.sh | sort;; esac"], FAILED),
        ("(sh fails.sh; exit 2) | sort; echo done", FAILED),
        ("{ sh fails.sh; } | sort || true", FAILED),
        ("sh good.sh | grep error; sh quits.sh", FAILED),
        ("case a in a|b) sh good.sh;; esac", CLEAN),
        ("yes | sh good.sh # a | b", CLEAN),
        ("echo 'a | b' |\n  sort", CLEAN),
        ("f() { sh finds.sh | sort; }; f | uniq", FOUND),
        ("(echo 'bad a.txt'; exit 1) | sed 's/bad \\(.*\\)/\\1:1: bad/'", FOUND),
    ],
)
async def test_a_shell_line_keeps_its_meaning(projects, command, expected):
    assert await outcome(configured(projects, command)) == expected


@pytest.mark.parametrize(
    "form", ['format = "gnu"', "pattern = '^ERR (?P<file>\\S+) (?P<message>.+)'", 'format = "usual"']
)
@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("a.txt(3): broken", FAILED),
        ('File "a.txt", line 3: broken', FAILED),
        ("ERROR in a.txt: broken", FAILED),
        ("::error file=a.txt,line=3::broken", FAILED),
        ('[{"file": "a.txt", "line": 3, "message": "broken"}]', FAILED),
        ("All good", CLEAN),
        ("a.txt: OK\nchecked a.txt (12 ms) at 12:30:01: 0 errors, no warning", CLEAN),
    ],
)
async def test_findings_in_another_form_fail_a_run_that_exits_0(projects, form, printed, expected):
    assert await outcome(configured(projects, ["printf", "%s\\n", printed], form)) == expected


@pytest.mark.parametrize("printed", ["a.txt:1:1: error: broken", "a.txt\n  1:1  error  broken  rule"])
async def test_findings_that_a_pattern_misses_fail_the_run(projects, printed):
    project = configured(projects, ["printf", "%s\\n", printed], "pattern = '^ERR (?P<message>.+)'")
    assert await outcome(project) == FAILED


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sh fatal.sh", FAILED),
        ("sh warns.sh; sh fails.sh", FAILED),
        ("sh warns.sh; echo 'could not load a rule' >&2; exit 1", FAILED),
        ("sh warns.sh; echo 'Error: no rules'; exit 1", FAILED),
        ("sh finds.sh; echo 'fatal: out of disk' >&2; exit 1", FAILED),
        ("sh warns.sh >&2; echo '0 errors, 1 warning' >&2; exit 1", FOUND),
        ("sh finds.sh; echo 'lint failed' >&2; exit 2", FOUND),
    ],
)
async def test_a_warning_does_not_explain_a_fatal_exit(projects, line, expected):
    assert await outcome(configured(projects, line)) == expected


@pytest.mark.parametrize("flag", ["--fix=all", "--write=true", "--fix='all';", "--fix=false", "--no-fix"])
def test_a_command_runs_in_a_mirror_whatever_its_flags_say(projects, flag):
    line = f"sh good.sh {flag}"
    for folder in (
        configured(projects, line),
        projects.plain(FILES | {"package.json": manifest({"lint": line})}),
    ):
        [spec] = plan_of(folder).specs
        assert spec.access.writes and not spec.problem
