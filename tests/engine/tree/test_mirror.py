"""A mirror of the present tree, on real disks and real git."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.tree import present
from lidar_engine.tree.mirror import Mirror
from lidar_engine.tree.pool import MirrorPool
from support.mirrors import Mirrored, contents
from support.projects import Folder
from support.toolchains import sh

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["inotify", "sweep"])
def mirrored(request, projects):
    made = []

    def make(files, **options):
        made.append(Mirrored(projects.plain(files, **options), watch=request.param == "inotify"))
        return made[-1]

    yield make
    for each in made:
        each.mirror.close()


PATHS = st.sampled_from(["a", "b", "a/a", "a/b", "a/a/a", "b/a b", "b/é"])
STEPS = st.tuples(
    st.sampled_from(["project", "mirror"]),
    st.sampled_from(["write", "other", "remove", "link", "move", "chmod", "update", "reopen"]),
    PATHS,
    PATHS,
)


def act(root, action, path, other):
    """A step that the tree's shape forbids does nothing."""
    target = root / path
    if any(parent.is_symlink() for each in (target, root / other) for parent in each.parents):
        return
    try:
        if action in ("write", "other") and not target.is_symlink():
            Folder(root).write({path: action})
        elif action == "remove":
            Folder(root).write({path: None})
        elif action == "link":
            target.symlink_to(other)
        elif action == "move":
            target.rename(root / other)
        elif action == "chmod" and target.is_file() and not target.is_symlink():
            target.chmod(0o755)
    except OSError:
        pass


@given(steps=st.lists(STEPS, max_size=14), watch=st.booleans())
def test_whatever_happens_on_either_side_an_update_makes_them_equal(tmp_path_factory, steps, watch):
    project = Folder(tmp_path_factory.mktemp("tree") / "project").write({"a/a": "first", "b": "first"})
    tree = Mirrored(project, watch=watch)
    anyio.run(tree.update)
    for side, action, path, other in [*steps, ("", "update", "", "")]:
        if action == "reopen":
            tree.mirror.close()
        elif action == "update":
            before = contents(project.root)
            anyio.run(tree.update)
            assert contents(tree.root) == before == contents(project.root)
        else:
            act(project.root if side == "project" else tree.root, action, path, other)
    tree.mirror.close()


async def test_a_link_that_a_command_leaves_leads_no_write_or_removal_into_the_project(mirrored):
    tree = await mirrored({"src/a.txt": "one", "src/b.txt": "two", "notes/a.txt": "mine"}).update()
    tree.run(f"rm -r src; ln -s {tree.project.root}/notes src")
    tree.project.write({"src/a.txt": "edited", "src/b.txt": None})
    await tree.update()
    assert tree.project.read("notes/a.txt") == "mine" and contents(tree.root) == contents(tree.project.root)


async def test_only_what_changed_is_touched_and_it_is_later_than_any_build(mirrored):
    tree = await mirrored({"a.txt": "one", "b.txt": "two"}).update()
    untouched, built = (tree.root / "b.txt").stat(), time.time_ns()
    tree.project.write({"a.txt": "won", "b.txt": "two"})
    os.utime(tree.project.root / "a.txt", (1, 1))
    await tree.update()
    assert (tree.root / "a.txt").stat().st_mtime_ns >= built
    assert (tree.root / "b.txt").stat().st_ctime_ns == untouched.st_ctime_ns


async def test_output_that_is_stale_in_the_project_is_stale_in_the_mirror_every_time(mirrored):
    tree = mirrored(
        {"make.sh": '[ -z "$(find z.in -newer a.out)" ] || cp z.in a.out', "a.out": "old", "z.in": "new"}
    )
    os.utime(tree.project.root / "a.out", (1, 1))
    for _ in range(2):
        await tree.update()
        assert tree.run("cat a.out; sh make.sh; cat a.out") == "oldnew"
    tree.project.write({"a.out": "older", "z.in": "newer"})
    os.utime(tree.project.root / "a.out", (2, 2))
    await tree.update()
    assert tree.run("sh make.sh; cat a.out") == "newer"


