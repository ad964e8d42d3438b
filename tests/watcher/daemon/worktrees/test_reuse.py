"""A result is stored by content. What differs in any input is checked."""

import json
import shutil
import subprocess
import zlib
from pathlib import Path

import pytest

from lidar_watcher.daemon.checks.reuse import StoredResults
from support.asking import Asker, listed, started, tally
from support.ci import running
from support.marks import Marks
from support.node_projects import WRONG, cold_tsc
from support.projects import tsconfig, wait_until
from support.serving import served
from support.toolchains import TYPESCRIPT, node_modules

pytestmark = pytest.mark.slow
LONG = {"waitSeconds": 120}


def reasons(folder):
    """Whether each checker's last result was a stored one."""
    return [row["isStored"] for row in json.loads(folder.cli("status", "--format=json").stdout)["checkers"]]


def restarted(folder):
    folder.cli("stop")
    return Asker(folder).ask("init")["baselineErrorCount"]


def test_a_new_worktree_and_a_restart_run_no_checker(projects):
    marks = Marks(projects, {"old.txt": "BAD old\n"})
    started(marks.folder)
    tree = projects.worktree(marks.folder, "task", projects.base / "deeper" / "task")
    asker = started(tree)
    assert (tally(asker.pgo()), restarted(marks.folder), len(marks.runs())) == ((0, 1, True), 1, 1)
    tree.write({"a.txt": "BAD\n"})
    assert listed(asker.pgo()) == ["a.txt:1"]
    assert (restarted(tree), len(marks.runs())) == (2, 2)


def test_two_worktrees_share_one_run(projects):
    marks = Marks(projects, {"old.txt": "BAD old\n"})
    marks.hold()
    askers = [Asker(each) for each in (marks.folder, projects.worktree(marks.folder, "task"))]
    for asker in askers:
        asker.ask("hook", event="start")
    wait_until(marks.runs)
    marks.release()
    assert [asker.pgo(**LONG)["totalUniqueErrors"] for asker in askers] == [1, 1]
    assert len(marks.runs()) == 1


def test_an_edit_before_the_first_answer_finds_its_baseline_in_the_store(projects):
    marks = Marks(projects, {"a.txt": "BAD old\n"})
    started(marks.folder)
    tree = projects.worktree(marks.folder, "task")
    asker = Asker(tree)
    asker.ask("hook", event="prompt")
    tree.write({"a.txt": "BAD new\nBAD old\n"})
    assert listed(asker.pgo(**LONG)) == ["a.txt:1"] and not marks.runs_on_earlier_trees()


def test_a_changed_tool_or_variable_means_a_run(projects):
    marks = Marks(projects, {})
    started(marks.folder)
    with (marks.outside / "marks.py").open("a") as script:
        script.write("\n")
    restarted(marks.folder)
    assert len(marks.runs()) == 2
    marks.folder.cli("check", env={"STRICT": "1"})
    assert len(marks.runs()) == 3


def test_a_damaged_store_means_a_run(projects):
    marks = Marks(projects, {"old.txt": "BAD old\n"})
    started(marks.folder)
    marks.folder.cli("stop")
    [record] = projects.base.glob("state/caches/*/checked/*/*")
    record.write_bytes(record.read_bytes()[:40])
    assert (restarted(marks.folder), len(marks.runs())) == (1, 2)


def with_dependency(projects, files=()):
    """Its `node_modules` is its own, and has a package whose typings can be edited."""
    typescript = node_modules(TYPESCRIPT["ts5"]) / "typescript"
    return projects.plain(
        {
            "package.json": '{"type": "module"}',
            "tsconfig.json": tsconfig(),
            "node_modules/typescript": typescript,
            "node_modules/dep/index.d.ts": "export const size: number;\n",
            "src/a.ts": 'import { size } from "dep";\nexport const n: number = size;\n',
        }
        | dict(files)
    )


