import json
import os
import sys
from pathlib import Path

import pytest

from support.marks import Marks
from support.projects import Folder, tsconfig
from support.toolchains import MYPY_AND_RUFF, TYPESCRIPT, node_modules, sh, venv

pytestmark = pytest.mark.slow


def since(folder, ref="main", **options):
    """The exit status, the place of each error, and what was said beside them."""
    done = folder.cli("check", "--since", ref, "--format", "json", **options)
    assert done.stdout, done.stderr
    return (
        done.returncode,
        [f"{e['file']}:{e['line']}" for e in json.loads(done.stdout)["errors"]],
        done.stderr,
    )


def branch(folder):
    folder.git("checkout", "--quiet", "-b", "feature")
    return folder


def every_file(root):
    paths = (path for path in root.rglob("*") if path.is_file())
    # Git touches a shared index whenever it reads one.
    return {p: (p.read_bytes(), "sharedindex" in p.name or p.stat().st_mtime_ns) for p in paths}


def test_it_compares_with_the_merge_base_and_touches_nothing(projects):
    marks = Marks(projects, {"a.txt": "BAD old\n", "b.txt": "BAD fixed on main\n"})
    folder = marks.folder
    folder.git("branch", "feature")
    folder.write({"b.txt": "", "a.txt": "BAD old\nBAD new\n"}).commit()
    folder.git("checkout", "--quiet", "feature")
    folder.git("config", "core.splitIndex", "true")
    folder.write({"a.txt": "moved down\nBAD old\nBAD new\n"}).git("add", "a.txt")
    folder.write({"untracked.txt": "BAD\n"})
    os.utime(folder.root / "b.txt", (1, 1))  # tempts git to refresh the index
    before = every_file(folder.root)
    assert since(folder) == (1, ["a.txt:3", "untracked.txt:1"], "")
    assert every_file(folder.root) == before
    assert not any(Path(where).is_relative_to(folder.root) for _, where in marks.runs())


def test_the_base_is_checked_once_until_something_it_depends_on_changes(projects):
    marks = Marks(projects, {"a.txt": "BAD\n", ".gitignore": "made/\n", "made/x.txt": "BAD made\n"})
    folder = branch(marks.folder)

    def base_runs():
        assert since(folder)[:2] == (0, [])
        return marks.runs_on_earlier_trees()

    assert base_runs() == 1
    folder.write({"b.txt": "fine\n"}).commit()
    assert base_runs() == 1
    folder.write({"made/x.txt": "BAD made anew\n"})
    assert base_runs() == 2
    folder.write({"lidar-harness.toml": marks.config + 'env = { A = "1" }\n'})
    assert base_runs() == 3
    for kept in projects.base.glob("state/caches/*/results/*"):
        kept.write_text('{"format": 1')
    assert base_runs() == 4


def test_a_base_that_fails_is_not_trusted_or_kept(projects):
    folder = branch(Marks(projects, {"a.txt": "CRASH\n"}).folder).write({"a.txt": "BAD\n"})
    status, places, said = since(folder)
    assert (status, places) == (2, ["a.txt:1"]) and "marks failed on the base" in said
    assert not list(projects.base.glob("state/caches/*/results/*"))
    assert since(folder.write({"a.txt": "fine\n"})) == (0, [], "")


def test_a_project_in_a_subfolder_beside_a_submodule(projects):
    library = projects.plain({"lib.txt": "BAD in the library\n"})
    marks = Marks(projects, {"web/a.txt": "BAD\n"})
    folder = marks.folder
    folder.git("mv", "lidar-harness.toml", "web")
    folder.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "web/library")
    folder.commit()
    web = Folder(branch(folder).root / "web").write({"b.txt": "BAD too\n"})
    done = web.cli("check", "--since", "main", "--format", "github", env={"LIDAR_HARNESS_HOME": "state"})
    assert done.stdout == "::error file=web/b.txt,line=1,col=1,title=marks marks::found BAD too\n"
    assert not Path(marks.runs()[-1][1]).is_relative_to(folder.root)


def test_what_a_merge_under_way_brings_is_not_new(projects):
    folder = Marks(projects, {"a.txt": ""}).folder
    folder.git("branch", "feature")
    folder.write({"theirs.txt": "BAD\n"}).commit()
    folder.git("checkout", "--quiet", "feature")
    folder.write({"ours.txt": "fine\n"}).commit()
    folder.git("merge", "--no-commit", "main")
    assert since(folder) == (0, [], "")


def test_a_ref_that_cannot_be_used_is_explained(projects):
    origin = Marks(projects, {"a.txt": ""}).folder
    branch(origin).commit()
    clone = Folder(projects.base / "clone")
    clone.git("clone", "--quiet", "--depth", "1", "--no-single-branch", origin.root.as_uri(), ".")
    for folder, ref, advice in [
        (clone, "main", "did you mean 'origin/main'"),
        (clone, "origin/main", "fetch-depth: 0"),
        (origin, "--all", "knows no commit '--all'"),
        (projects.plain({}, git=False), "main", "needs a git repository"),
    ]:
        done = folder.cli("check", f"--since={ref}")
        assert (done.returncode, done.stdout) == (2, "") and advice in done.stderr


