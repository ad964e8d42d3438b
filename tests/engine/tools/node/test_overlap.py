"""A package's tsconfig gets no checker where the project's own tsc command takes all of its sources."""

import json
import os

import pytest

from support.checking import plan_of
from support.node_projects import own_modules, run_tool
from support.planning import manifest
from support.toolchains import TYPESCRIPT

OPTIONS = {"noEmit": True, "lib": ["es5"], "types": []}
ALL_SOURCES = {"include": ["packages/*/src/**/*.ts"]}
EXTENDS = {"extends": "../../tsconfig.json"}


def workspace(projects, root, package, more=()):
    files = {
        "package.json": manifest({"typecheck": "tsc"}),
        "tsconfig.json": json.dumps({"compilerOptions": OPTIONS} | root),
        "packages/a/tsconfig.json": json.dumps(EXTENDS | package),
    }
    sources = dict.fromkeys(["packages/a/src/a.ts", "packages/b/src/b.ts", *more], "export {};\n")
    return projects.plain(own_modules(TYPESCRIPT["ts7"]) | files | sources)


def names(project):
    return [spec.name for spec in plan_of(project).specs]


def listed_by_tsc(project, folder):
    paths = run_tool(project, "tsc", "-p", folder, "--listFilesOnly").stdout.split("\n")
    return {os.path.relpath(path, project.root) for path in paths if "/packages/" in path}


@pytest.mark.parametrize(
    ("root", "package", "more", "keeps_its_checker"),
    [
        (ALL_SOURCES, {"include": ["src"]}, [], False),
        (ALL_SOURCES, {}, [], False),
        (ALL_SOURCES, {"include": ["."]}, ["packages/a/src/[id]/c.ts", "packages/a/.cache/c.ts"], False),
        (ALL_SOURCES, {"include": ["."], "exclude": ["*.config.ts"]}, ["packages/a/x.config.ts"], False),
        (ALL_SOURCES, {"include": ["."]}, ["packages/a/x.config.ts"], True),
        (ALL_SOURCES, {"include": ["src"]}, ["packages/a/src/view.tsx"], True),
        (
            ALL_SOURCES,
            {"include": ["src"], "compilerOptions": {"checkJs": True}},
            ["packages/a/src/c.js"],
            True,
        ),
        (ALL_SOURCES, {"include": ["src", ".book/*"]}, ["packages/a/.book/c.ts"], True),
        ({"include": ["packages"]}, {"files": [".book/c.ts"]}, ["packages/a/.book/c.ts"], True),
        ({"include": ["packages"]}, {"include": ["src", ".book/*"]}, ["packages/a/.book/c.ts"], True),
        ({"include": ["packages/*"]}, {"include": ["src"]}, [], True),
        ({"exclude": ["**/*.test.ts"]}, {"include": ["src"]}, ["packages/a/src/a.test.ts"], False),
        (
            {"exclude": ["**/*.test.ts"]},
            {"include": ["src"], "exclude": []},
            ["packages/a/src/a.test.ts"],
            True,
        ),
        ({"exclude": ["packages/a"]}, {"include": ["src"], "exclude": []}, [], True),
    ],
)
def test_a_package_keeps_its_checker_if_tsc_lists_a_file_for_it_alone(
    projects, root, package, more, keeps_its_checker
):
    project = workspace(projects, root, package, more)
    assert bool(listed_by_tsc(project, "packages/a") - listed_by_tsc(project, ".")) == keeps_its_checker
    assert names(project) == (["tsc", "tsc:packages/a"] if keeps_its_checker else ["tsc"])


def test_a_package_keeps_a_command_of_its_own(projects):
    project = workspace(projects, ALL_SOURCES, {"include": ["src"]})
    project.write({"packages/a/package.json": manifest({"typecheck": "tsc --strict"})})
    assert sorted(names(project)) == ["tsc", "tsc:packages/a"]


@pytest.mark.parametrize(("turned_off", "left"), [("tsc:packages/a", "tsc"), ("tsc:.", "tsc:packages/a")])
def test_the_config_may_turn_off_either(projects, turned_off, left):
    project = workspace(projects, ALL_SOURCES, {"include": ["src"]})
    project.write({"lidar-harness.toml": f'[checkers."{turned_off}"]\nenabled = false\n'})
    assert names(project) == [left]
