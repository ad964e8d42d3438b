"""The self-audit: when it runs, and whom a difference reaches."""

import tempfile
import time
from contextlib import nullcontext
from dataclasses import replace

import anyio
import pytest

from lidar_watcher import client
from lidar_watcher.cli.examination import examine
from lidar_watcher.daemon.upkeep import audit as auditing
from lidar_watcher.daemon.upkeep.audit import Auditor, audit
from support.asking import listed, tally
from support.marks import Marks
from support.serving import served

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
WRONG = "export const n: string = 1;\n"


def give_state(checker):
    (checker.runner.cache / "state").touch()


async def test_a_difference_reaches_each_session_once_and_doctor(projects, monkeypatch):
    folder = projects.typescript({"src/a.ts": "export {};\n"})
    async with served(folder) as (ask, service):
        [checker] = service.pool.checkers.values()
        await ask("hook", session="hooked", event="start")
        folder.write({"src/a.ts": WRONG})
        await ask("errors")
        checker.result = replace(checker.result, files={})
        assert tally(await ask("pgo")) == (0, 0, True)
        await audit(checker, service.pool)
        answer = await ask("pgo", waitSeconds=120)
        assert listed(answer) == ["src/a.ts:1"]
        said = "tsc was wrong, so a cold run replaces it: it missed 1 error (src/a.ts:1 TS2322)."
        assert said in answer["message"] and said not in (await ask("pgo"))["message"]
        assert said in (await ask("hook", session="hooked", event="prompt"))["context"]
        await ask("init", session="later")
        assert said not in (await ask("pgo", session="later"))["message"]
        status = await ask("status")
    monkeypatch.setattr(client, "ask", lambda *_, **__: status)
    [(problem, _)] = await anyio.to_thread.run_sync(lambda: examine(str(folder.root)).problems)
    assert problem == "a warm result of tsc was wrong: it missed 1 error (src/a.ts:1 TS2322)"


@pytest.mark.parametrize(
    ("fault", "runs", "said"),
    [({}, 1, ""), ({"message": "other words"}, 2, ""), ({"line": 7}, 2, "showed 1 false error (a.txt:7 ")],
)
async def test_only_a_real_difference_is_told(projects, fault, runs, said):
    async with served(Marks(projects, {"a.txt": "BAD"}, git=False).folder) as (ask, service):
        [checker] = service.pool.checkers.values()
        give_state(checker)
        report = checker.result.files["a.txt"]
        wrong = replace(report, diagnostics=(replace(report.diagnostics[0], **fault),))
        checker.result = replace(checker.result, files={"a.txt": wrong})
        await audit(checker, service.pool)
        await ask("hook", event="start")
        context = (await ask("hook", event="stop"))["context"]
        assert checker.runs == runs and said in context and bool(context) == bool(said)
        assert [row["wrong"] for row in (await ask("status"))["audits"]] == [bool(said)]


async def test_audits_wait_for_an_idle_minute_and_keep_to_their_share(projects, monkeypatch):
    marks, starts = Marks(projects, {}, git=False), []
    async with served(marks.folder) as (ask, service):
        [checker] = service.pool.checkers.values()
        give_state(checker)
        marks.folder.write({"a.txt": "warm"})
        await ask("pgo")
        now = first = checker.schedule.ended

        async def for_ten_seconds(checker, pool):
            nonlocal now
            starts.append(round(now - first))
            now += 10

        monkeypatch.setattr(auditing, "audit", for_ten_seconds)
        auditor = Auditor(service.pool, lambda: now)
        while now < first + 3590:
            now += 1
            await auditor.audit_if_due()
    assert starts[0] in (60, 61) and len(starts) == 3600 * 0.05 / 10


async def test_a_cache_from_an_earlier_daemon_is_audited_once_and_a_cold_run_is_not(projects, monkeypatch):
    marks = Marks(projects, {}, git=False)
    monkeypatch.setattr(tempfile, "TemporaryDirectory", lambda **_: nullcontext(marks.outside))
    for audits in (0, 1):
        marks.folder.write({"a.txt": str(audits)})
        async with served(marks.folder) as (_, service):
            give_state(*service.pool.checkers.values())
            auditor, before = Auditor(service.pool, lambda: time.monotonic() + 61), len(marks.runs())
            for _ in range(2):
                await auditor.audit_if_due()
                auditor._paid_off = 0
            assert len(marks.runs()) - before == audits
