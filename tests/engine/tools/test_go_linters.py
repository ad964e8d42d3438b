"""golangci-lint and staticcheck, against the real programs."""

import os

import pytest

from support.checking import places, plan_of, unconfined, warm
from support.linters import codes, silenced_by
from support.planning import add_programs, manifest
from support.toolchains import require

pytestmark = [pytest.mark.anyio, pytest.mark.go]
GOLANGCI = 'version: "2"\n'
CONFIGS = {"golangci-lint": {".golangci.yml": GOLANGCI}, "staticcheck": {"staticcheck.conf": ""}}
IDLE = "package {}\n\nfunc idle() {{}}\n"
either = pytest.mark.parametrize("name", CONFIGS)


@pytest.fixture
def make(projects):
    def make(name, files):
        require("go"), require(name)
        return projects.plain({"go.mod": "module example.invalid/m\n\ngo 1.21\n"} | CONFIGS[name] | files)

    return make


@either
def test_one_that_is_configured_and_not_installed_is_not_run(make, name):
    plan = plan_of(make(name, {}), environ={"PATH": os.path.dirname(require("go")), "HOME": "/nowhere"})
    assert ([spec.name for spec in plan.specs], [each.name for each in plan.not_run]) == (["go"], [name])


@either
async def test_a_package_that_does_not_compile_hides_only_itself_and_its_importers(make, name):
    importer = IDLE.format("b").replace("func", 'import _ "example.invalid/m/a"\n\nfunc')
    files = {"a/a.go": IDLE.format("a"), "b/b.go": importer, "c/c_test.go": IDLE.format("c")}
    project = make(name, files | {"c/other.go": "//go:build other\n\npackage c\n"})
    async with warm(project, name) as checker:
        run = await checker.check()
        assert (places(run), run.checked) == (["a/a.go:3", "b/b.go:5", "c/c_test.go:3"], files.keys())
        project.write({"a/a.go": 'package a\n\nvar N int = ""\n'})
        run = await checker.check()
        assert (places(run), run.unreached) == (["c/c_test.go:3"], {"a/a.go", "b/b.go"})
        project.write({"a/a.go": "package a\n"} | dict.fromkeys(CONFIGS[name], "a: [\n"))
        assert (await checker.check()).outcome == "failed"


@either
async def test_an_edit_to_a_package_reaches_its_callers(make, name):
    caller = 'package b\n\nimport "example.invalid/m/a"\n\nfunc G() { a.F() }\n'
    project = make(name, {"a/a.go": "package a\n\nfunc F() {}\n", "b/b.go": caller})
    async with warm(project, name) as checker:
        assert places(await checker.check()) == []
        project.edit("a/a.go", "func", "// Deprecated: gone.\nfunc")
        assert places(await checker.check()) == ["b/b.go:5"]


@either
async def test_a_run_whose_files_changed_leaves_nothing_in_the_cache(make, name):

    project = make(name, {"a.go": "package a\n", "b/b.go": "package b\n"} | unconfined(name))
    wrapper = (
        f'#!/bin/sh\n{require(name)} "$@"\nstatus=$?\n[ -e edit ] && rm edit && touch a.go\nexit $status\n'
    )
    add_programs(project, {f".venv/bin/{name}": wrapper})
    async with warm(project, name) as checker:

        def entries():
            return set(checker.runner.cache.glob("results/*/*/*"))

        await checker.check()
        sound = entries()
        project.write({"a.go": IDLE.format("a"), "edit": ""})
        assert places(await checker.run_once()) == ["a.go:3"]
        assert entries() and entries() <= sound


async def test_golangci_lint_tells_every_issue_and_writes_nothing(make):
    settings = GOLANGCI + "issues: {fix: true, new-from-rev: HEAD}\nformatters: {enable: [gofmt]}\n"
    settings += "output: {path-prefix: x, formats: {sarif: {path: out.sarif}, text: {path: stdout}}}\n"
    source = "package a\n\nfunc F() error  { return nil }\n\nfunc G() {\n" + "\tF()\n" * 60 + "}\n"
    project = make("golangci-lint", {".golangci.yml": settings, "a.go": source})
    async with warm(project, "golangci-lint") as checker:
        found = [(each.file, each.code, each.severity) for each in (await checker.check()).diagnostics]
    assert found == [("a.go", "gofmt", "warning"), *[("a.go", "errcheck", "error")] * 60]
    assert project.git("status", "--short", "--ignored") == ""


async def test_golangci_lint_follows_its_build_tags_and_the_files_that_its_settings_name(make):
    settings = GOLANGCI + "run: {build-tags: [other]}\n"
    settings += "linters: {enable: [goheader], settings: {goheader: {template-path: header.txt}}}\n"
    source = "// Ours\n\n//go:build other\n\npackage a\n"
    project = make("golangci-lint", {".golangci.yml": settings, "header.txt": "Ours", "a.go": source})
    async with warm(project, "golangci-lint") as checker:
        run = await checker.check()
        assert (codes(run), run.checked) == ([], {"a.go"})
        project.write({"header.txt": "Theirs"})
        assert codes(await checker.check()) == ["a.go:1 goheader"]
        project.write({"a.go": source + 'var N int = ""\n'})
        assert codes(await checker.check()) == ["a.go:6 compile"]


def test_golangci_lint_of_another_version_than_its_config_is_not_run(make):
    [check] = plan_of(make("golangci-lint", {".golangci.yml": "linters: {enable: [errcheck]}"})).not_run
    assert "is for version 1, and 2 is installed" in check.advice


def test_a_script_gives_golangci_lint_its_arguments(make):
    script = manifest({"lint": "golangci-lint run --fix --timeout 5m -E misspell ./cmd/..."})
    folder = make("golangci-lint", {"package.json": script, "cmd/doc.go": "package cmd\n"})
    labels = {spec.name: spec.label for spec in plan_of(folder).specs}
    assert labels["golangci-lint"] == "golangci-lint run -E misspell ./cmd/..."


@pytest.mark.parametrize(
    ("name", "comment", "loose", "hows"),
    [
        (
            "golangci-lint",
            "//nolint:unused",
            GOLANGCI + "linters: {disable: [unused]}",
            ["//nolint", "unused added to disable"],
        ),
        (
            "staticcheck",
            "//lint:ignore U1000 why",
            'checks = ["inherit", "-U1*"]',
            ["//lint:ignore", "U1* added to disabled"],
        ),
    ],
)
async def test_what_silences_it(make, name, comment, loose, hows):
    project, [config] = make(name, {"a.go": IDLE.format("a")}), CONFIGS[name]
    async with warm(project, name) as checker:
        commented = await silenced_by(
            project, checker, "a.go", IDLE.format("a").replace("func", f"{comment}\nfunc")
        )
        assert commented + await silenced_by(project, checker, config, loose) == hows