async def test_caches_last_for_their_user_and_litter_does_not(mirrored):
    tree = await mirrored({".gitignore": "*.cache\nnode_modules\n", "node_modules/a/b.js": ""}).update("one")
    made = ["lint.cache", ".mypy_cache/x", "node_modules/.cache/x", "report.txt", "node_modules/new/x"]
    Folder(tree.root).write(dict.fromkeys(made, ""))
    tree.mirror.close()
    await tree.update("one")
    assert [name for name in made if (tree.root / name).exists()] == made[:3]
    await tree.update("another")
    assert [name for name in made if (tree.root / name).exists()] == made[1:3]


async def test_ignored_files_are_as_the_user_has_them_even_after_a_kill(mirrored):
    tree = mirrored({".gitignore": "*.db\n.mypy_cache\n"})
    tree.project.write({"dev.db": "rows", "gone.db": "rows", ".mypy_cache/theirs": ""})
    await tree.update()
    assert tree.run(": > dev.db; ls -A").split() == [".git", ".gitignore", "dev.db", "gone.db"]
    tree.project.write({"gone.db": None})
    tree.mirror._changes.reset()
    successor = await Mirrored(tree.project).update()
    assert successor.run("cat *.db") == "rows"


async def test_large_ignored_data_is_linked_and_large_tracked_data_is_not(mirrored, monkeypatch):
    monkeypatch.setattr(present, "_MOST_BYTES", 100)
    tree = mirrored({".gitignore": "data\n", "model.bin": "x" * 200})
    tree.project.write({"data/huge.bin": "x" * 200, "data/small.txt": ""})
    await tree.update()
    links = [
        name for name in ("model.bin", "data/huge.bin", "data/small.txt") if (tree.root / name).is_symlink()
    ]
    assert links == ["data/huge.bin"]


async def test_git_sees_the_work_committed_on_the_projects_history(mirrored):
    tree = mirrored({"a.txt": "one\n", "gone.txt": ""})
    tree.project.git("tag", "v1")
    await tree.update()
    before = contents(tree.project.root / ".git")
    for text in ("two\n", "three\n"):
        tree.project.write({"a.txt": text, "new.txt": ""}).write(
            {"gone.txt": None} if text == "two\n" else {}
        )
        await tree.update()
        assert (
            tree.run("git diff-index --name-only HEAD; git status --porcelain; git show HEAD:a.txt") == text
        )
        assert tree.run("git diff --name-only --no-renames v1").split() == ["a.txt", "gone.txt", "new.txt"]
        assert tree.run("git branch --show-current; git log -1 --format=%s HEAD~") == "main\nstart\n"
        tree.run("git tag -d v1; git commit --allow-empty -m litter; git config core.bare true")
    assert contents(tree.project.root / ".git") == before


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
async def test_an_edit_that_git_was_told_to_overlook_is_committed_too(mirrored, flag):
    tree = mirrored({"a.txt": "one"})
    tree.project.git("update-index", flag, "a.txt")
    tree.project.write({"a.txt": "local"})
    await tree.update()
    assert tree.run("git status --porcelain; git show HEAD:a.txt") == "local"


async def test_what_a_command_writes_before_it_asks_git_shows_as_a_change(mirrored):
    tree = await mirrored({"prices.csv": "2", "prices.md": "2"}).update()
    tree.project.write({"prices.csv": "3"})
    await tree.update()
    asked_at_once = "cp prices.csv prices.md; for n in 1 2 3; do git diff --name-only & done; wait"
    assert tree.run(asked_at_once).split() == ["prices.md"] * 3


async def test_git_works_in_a_worktree_a_submodule_and_before_the_first_commit(projects):
    library, main = projects.plain({"lib.txt": ""}), projects.plain({})
    main.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "library")
    main.commit()
    main.git("worktree", "add", "--quiet", str(projects.base / "task"))
    fresh = projects.plain({"a.txt": ""}, git=False)
    fresh.git("init", "--quiet")
    for folder, command, listed in [
        (main.write({"library/new.txt": ""}), "git -C library ls-files", "new.txt"),
        (Folder(projects.base / "task").write({"task.txt": ""}), "git ls-files", "task.txt"),
        (fresh, "git ls-files", "a.txt"),
    ]:
        tree = await Mirrored(folder).update()
        assert listed in tree.run(command).split() and tree.run("git status --porcelain") == ""


