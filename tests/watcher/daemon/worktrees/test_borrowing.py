"""A fresh worktree is checked with the main tree's packages, and with its own sources."""

import json
from pathlib import Path

import pytest

from support.asking import listed, started, tally
from support.ci import running
from support.hook_calls import PATIENT, Hooks
from support.node_projects import ESLINT, WRONG
from support.projects import tsconfig
from support.toolchains import MYPY_AND_RUFF, TYPESCRIPT, node_modules, sh, venv

pytestmark = pytest.mark.slow
LONG = {"waitSeconds": 120}


def workspace(projects, version="ts5"):
    """The application imports the library through the link that npm makes."""
    manifest = {"type": "module", "workspaces": ["packages/*"]}
    return projects.plain(
        {
            "lidar-harness.toml": PATIENT,
            "package.json": json.dumps(manifest | {"devDependencies": {"typescript": "*"}}),
            "package-lock.json": "{}",
            "node_modules/typescript": node_modules(TYPESCRIPT[version]) / "typescript",
            "node_modules/.bin/tsc": Path("../typescript/bin/tsc"),
            "node_modules/lib": Path("../packages/lib"),
            "packages/lib/package.json": '{"name": "lib", "types": "index.ts"}',
            "packages/lib/index.ts": "export const size = 1;\n",
            "packages/app/package.json": '{"name": "app", "dependencies": {"lib": "*"}}',
            "packages/app/tsconfig.json": tsconfig(),
            "packages/app/src/a.ts": 'import { size } from "lib";\nexport const n: number = size;\n',
        }
    )


@pytest.mark.parametrize(
    ("version", "place"), [("ts5", None), ("ts5", ".claude/worktrees/task"), ("ts7", None)]
)
def test_a_workspace_link_leads_to_the_worktrees_own_sources(projects, version, place):
    main = workspace(projects, version)
    tree = projects.worktree(main, "task", place and main.root / place)
    asker = started(tree)
    tree.write({"packages/lib/index.ts": 'export const size = "large";\n'})
    assert listed(asker.pgo(**LONG)) == ["packages/app/src/a.ts:2"]
    main.write({"packages/lib/index.ts": "broken"})
    tree.git("checkout", ".")
    assert tally(asker.pgo(**LONG)) == (0, 0, True)
    assert tree.git("status", "--porcelain", "--ignored") == ""


def test_it_is_said_once_and_an_install_forgives_nothing(projects):
    main = projects.typescript({"src/a.ts": "export {};\n", "lidar-harness.toml": PATIENT})
    tree = projects.worktree(main, "task")
    hooks = Hooks(tree)
    said = [hooks.start(), hooks.prompt(), hooks.write("src/a.ts", WRONG), hooks.write("src/b.ts", WRONG)]
    assert "".join(said).count("checked with the main tree's") == 1 and "src/a.ts:1" in said[2]
    tree.write({"node_modules": (main.root / "node_modules").resolve()})
    assert "2 errors that you made" in hooks.refusal()


def test_other_lock_files_refuse_the_first_stop_with_the_install_command(projects):
    tree = projects.worktree(workspace(projects), "task")
    tree.write({"package-lock.json": '{"lockfileVersion": 3}'})
    hooks = Hooks(tree)
    hooks.start()
    assert hooks.refusal() == ""
    hooks.prompt()
    hooks.write("packages/app/src/a.ts", WRONG)
    assert "run `npm install`" in hooks.refusal()
    assert hooks.refusal(again=True) == ""


def test_the_loan_ends_when_the_lock_files_part(projects):
    main = workspace(projects)
    asker = started(projects.worktree(main, "task"))
    main.write({"package-lock.json": '{"lockfileVersion": 3}'})
    answer = asker.pgo(**LONG)
    assert not answer["converged"] and "npm install" in answer["message"]


def test_a_change_to_a_borrowed_package_is_seen(projects):
    main = workspace(projects)
    main.write({"node_modules/dep/index.d.ts": "export const n: 1;\n"})
    main.write({"packages/app/src/b.ts": 'export { n } from "dep";\n'}).commit()
    asker = started(projects.worktree(main, "task"))
    main.write({"node_modules/dep/index.d.ts": "export {};\n"})
    assert listed(asker.pgo(**LONG)) == ["packages/app/src/b.ts:1"]


def test_eslint_ci_checks_and_a_check_with_no_daemon(projects):
    files = {
        "package.json": '{"type": "module", "scripts": {"lint": "eslint ."}}',
        "eslint.config.js": 'export default [{ rules: { "no-debugger": 2 } }];',
        "node_modules": node_modules(ESLINT[10]),
        "a.js": "1;\n",
    }
    main = projects.plain(files | running("npm run lint", "npx eslint --version | grep -qvf a.js"))
    tree = projects.worktree(main, "task")
    assert tree.cli("check").returncode == 0 and "not installed" not in tree.cli("doctor").stdout
    asker = started(tree)
    tree.write({"a.js": "debugger;\n"})
    assert listed(asker.pgo(**LONG)) == ["a.js:1"]
    tree.write({"a.js": "v10;\nv10\n"})
    assert listed(asker.pgo(**LONG))[0].startswith(".github/")


def test_an_editable_install_leads_to_the_worktrees_own_sources(projects):
    main = projects.plain(
        {
            "pyproject.toml": '[project]\nname = "shop"\n[tool.mypy]\nfiles = "tests"\n[tool.ruff]\n',
            "src/shop/__init__.py": "RATE = 1\n",
            "src/shop/py.typed": "",
            "tests/use.py": "from shop import RATE\n\nrate: int = RATE\n",
        }
    )
    sh("cp", "-a", venv(*MYPY_AND_RUFF), main.root / ".venv", cwd=main.root)
    for script in (main.root / ".venv/bin").glob("*mypy"):
        script.write_text(script.read_text().replace(str(venv(*MYPY_AND_RUFF)), f"{main.root}/.venv"))
    [site] = main.root.glob(".venv/lib/*/site-packages")
    (site / "shop.pth").write_text(f"{main.root}/src\n")
    tree = projects.worktree(main, "task")
    asker = started(tree)
    tree.write({"src/shop/__init__.py": 'RATE = "high"\n'})
    assert listed(asker.pgo(**LONG)) == ["tests/use.py:3"]


def test_an_old_error_in_a_borrowed_package_stays_old(projects):
    main = workspace(projects)
    main.write({"node_modules/dep/index.ts": WRONG, "node_modules/plain/index.js": ""})
    main.write({"packages/app/src/b.ts": 'export * from "dep";\nexport * from "plain";\n'}).commit()
    started(main)
    tree = projects.worktree(main, "task")
    asker = started(tree)
    tree.write({"packages/lib/index.ts": "export const size = 2;\n"})
    assert tally(asker.pgo(**LONG)) == (0, 2, True)
