"""A package is checked against the packages below it as they are now, and never against an old `dist/`."""

import json
from pathlib import Path

import pytest

from support.asking import started
from support.checking import plan_of
from support.ci import running
from support.node_projects import own_modules, run_tool
from support.projects import COMPILER_OPTIONS
from support.toolchains import TYPESCRIPT

pytestmark = pytest.mark.slow

SMALL = COMPILER_OPTIONS | {"lib": ["es5"], "skipLibCheck": True}
EMITTING = SMALL | {"noEmit": False, "declaration": True, "outDir": "dist", "rootDir": "src"}
NEEDS_BUILD = {"dependsOn": ["^build"]}
TURBO = {"turbo.json": json.dumps({"tasks": {"typecheck": NEEDS_BUILD, "lint": NEEDS_BUILD}})}
TOP = {"name": "shop", "packageManager": "npm@10.8.2", "workspaces": ["packages/*"]}
BILL = "packages/bill/src/index.ts"


def shop(projects, packages=(TYPESCRIPT["ts5"],), build="tsc", files=TURBO):
    """bill uses tax, which passes on a value of rate's. Each sees only what it lists, as under pnpm."""
    sources = {
        "rate": "export const rate: number = 2;\n",
        "tax": 'import { rate } from "rate";\nexport const tax = rate;\nexport { rate } from "rate";\n',
        "bill": 'import { rate, tax } from "tax";\nexport const due: number = tax;\nrate.toFixed();\n',
    }
    made = {"package.json": json.dumps(TOP), ".gitignore": "dist\nnode_modules\n.turbo\n"}
    for (name, source), below in zip(sources.items(), ["", "rate", "tax"], strict=True):
        manifest = {
            "name": name,
            "type": "module",
            "exports": {".": {"types": "./dist/index.d.ts"}},
            "scripts": {"build": build if name == "rate" else "tsc"},
            "dependencies": {below: "*"} if below else {},
        }
        made[f"packages/{name}/package.json"] = json.dumps(manifest)
        made[f"packages/{name}/tsconfig.json"] = json.dumps({"compilerOptions": EMITTING, "include": ["src"]})
        made[f"packages/{name}/src/index.ts"] = source
        made |= {f"packages/{name}/node_modules/{below}": Path(f"../../{below}")} if below else {}
    return projects.plain(own_modules(*packages) | made | files)


def built(project):
    for package in ("rate", "tax"):
        assert run_tool(project, "tsc", "-b", f"packages/{package}").returncode == 0
    return project


def errors(agent):
    entries = agent.pgo(waitSeconds=200)["newErrors"]
    return [f"{entry.split(':')[0]} {entry.split()[1]}" for entry in entries if " warning: " not in entry]


def by_turbo():
    tasks = {"build": NEEDS_BUILD | {"outputs": ["dist/**"]}, "typecheck": NEEDS_BUILD}
    top = TOP | {"scripts": {"typecheck": "turbo run typecheck"}}
    return {"turbo.json": json.dumps({"tasks": tasks}), "package.json": json.dumps(top)}


@pytest.mark.parametrize(
    ("packages", "files"),
    [
        ([TYPESCRIPT["ts5"]], {}),
        ([TYPESCRIPT["ts7"]], TURBO),
        ([TYPESCRIPT["ts5"]], running("npm run build -w rate -w tax", "npx tsc -p packages/bill --noEmit")),
        ([TYPESCRIPT["ts5"], "turbo@2.5.8"], by_turbo()),
    ],
    ids=["detected", "detected on TypeScript 7", "workflow", "turbo"],
)
def test_an_edit_reaches_through_two_builds_whatever_is_on_disk(projects, packages, files):
    project = built(shop(projects, packages, files=files))
    if "package.json" in files:
        project.edit("packages/bill/package.json", '"build"', '"typecheck": "tsc --noEmit", "other"')
    agent, before = started(project), project.read("packages/rate/dist/index.d.ts")
    project.write({"packages/rate/src/index.ts": "export const rate: boolean = true;\n"})
    assert errors(agent) == [f"{BILL} TS2322", f"{BILL} TS2339"]
    assert project.read("packages/rate/dist/index.d.ts") == before


def test_a_new_export_that_the_old_output_lacks_holds_nothing_back(projects):
    project = built(shop(projects, files={}))
    agent = started(project)
    project.edit("packages/tax/src/index.ts", "export const", "export const levy = 1;\nexport const")
    project.edit(BILL, "rate, tax", "levy, rate, tax")
    assert errors(agent) == [] and agent.pgo()["converged"]


def test_the_old_output_of_a_deleted_source_is_not_seen(projects):
    project = built(shop(projects))
    agent = started(project)
    (project.root / "packages/tax/src/index.ts").rename(project.root / "packages/tax/src/main.ts")
    assert errors(agent) == [f"{BILL} TS2307"]


def test_a_package_whose_output_nobody_has_built_is_taken_to_be_read_by_its_sources(projects):
    assert not any(spec.is_ci or spec.origin.is_guess for spec in plan_of(shop(projects, files={})).specs)