@pytest.fixture
def workspace(projects):
    def make(entry, files=None):
        installed = node_modules(TYPESCRIPT["ts7"])
        sources = {
            ".gitignore": "node_modules/\ndist/\ngenerated/\n",
            "package.json": json.dumps({"workspaces": ["packages/*"], "dependencies": {"pad": "1"}}),
            "node_modules/typescript": installed / "typescript",
            "node_modules/.bin/tsc": Path("../typescript/bin/tsc"),
            "node_modules/@shop/lib": Path("../../packages/lib"),
            "packages/lib/package.json": json.dumps({"name": "@shop/lib", "types": entry}),
            f"packages/lib/{entry}": "export declare const price: number;\n",
            "packages/lib/notes.ts": "",
            "packages/app/package.json": json.dumps({"scripts": {"typecheck": "tsc --noEmit"}}),
            "packages/app/tsconfig.json": tsconfig(),
            "packages/app/src/use.ts": 'import { price } from "@shop/lib";\nconst n: number = price;\n',
            "packages/app/src/old.ts": 'export const old: number = "";\n',
        }
        return branch(projects.plain(sources | (files or {})))

    return make


def test_workspace_links_and_generated_code_lead_into_the_copy(workspace):
    generated = {
        "packages/app/generated/api.ts": 'export { price as cost } from "@shop/lib";\n',
        "packages/app/src/api.ts": 'import { cost } from "../generated/api";\n'
        "export const n: number = cost;\n",
        "packages/app/src/typed.ts": 'import { id } from "../generated/id";\nconst old: string = id;\n',
        "packages/app/generated/id.ts": "export const id = 1;\n",
    }
    folder = workspace("index.ts", generated)
    folder.edit("packages/lib/index.ts", "number", "string")
    assert since(folder)[:2] == (1, ["packages/app/src/api.ts:2", "packages/app/src/use.ts:2"])


def test_output_built_from_the_branch_excuses_nothing(workspace):
    folder = workspace("dist/index.d.ts").write({"packages/lib/notes.ts": "// changed\n"})
    folder.edit("packages/lib/dist/index.d.ts", "number", "string")
    status, places, said = since(folder)
    assert (status, places) == (1, ["packages/app/src/use.ts:2"]) and "without packages/lib/dist" in said


def test_an_import_of_a_package_that_the_branch_removed_is_new(workspace):
    folder = workspace("index.ts", {"packages/app/src/pad.ts": 'export * from "pad";\n'})
    folder.write({"packages/lib": None, "node_modules/@shop": None}).edit("package.json", '"pad": "1"', "")
    status, places, said = since(folder)
    assert (status, places) == (1, ["packages/app/src/pad.ts:1", "packages/app/src/use.ts:1"])
    assert "package.json changed" in said


def test_an_editable_install_leads_into_the_copy(projects):
    folder = projects.plain(
        {
            "pyproject.toml": '[tool.mypy]\nfiles = ["app"]\n',
            "libs/prices/__init__.py": "price: int = 1\n",
            "libs/prices/py.typed": "",
            "app/use.py": "from prices import price\nn: int = price\nold: int = ''\n",
        }
    )
    sh(sys.executable, "-m", "venv", "--without-pip", ".venv", cwd=folder.root)
    [site] = folder.root.glob(".venv/lib/python*/site-packages")
    [tools] = venv(*MYPY_AND_RUFF).glob("lib/python*/site-packages")
    (site / "editable.pth").write_text(f"{folder.root}/libs\n{tools}\n")
    launcher = f"#!{folder.root}/.venv/bin/python\nfrom mypy.__main__ import console_entry\nconsole_entry()\n"
    folder.write({".venv/bin/mypy": launcher})
    (folder.root / ".venv/bin/mypy").chmod(0o755)
    branch(folder).write({"libs/prices/__init__.py": "price: str = ''\n"})
    # mypy only follows an installed module, and reports nothing in it.
    named = "lidar-harness: Not checked, as no checker fully reads it: libs/prices/__init__.py.\n"
    assert since(folder) == (1, ["app/use.py:2"], named)


def test_an_old_syntax_error_cannot_hide_a_new_error(projects):
    folder = branch(projects.python({"broken.py": "def (:\n", "a.py": ""}))
    assert since(folder.write({"notes.md": "no checker reads this"}))[:2] == (0, [])
    status, places, said = since(folder.write({"a.py": 'x: int = ""\n'}))
    assert (status, places) == (2, []) and "mypy stopped early, so new errors may be hidden" in said
    assert "ruff stopped early, so" not in said