def test_an_installed_file_that_changed_while_no_daemon_ran(projects):
    folder = with_dependency(projects)
    started(folder)
    assert (restarted(folder), reasons(folder)) == (0, [True])
    folder.cli("stop")
    folder.write({"node_modules/dep/index.d.ts": "export const size: string;\n"})
    assert restarted(folder) == 1


@pytest.mark.parametrize(("kind", "errors"), [("number", 0), ("string", 1)])
def test_a_worktree_with_an_install_of_its_own(projects, kind, errors):
    folder = with_dependency(projects)
    started(folder)
    tree = projects.worktree(folder, "task")
    shutil.copytree(folder.root / "node_modules", tree.root / "node_modules", symlinks=True)
    tree.write({"node_modules/dep/index.d.ts": f"export const size: {kind};\n"})
    assert (restarted(tree), reasons(tree)) == (errors, [not errors])


def test_a_file_beside_the_tree_is_not_taken_for_the_one_beside_another(projects):
    (projects.base / "shared.ts").write_text("export {};\n")
    folder = projects.typescript({"src/a.ts": 'export * from "../../shared";\n'})
    assert restarted(folder) == 0
    assert restarted(projects.worktree(folder, "task", projects.base / "deeper" / "task")) == 1


def test_an_ignored_file_that_only_the_main_tree_has(projects):
    files = {".gitignore": "node_modules\ndist\n", "dist/made.d.ts": "export {};\n"}
    folder = projects.typescript(files | {"src/a.ts": 'export * from "../dist/made";\n'})
    assert (restarted(folder), restarted(projects.worktree(folder, "task"))) == (0, 1)


SHOP = {
    "src/price.ts": "export function price(count: number) {\n  return count * 2;\n}\n",
    "src/cart.ts": 'import { price } from "./price";\nexport const total = price(1);\n',
    "src/till.ts": 'import { total } from "./cart";\nexport const due: number = total;\n',
    "src/old.ts": WRONG,
}


@pytest.mark.parametrize("version", ["ts5", "ts7"])
@pytest.mark.parametrize(
    "edit",
    [
        {"src/price.ts": SHOP["src/price.ts"].replace("count * 2", "String(count)")},
        {"src/price.ts": SHOP["src/price.ts"].replace("number)", "number, unit: string)")},
        {"src/old.ts": "export {};\n", "src/cart.ts": "export {};\n"},
        {"src/price.ts": "declare global { const due: 1; }\nexport * from './gone';\n"},
        {"src/cart.ts": None},
    ],
)
def test_a_first_edit_from_the_nearest_trees_state_equals_a_cold_run(projects, version, edit):
    folder = projects.typescript(SHOP, version)
    started(folder)
    tree = projects.worktree(folder, "task")
    asker = started(tree)
    tree.write(edit)
    asker.pgo(**LONG)
    found = listed(asker.ask("list", show="all"), "errors")
    tree.write({"node_modules": (folder.root / "node_modules").resolve()})
    assert sorted(found) == sorted(f"{row[0]}:{row[1]}" for row in cold_tsc(tree))


def test_a_prompt_warms_the_checker_whose_result_was_stored(projects):
    folder = projects.typescript(SHOP)
    started(folder)
    asker = Asker(projects.worktree(folder, "task"))
    asker.ask("hook", event="stop")
    assert reasons(asker.folder) == [True]
    asker.ask("hook", event="prompt", prompt="Refactor the cart.")
    wait_until(lambda: reasons(asker.folder) == [False])
    assert asker.pgo(**LONG)["totalUniqueErrors"] == 1


