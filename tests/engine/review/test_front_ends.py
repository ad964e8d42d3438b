"""The answer's shape, the reviewer's child, and the command."""

import asyncio
import json
import os
import signal

import anyio
import pytest

from lidar_engine.core.errors import UserError
from lidar_engine.git.history import mark
from lidar_engine.review import scanner
from lidar_engine.review.reviewer import Finding, Review, Reviewer, ReviewRequest
from lidar_watcher import client
from lidar_watcher.protocol.requests import Errors
from support.projects import is_alive
from support.reviewing import places, token

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("limit", [600, 1000, 4000])
def test_an_answer_keeps_to_its_limit_and_counts_all(limit):
    findings = tuple(Finding("security", '密 "\x1b[31m' * 9, f"é\n{n}.ts", n, "eval") for n in range(500))
    answer = Review(False, findings, ("Left out. " * 500,)).as_answer(limit)
    text = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
    assert list(answer) == ["ok", "count", "findings", "formatted"]
    assert limit - 250 < len(text) <= limit
    assert answer["count"] == 500
    assert list(answer["findings"][0]) == ["category", "message", "file", "line"]
    assert "\\u001b" not in text
    assert "\\n" not in text
    assert len(Review(True, findings).as_answer(None)["findings"]) == 500


@pytest.mark.anyio
async def test_the_child_reviews_and_is_replaced_when_it_dies(projects):
    project = projects.plain({"json.py": "raise SystemExit('the project is on the import path')\n"})
    request = ReviewRequest(since=await mark(str(project.root)), edited={"a.ts"})
    reviewer = Reviewer(project.root)
    try:
        assert await reviewer.review(request) == Review(True)
        project.write({"a.ts": f'use("ghp_{token()}");\n'}).commit()
        with pytest.raises(UserError, match="outside"):
            await reviewer.review(ReviewRequest(files=["/"]))

        (first,) = reviewer.resident_pids()
        os.kill(first, signal.SIGSTOP)
        with anyio.move_on_after(0.2):
            await reviewer.review(ReviewRequest())
        assert not is_alive(first)
        assert places(await reviewer.review(request)) == [("secret", "a.ts", 1)]

        (second,) = reviewer.resident_pids()
        os.kill(second, signal.SIGSTOP)
        asyncio.get_running_loop().call_later(0.2, os.kill, second, signal.SIGKILL)
        failed = await reviewer.review(request)
        assert not failed.ok
        assert "The review failed" in failed.as_answer()["formatted"]
    finally:
        await reviewer.close()
    assert reviewer.resident_pids() == []


def test_a_scanner_that_does_not_load_is_named(projects, review, monkeypatch):
    monkeypatch.setattr(scanner, "problem", lambda: "no such library")
    result = review(projects.plain({}).write({"a.py": f'API_KEY = "{token()}"\n'}))
    assert places(result) == [("secret", "a.py", 1)]
    assert not result.ok
    assert "no such library" in result.as_answer()["formatted"]


def test_the_command_in_each_format(projects):
    project = projects.plain({"old.ts": "debugger;\n"})
    clean = project.cli("review")
    assert (clean.returncode, clean.stdout) == (0, "No findings.\n")

    project.git("switch", "-qc", "work")
    project.write({"a.ts": f'const apiKey = "{token()}";\n'}).commit()
    shown = {
        form: project.cli("review", "--since", "main", "--format", form)
        for form in ("text", "sarif", "github")
    }
    for done in shown.values():
        assert done.returncode == 1
        assert token()[4:-4] not in done.stdout + done.stderr
    assert shown["text"].stdout.startswith("a.ts:1 security: A secret")
    assert shown["github"].stdout.startswith("::error file=a.ts,line=1,")
    assert [result["ruleId"] for result in json.loads(shown["sarif"].stdout)["runs"][0]["results"]] == [
        "secret"
    ]

    unknown = project.cli("review", "--since", "nowhere")
    assert (unknown.returncode, "nowhere" in unknown.stderr) == (2, True)


@pytest.mark.parametrize("with_daemon", [False, True])
def test_the_command_takes_lint_findings_on_added_lines(projects, with_daemon):
    project = projects.python({"a.py": "import os\n"}).write({"a.py": "import os\nimport sys\nn: int = ''\n"})
    if with_daemon:
        client.ask(str(project.root), Errors())
    answer = json.loads(project.cli("review", "--format", "json").stdout)
    assert answer["ok"]
    assert [(row["category"], row["file"], row["line"]) for row in answer["findings"]] == [
        ("style", "a.py", 2)
    ]


def test_a_linter_that_fails_makes_the_command_unsure(projects):
    project = projects.python({}).write({"ruff.toml": "no such key = \n", "a.py": "import os\n"})
    done = project.cli("review")
    assert done.returncode == 2
    assert "ruff did not finish" in done.stdout
