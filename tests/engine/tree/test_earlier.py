"""A mirror of an earlier tree. Git's own checkout is the oracle."""

import time
from pathlib import Path

import pytest

from lidar_engine.core.model import SavedTree
from lidar_engine.source.tree import list_files
from lidar_engine.tree import copying
from lidar_engine.tree.earlier import EarlierTree
from lidar_engine.tree.saved import save_tree
from support.mirrors import Mirrored, contents
from support.projects import Folder

pytestmark = pytest.mark.anyio


async def earlier(folder, saved):
    tree = await EarlierTree.of(folder.root, saved, (), folder.root.with_name("saved"))
    return await Mirrored(folder, tree).update()


def head(folder):
    time.sleep(0.03)  # so that its files are old enough to be taken from the project
    return SavedTree(folder.git("rev-parse", "HEAD"))


async def test_it_follows_one_commit_after_another(projects):
    folder = projects.plain({"a": "file", "b/c": "one", "same": "", "link": Path("a"), "run": ""})
    commits = [(head(folder), contents(folder.root))]
    folder.write({"a": None, "b": None, "link": None}).write({"a/x": "folder", "b": "file", "link": "text"})
    (folder.root / "run").chmod(0o755)
    folder.commit()
    commits.append((head(folder), contents(folder.root)))
    folder.write({"same": "edited", "new/untracked": "", "b": None})
    for saved, expected in [*commits, commits[0]]:
        tree = await earlier(folder, saved)
        assert contents(tree.root) == expected
        assert tree.run("git status --porcelain; git rev-parse HEAD; rm -r a") == f"{saved.commit}\n"
        tree.mirror.close()


async def test_it_has_the_work_that_was_uncommitted_then(projects):
    folder = projects.plain({"a.txt": "committed", "old/b.txt": ""})
    folder.write({"a.txt": "uncommitted", "old": None, "new/c.txt": "untracked"})
    root, then = str(folder.root), contents(folder.root)
    saved = await save_tree(
        root, head(folder).commit, list_files(root), projects.base / "saved", time.time_ns()
    )
    folder.write({"a.txt": "later", "new": None, "later.txt": ""})
    tree = await earlier(folder, saved)
    assert contents(tree.root) == then and tree.run("git status --porcelain") == ""


async def test_an_edit_that_git_was_told_to_overlook_is_not_in_it(projects):
    folder = projects.plain({"a.txt": "committed"})
    folder.git("update-index", "--assume-unchanged", "a.txt")
    tree = await earlier(folder, head(folder.write({"a.txt": "edited"})))
    assert tree.run("cat a.txt") == "committed"


async def test_an_edit_made_while_it_is_copied_is_not_in_it(projects, monkeypatch):
    folder = projects.plain({"a.txt": "committed"})
    saved, write_files = head(folder), copying.Copier._write_files
    edit = Folder(folder.root).write

    def edited_first(copier):
        if folder.read("a.txt") == "committed":
            edit({"a.txt": "edited"})
        return write_files(copier)

    monkeypatch.setattr(copying.Copier, "_write_files", edited_first)
    monkeypatch.setattr("lidar_engine.process.sandbox.call", lambda rules, work: work())
    assert (await earlier(folder, saved)).run("cat a.txt") == "committed"


async def test_filtered_files_and_sparse_folders_are_as_the_user_has_them(projects):
    folder = projects.plain({".gitattributes": "*.bin filter=lfs\n", "far/a.txt": "", "near/a.txt": ""})
    folder.git("config", "filter.lfs.clean", "sed s/content/pointer/")
    folder.git("config", "filter.lfs.smudge", "sed s/pointer/content/")
    folder.write({"same.bin": "content 1\n", "edited.bin": "content 2\n"}).commit()
    folder.git("sparse-checkout", "set", "--no-cone", "/*", "!/far")
    saved = head(folder)
    tree = await earlier(folder.write({"edited.bin": "content 3\n"}), saved)
    assert tree.run("cat same.bin edited.bin; ls -d */") == "content 1\ncontent 2\nnear/\n"