@pytest.mark.parametrize(
    "edit",
    [
        {"shop/rate.py": "RATE: str = ''\n"},
        {"shop/old.py": "", "shop/rate.py": "OTHER = 1\n"},
    ],
)
def test_mypys_first_run_from_the_nearest_trees_cache_equals_a_cold_run(projects, edit):
    files = {
        "shop/__init__.py": "",
        "shop/rate.py": "RATE: int = 10\n",
        "shop/cart.py": "from shop.rate import RATE\n\ntotal: int = RATE\n",
        "shop/old.py": "n: str = 1\n",
        "pyproject.toml": "[tool.mypy]\n",
    }
    folder = projects.python(files)
    started(folder)
    tree = projects.worktree(folder, "task")
    asker = started(tree)
    tree.write(edit)
    for path in edit:  # mypy would take it for the file that it has cached
        shutil.copystat(folder.root / path, tree.root / path)
    asker.pgo(**LONG)
    cold = subprocess.run(
        [folder.root / ".venv/bin/mypy", "--cache-dir=/dev/null", "--no-error-summary", "."],
        cwd=tree.root,
        capture_output=True,
        text=True,
    )
    places = sorted(line.partition(": ")[0] for line in cold.stdout.splitlines())
    assert "shop/cart.py" in str(places) and sorted(listed(asker.ask("list", show="all"), "errors")) == places
    assert "mypy starts from the cache of" in Path(asker.daemon()["log"]).read_text()


@pytest.mark.parametrize("version", ["ts5", "ts7"])
@pytest.mark.anyio
async def test_a_file_that_is_written_while_the_nearest_state_is_taken_over(projects, version, monkeypatch):
    folder, real = projects.typescript(SHOP, version), StoredResults.nearest

    async def with_a_late_write(*arguments):
        nearest = await real(*arguments)
        if "late" not in folder.read("src/till.ts"):
            folder.write({"src/till.ts": "// late\nlateName();\n"})
            assert nearest is not None
        return nearest

    async with served(folder) as (ask, service):
        await service.pool.keep_results(0)
        monkeypatch.setattr(StoredResults, "nearest", with_a_late_write)
        await service.pool.release_worker(*service.pool.checkers.values())
        folder.write({"src/old.ts": "export {};\n"})
        assert listed(await ask("pgo", **LONG)) == ["src/till.ts:2"]


def test_a_ci_check_runs_again_for_another_mode_or_another_commit(projects):
    files = {"run.sh": ""} | running("test ! -x run.sh", "git log -1 --format=%s | grep -qv WIP")
    folder = projects.plain(files)
    asker = started(folder)
    assert asker.pgo(**LONG)["converged"]
    tree = projects.worktree(folder, "task")
    tree.commit("WIP")
    Asker(tree).ask("hook", event="start")
    assert tree.cli("check").returncode == 1
    (folder.root / "run.sh").chmod(0o755)
    assert asker.pgo(**LONG)["newErrorCount"] == 1


def test_a_cold_recheck_overrules_the_stored_result_for_every_worktree(projects):
    verdict = projects.outside() / "verdict"
    verdict.write_text("")
    command = json.dumps(["sh", "-c", f"cat {verdict}"])
    config = f'[checkers.own]\ncommand = {command}\nformat = "gnu"\ninclude = ["*.txt"]\n'
    folder = projects.plain({"lidar-harness.toml": config, "a.txt": "one\n"})
    started(folder)
    asker = started(tree := projects.worktree(folder, "task"))
    verdict.write_text("a.txt:1:1: the service says no")
    asker.ask("recheck")
    assert listed(asker.pgo(**LONG)) == ["a.txt:1"]
    assert (restarted(tree), restarted(folder), reasons(folder)) == (1, 1, [True])


def test_a_secret_in_a_message_reaches_no_store(projects):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    (said := projects.outside() / "said").write_text(f"a.txt:1:1: the server refused {secret}\n")
    config = f'[checkers.own]\ncommand = ["cat", "{said}"]\nformat = "gnu"\ninclude = ["*.txt"]\n'
    folder = projects.plain({"lidar-harness.toml": config, "a.txt": "one\n"})
    started(folder)
    folder.cli("stop")
    [record] = projects.base.glob("state/caches/*/checked/*/*")
    sessions = b"".join(file.read_bytes() for file in projects.base.glob("state/projects/*/sessions.sqlite*"))
    for stored in (zlib.decompress(record.read_bytes()), sessions):
        assert b"the server refused" in stored and secret.encode() not in stored