async def test_links_lead_into_the_mirror_and_out_to_the_surroundings(projects):
    folder = projects.plain({"packages/lib/index.js": "", "node_modules/.store/dep/index.js": ""})
    root, shared = folder.root, Folder(projects.base / "shared").write({"rules.txt": "shared"})
    (projects.base / "alias").symlink_to(root)
    links = {
        "absolute": root / "packages/lib",
        "aliased": projects.base / "alias/packages/lib",
        "node_modules/@shop/lib": Path("../../packages/lib"),
        "node_modules/lib": root / "packages/lib",
    }
    folder.write(links | {"node_modules/dep": Path(".store/dep"), "rules": Path("../shared")})
    tree = await Mirrored(folder).update()
    for link in (*links, "../alias/packages/lib"):
        assert (tree.root / link).resolve() == tree.root / "packages/lib"
    assert (tree.root / "node_modules/dep").resolve() == root / "node_modules/.store/dep"
    assert (tree.root / "rules").resolve() == (tree.root / "../shared").resolve() == shared.root


FINDER = "import sys\nMAPPING = {{'shop': '{root}/src/shop'}}\nsys.path.append(MAPPING['shop'][:-5])\n"


@pytest.mark.parametrize("home", ["caches", "a folder with spaces"])
@pytest.mark.parametrize("install", ["path", "hook"])
@pytest.mark.parametrize("place", ["inside", "linked", "active"])
async def test_editable_installs_and_console_scripts_lead_into_the_mirror(projects, place, install, home):
    folder = projects.plain({"src/shop/__init__.py": "def main():\n    print(__file__)\n"})
    root = folder.root
    environment = Folder(root / ".venv" if place == "inside" else projects.base / "environment")
    sh(sys.executable, "-m", "venv", "--without-pip", ".", cwd=environment.root)
    [site] = map(Folder, environment.root.glob("lib/python*/site-packages"))
    if install == "path":
        site.write({"shop.pth": f"{root}/src\n"})
    else:
        site.write(
            {"shop.pth": "import __editable___shop\n", "__editable___shop.py": FINDER.format(root=root)}
        )
    environment.write({"bin/shop": f"#!{environment.root}/bin/python\nimport shop\nshop.main()\n"})
    (environment.root / "bin/shop").chmod(0o755)
    if place == "linked":
        folder.write({".venv": environment.root})
    tree = await Mirrored(folder, home=projects.base / home).update()
    active = {"VIRTUAL_ENV": str(environment.root)} if place == "active" else {}
    script = f"{environment.root}/bin/shop" if active else ".venv/bin/shop"
    assert tree.run(script, **active) == f"{tree.root}/src/shop/__init__.py\n"


async def test_a_mirror_that_was_deleted_is_made_again(mirrored):
    tree = await mirrored({"src/a.txt": "one"}).update()
    shutil.rmtree(tree.home)
    await tree.update()
    assert tree.run("cat src/a.txt; git status --porcelain") == "one"


async def test_a_mirror_never_lies_in_its_project(projects):
    folder = projects.plain({"package.json": json.dumps({})})
    mirror = Mirror(folder.root / "state", str(folder.root))
    await mirror.update()
    place = Path(mirror.paths.in_mirror(folder.root))
    assert (place / "package.json").exists() and not place.is_relative_to(folder.root)
    mirror.close()
    assert not place.exists()


async def test_checkers_that_run_at_once_get_a_mirror_each_and_get_the_same_one_next_time(projects):
    root, places = projects.plain({}).root, []
    for users in (["a", "b"], ["b", "a"]):
        pool = MirrorPool.of_present(root, projects.base / "caches")
        async with pool.borrow(users[0]) as first, pool.borrow(users[1]) as second:
            places.append({users[0]: first.paths.base, users[1]: second.paths.base})
        await pool.close()
    assert places[0] == places[1] and places[0]["a"] != places[0]["b"]
