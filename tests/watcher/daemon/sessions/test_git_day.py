"""Pulls, branch switches, rebases, stashes and installs in mid-task."""

import json

import pytest

from support.asking import listed, started, tally
from support.marks import Marks
from support.projects import Folder, tsconfig
from support.toolchains import TYPESCRIPT, node_modules, sh

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(projects):
    return Marks(projects, {"old.txt": "BAD old\n", "mine.txt": "fine\n"}).folder


@pytest.fixture
def upstream(folder):
    copy = Folder(folder.root.with_name("upstream"))
    folder.git("clone", "--quiet", ".", copy.root)
    copy.git("config", "user.name", "Upstream")
    copy.git("config", "user.email", "upstream@example.invalid")
    copy.write({"theirs.txt": "".join(f"BAD theirs {n}\n" for n in range(20))}).commit("theirs")
    return copy.root


def open_errors(asker):
    return listed(asker.ask("list"), "errors")


@pytest.mark.parametrize("way", ["--rebase", "--no-rebase"])
@pytest.mark.parametrize("committed", [False, True])
def test_a_pull_joins_the_baseline_and_ones_own_unseen_error_does_not(folder, upstream, way, committed):
    asker = started(folder)
    folder.write({"mine.txt": "BAD mine\n"})
    if committed:
        folder.commit()
    folder.git("pull", "--quiet", "--autostash", "--no-edit", way, upstream, "main")
    answer = asker.pgo()
    assert (tally(answer), answer["autoReset"]) == ((21, 22, False), False)
    assert "20 came with commits made elsewhere" in answer["message"]
    assert open_errors(asker) == ["mine.txt:1"]


def test_committing_forgives_nothing(folder):
    asker = started(folder)
    folder.git("switch", "--quiet", "--create", "feature")
    folder.write({"mine.txt": "BAD mine\n"}).commit()
    assert tally(asker.pgo()) == (1, 2, False)
    folder.git("commit", "--quiet", "--amend", "--message", "reworded")
    assert tally(asker.pgo()) == (0, 2, False)


@pytest.mark.parametrize("seen_first", [False, True])
def test_errors_keep_their_standing_across_a_branch_switch(folder, seen_first):
    folder.git("switch", "--quiet", "--create", "other")
    folder.write({"old.txt": "fine\n", "other.txt": "BAD other\n"}).commit("other")
    folder.git("switch", "--quiet", "main")
    asker = started(folder)
    folder.write({"mine.txt": "BAD mine\n"}).commit()
    if seen_first:
        asker.pgo()
    folder.git("switch", "--quiet", "other")
    away = asker.pgo()
    assert listed(away) == ["other.txt:1"] and "0 fixed" in away["message"]
    assert tally(asker.pgo()) == (0, 1, True)
    folder.git("switch", "--quiet", "main")
    assert listed(asker.pgo()) == ([] if seen_first else ["mine.txt:1"])
    assert open_errors(asker) == ["mine.txt:1"]


@pytest.mark.parametrize("back", ["pop", "apply"])
def test_errors_keep_their_standing_through_a_stash(folder, back):
    folder.write({"old.txt": "BAD old\nBAD uncommitted\n"})
    asker = started(folder)
    folder.write({"mine.txt": "BAD mine\n"})
    asker.pgo()
    folder.git("stash", "--quiet")
    assert tally(asker.pgo()) == (0, 1, True)
    folder.git("stash", back, "--quiet")
    assert tally(asker.pgo()) == (0, 3, False)
    assert open_errors(asker) == ["mine.txt:1"]


def test_an_earlier_pull_does_not_excuse_a_later_edit(folder, upstream):
    asker = started(folder)
    folder.git("pull", "--quiet", upstream, "main")
    asker.pgo()
    folder.write({"theirs.txt": folder.read("theirs.txt") + "BAD mine\n"}).commit()
    asker.pgo()
    assert open_errors(asker) == ["theirs.txt:21"]


def test_a_flood_from_npm_install_joins_the_baseline_and_an_open_error_stays_open(projects):
    def package(version, kind):
        manifest = json.dumps({"name": "dep", "version": version, "types": "i.d.ts"})
        source = projects.plain(
            {"package.json": manifest, "i.d.ts": f"export function f(x: {kind}): void;"}, False
        )
        return source.root / sh("npm", "pack", "--silent", cwd=source.root).strip()

    def install(tarball):
        sh("npm", "install", "--offline", "--no-audit", "--no-fund", tarball, cwd=folder.root)

    (projects.base / "node_modules").symlink_to(node_modules(TYPESCRIPT["ts5"]))
    calls = 'import { f } from "dep";\n' + "".join(f"f({n});\n" for n in range(20))
    folder = projects.plain({"package.json": "{}", "tsconfig.json": tsconfig(), "src/a.ts": calls})
    install(package("1.0.0", "number"))
    asker = started(folder)
    folder.write({"src/mine.ts": "export const n: string = 1;\n"})
    asker.pgo()
    install(package("2.0.0", "string"))
    answer = asker.pgo()
    assert (tally(answer), answer["autoReset"]) == ((20, 21, False), True)
    assert open_errors(asker) == ["src/mine.ts:1"]
