"""An ignored file that has gone or was edited is put back, or named with what may hold it."""

import pytest

from lidar_engine.gates import GuardError
from lidar_engine.gates.rollback import saving
from support.guarding import guard, picture, rolled_back, shell, start_guard, undone
from support.projects import wait_until

pytestmark = pytest.mark.anyio

LOSSES = [
    "mv data/raw.csv src/",
    "mv data moved",
    "mv .env env.txt; echo B=2 >> env.txt",
    "mv .env a",
    "git stash -q --all",
    "git checkout -qb work; git add -f .env; git commit -qm env; git checkout -q main",
    "git clean -qfdX",
    "echo A= > .env",
    "echo more >> data/deep/more",
    "mv .env old; touch .env",
    "mv data ../outside; ln -s ../outside data",
]


@pytest.fixture
def project(projects):
    files = {".gitignore": ".env\ndata/\nnode_modules\n", "a": "a\n", "src/b": "b\n"}
    ignored = {
        ".env": "A=1\n",
        "src/.env": "C=3\n",
        "data/raw.csv": "only copy\n",
        "data/deep/more": "more\n",
    }
    return projects.plain(files | ignored)


@pytest.fixture
def root(project):
    return project.root


@pytest.mark.parametrize("command", LOSSES)
async def test_it_is_put_back(root, command):
    start = picture(root)
    left = await rolled_back(root, command)
    assert picture(root) == start
    await undone(root)
    assert picture(root) == left


async def test_it_is_put_back_in_a_folder_that_git_moved(root):
    await rolled_back(root, "git mv src lib")
    assert (root / "src/.env").read_text() == "C=3\n" and not (root / "lib/b").exists()


@pytest.mark.parametrize(
    ("command", "named", "proof"),
    [
        ("mv data/raw.csv src/", "src/raw.csv: .* ignored data/raw.csv", "cat src/raw.csv"),
        ("mv data/raw.csv a; echo more >> a", "a: .* ignored data/raw.csv", "cat a"),
        ("cp data/raw.csv copy; rm data/raw.csv", "copy: .* ignored data/raw.csv", "cat copy"),
        ("git stash -q --all", "data/raw.csv: it was ignored and is gone", "git show stash^3:data/raw.csv"),
        (
            "git checkout -qb work; git add -f data; git commit -qm x; git checkout -q main",
            "data/raw.csv: it was ignored and is gone",
            "git show work:data/raw.csv",
        ),
    ],
)
async def test_one_too_large_to_save_is_named_and_its_content_kept(root, monkeypatch, command, named, proof):
    monkeypatch.setattr(saving, "MAX_IGNORED_BYTES", 0)
    with pytest.raises(GuardError, match=named):
        await rolled_back(root, f"{command}; echo x > src/b")
    assert "only copy" in shell(root, proof) and (root / "src/b").read_text() == "b\n"


def test_an_edited_one_is_named_and_its_edit_is_kept_for_an_undo(project):
    done = guard(project, "echo A= > .e''nv; exit 1")
    assert done.returncode == 1 and "are put back:\n  .env" in done.stderr and project.read(".env") == "A=1\n"
    project.cli("guard", "--undo")
    assert project.read(".env") == "A=\n"


def test_an_edited_one_that_a_program_has_open_is_named_and_left(project):
    with open(project.root / "data/raw.csv"):
        done = guard(project, "echo new >> data/raw.csv; exit 1")
    assert "data/raw.csv: another program has it open" in done.stderr and "new" in project.read(
        "data/raw.csv"
    )


async def test_an_edited_one_that_was_too_large_is_named_and_its_copy_stays(root, monkeypatch, caplog):
    monkeypatch.setattr(saving, "MAX_IGNORED_BYTES", 0)
    with pytest.raises(GuardError, match=r"old: .* ignored \.env"):
        await rolled_back(root, "mv .env old; touch .env")
    assert (root / "old").read_text() == "A=1\n" and ".env: it is too large to save" in caplog.text


async def test_a_folder_that_a_tool_manages_counts_only_as_a_whole(project, root):
    project.write({"node_modules/p/index.js": "", "node_modules/q/index.js": "", "data/db-wal": "pages"})
    await rolled_back(root, "rm -r node_modules/p data/db-wal; touch junk")
    assert not (root / "data/db-wal").exists()
    with pytest.raises(GuardError, match=r"modules: .* ignored node_modules"):
        await rolled_back(root, "mv node_modules modules")
    assert (root / "modules/q/index.js").exists()


async def test_it_comes_back_after_a_killed_guard(project, root):
    start = picture(root)
    with start_guard(project, "rm .env; kill -9 $PPID") as killed:
        wait_until(lambda: killed.poll() is not None)
    await undone(root)
    assert picture(root) == start
