"""Each real tool says which files it checked: all of them, and no other."""

import json

import pytest

from lidar_engine import process
from support.checking import warm
from support.java import QUICK_GRADLE, java, pom
from support.node_projects import ESLINT, VUE, workspace
from support.projects import tsconfig
from support.python_projects import with_tool
from support.toolchains import node_modules, require

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
SCRIPT = "export const a = 1;\n"


async def checked(checker):
    run = await checker.check()
    assert run.outcome != "failed", run.message
    return run.checked


@pytest.mark.parametrize("version", ["ts5", "ts7"])
async def test_tsc(projects, version):
    files = dict.fromkeys(["src/b.js", "tools/used.ts", "tools/idle.ts", "src/C.vue", "src/D.astro"], SCRIPT)
    files |= {"src/a.ts": 'import "../tools/used";\n', "tsconfig.json": tsconfig(allowJs=True)}
    project = projects.typescript(files, version)
    async with warm(project, "tsc") as checker:
        first = await checked(checker)
        assert first == {"src/a.ts", "src/b.js", "tools/used.ts"}
        project.write({"tools/used.ts": "export const = ;\n"})
        assert await checked(checker) is first and checker.last.outcome == "partial"
        project.write({"src/a.ts": SCRIPT, "src/new.ts": SCRIPT})
        assert await checked(checker) == {"src/a.ts", "src/b.js", "src/new.ts"}


@pytest.mark.parametrize("version", ["ts5", "ts7"])
async def test_tsc_leaves_a_referenced_project_to_its_own_checker(projects, version):
    files = {"packages/lib/src/index.ts": SCRIPT, "packages/app/src/index.ts": 'export * from "@app/lib";\n'}
    project = projects.plain(workspace(version, {"lib": [], "app": ["lib"]}, references=True) | files)
    async with warm(project, "tsc:packages/app") as checker:
        assert await checked(checker) == {"packages/app/src/index.ts"}


async def test_vue_tsc(projects):
    files = {"src/A.vue": f'<script lang="ts">\n{SCRIPT}</script>\n', "src/B.svelte": "", "src/c.ts": SCRIPT}
    project = projects.typescript(files, packages=VUE[1:], scripts={"typecheck": "vue-tsc --noEmit"})
    async with warm(project, "vue-tsc") as checker:
        assert await checked(checker) == {"src/A.vue", "src/c.ts"}


NATIVE = ("@biomejs/biome@2.6.11", "oxlint@1.99.0")
LINTERS = [
    ("eslint", [ESLINT[8]], ".eslintrc.json", '{"ignorePatterns": ["gen"], "env": {"es6": true}}'),
    ("eslint", [ESLINT[9]], "eslint.config.mjs", 'export default [{ ignores: ["gen", "*.mjs"] }, {}];'),
    ("biome", NATIVE, "biome.json", '{"linter": {"includes": ["**", "!gen"]}}'),
    ("biome", ["@biomejs/biome@1.9.4"], "biome.json", '{"files": {"ignore": ["gen"]}}'),
    ("oxlint", NATIVE, ".oxlintrc.json", '{"ignorePatterns": ["gen"]}'),
]


@pytest.mark.parametrize(("name", "packages", "file", "config"), LINTERS)
async def test_node_linters(projects, name, packages, file, config):
    linted = {"src/我 [id].js", *(f"src/a{number}.js" for number in range(250))}
    files = dict.fromkeys([*linted, "gen/b.js"], "debugger;\n") | {"package.json": "{}", file: config}
    project = projects.plain(files | {"node_modules": node_modules(*packages)})
    async with warm(project, name) as checker:
        assert await checked(checker) == linted
        project.write({"src/new.js": "", "gen/new.js": "", "src/a0.js": None})
        assert await checked(checker) == linted - {"src/a0.js"} | {"src/new.js"}


async def test_eslint_claims_no_file_that_is_named_but_ignored_or_matched_by_no_config(projects):
    files = dict.fromkeys(["a.js", "b.ts", "c.js"], SCRIPT) | {"node_modules": node_modules(ESLINT[9])}
    files["package.json"] = json.dumps({"scripts": {"lint": "eslint a.js b.ts c.js"}})
    project = projects.plain(files | {"eslint.config.mjs": 'export default [{ ignores: ["c.js"] }, {}];'})
    async with warm(project, "eslint") as checker:
        assert await checked(checker) == {"a.js"}


PYTHON = {
    "mypy": "[tool.mypy]\nexclude = ['gen/', 'old/']\nfollow_imports = 'silent'\n",
    "ruff": "[tool.ruff]\nexclude = ['gen']\nlint.exclude = ['old/*']\n",
    "pyright": "[tool.pyright]\nexclude = ['gen']\nignore = ['old']\n",
    "basedpyright": "[tool.basedpyright]\nexclude = ['gen']\nignore = ['old']\n",
    "ty": "[tool.ty.src]\nexclude = ['gen', 'old']\n",
    "pyrefly": "[tool.pyrefly]\nproject-excludes = ['gen', 'old']\n",
}


@pytest.mark.parametrize("name", PYTHON)
async def test_python_tools(projects, name, monkeypatch):
    own = {"app.py", *(f"m{number}.py" for number in range(15))}
    files = dict.fromkeys([*own, "gen/made.py", "old/past.py"], "") | {"app.py": "import gen.made\n"}
    project = projects.plain(files | {"pyproject.toml": PYTHON[name]})
    async with warm(project, name, environ=with_tool(name)) as checker:
        first = await checked(checker)
        assert first == own
        started, run = [], process.run
        monkeypatch.setattr(process, "run", lambda argv, **how: started.append(argv) or run(argv, **how))
        project.write({"m0.py": "x = 1\n"})
        assert await checked(checker) is first and len(started) <= 1
        project.write({"new.py": "", "gen/new.py": ""})
        assert await checked(checker) == own | {"new.py"}
        project.write({"pyproject.toml": PYTHON[name].replace("old", "older")})
        assert await checked(checker) == own | {"new.py", "old/past.py"}


@pytest.mark.parametrize(
    "settings",
    [
        {
            "mypy.ini": "[mypy]\nfiles = app.py\n[mypy-far]\nfollow_imports = skip\n"
            "[mypy-old.*]\nignore_errors = True\n[mypy-old.kept]\nignore_errors = False\n"
        },
        {
            "pyproject.toml": "[tool.mypy]\nfiles = 'app.py'\n"
            "overrides = [{module = 'far', follow_imports = 'skip'},"
            "{module = 'old.kept', ignore_errors = false}, {module = ['old.*'], ignore_errors = true}]\n"
        },
    ],
)
async def test_mypy_counts_what_it_follows_unless_it_skips_or_ignores_it(projects, settings):
    files = dict.fromkeys(["near.py", "far.py", "idle.py", "old/__init__.py", "old/a.py", "old/kept.py"], "")
    project = projects.plain(files | settings | {"app.py": "import near, far, old.a, old.kept\n"})
    async with warm(project, "mypy", environ=with_tool("mypy")) as checker:
        assert await checked(checker) == {"app.py", "near.py", "old/kept.py"}


@pytest.mark.parametrize("files", ["'app.py'", "'app.py,src'", "'app.py'\nno_silence_site_packages = true"])
async def test_mypy_counts_a_module_on_the_import_path_only_if_it_reports_on_it(projects, files):
    sources = {"app.py": "import lib\n", "src/lib/__init__.py": 'n: int = "x"\n', "src/lib/py.typed": ""}
    project = projects.plain(sources | {"pyproject.toml": f"[tool.mypy]\nfiles = {files}\n"})
    environ = with_tool("mypy") | {"PYTHONPATH": f"{project.root}/src"}
    async with warm(project, "mypy", environ=environ) as checker:
        is_checked = "src/lib/__init__.py" in await checked(checker)
        assert is_checked == bool(checker.last.diagnostics) == (files != "'app.py'")


@pytest.mark.go
async def test_go(projects):
    require("go")
    files = dict.fromkeys(["a.go", "a_test.go", "a_plan9.go", "testdata/b.go", "_old/c.go"], "package a\n")
    files |= {"x_test.go": "package a_test\n", "tagged.go": "//go:build integration\n\npackage a\n"}
    project = projects.plain(files | {"go.mod": "module example.test/a\n\ngo 1.22\n"})
    async with warm(project, "go") as checker:
        assert await checked(checker) == {"a.go", "a_test.go", "x_test.go"}
        project.write({"tagged.go": 'package a\n\nvar N int = "x"\n'})
        assert await checked(checker) == {"a.go", "a_test.go", "x_test.go", "tagged.go"}


@pytest.mark.rust
async def test_cargo(projects):
    require("cargo")
    manifest = '[package]\nname = "a"\nversion = "0.1.0"\n[features]\ndefault = ["more"]\nmore = []\n'
    files = dict.fromkeys(["src/more.rs", "src/tests.rs", "src/idle.rs", "tests/t.rs"], "")
    files |= {
        "src/lib.rs": '#[cfg(feature = "more")]\nmod more;\n#[cfg(test)]\nmod tests;\nmod inner;\nmod win;\n',
        "src/inner.rs": '//! More.\n#![cfg(all(feature = "more", not(test)))]\n',
        "examples/e.rs": "fn main() {}\n",
        "src/win.rs": "#![cfg(windows)]\n",
        "build.rs": "fn main() {}\n",
    }
    project = projects.plain(files | {"Cargo.toml": manifest})
    async with warm(project, "cargo") as checker:
        always = {"build.rs", "src/lib.rs", "src/tests.rs", "tests/t.rs", "examples/e.rs"}
        assert await checked(checker) == always | {"src/more.rs", "src/inner.rs"}
        project.write({"src/more.rs": 'const N: i32 = "x";\n'})
        assert {"src/lib.rs", "src/more.rs"} <= await checked(checker)
        project.edit("Cargo.toml", '["more"]', "[]")
        assert await checked(checker) == always


EXCLUDING = "<configuration><excludes><exclude>**/Left.java</exclude></excludes></configuration></plugin>"
WHOLE = "<configuration><useIncrementalCompilation>false</useIncrementalCompilation></configuration></plugin>"


@pytest.mark.parametrize(
    ("name", "program", "build"),
    [
        (
            "maven",
            "mvn",
            {
                "pom.xml": pom("a", compiler="3.13.0").replace("</plugin>", EXCLUDING),
                "src/main/java/Left.java": "",
            },
        ),
        ("maven", "mvn", {"pom.xml": pom("a", compiler="3.13.0").replace("</plugin>", WHOLE)}),
        ("gradle", "gradle", {"build.gradle": "apply plugin: 'java'\n"} | QUICK_GRADLE),
    ],
)
@pytest.mark.jvm
async def test_jvm_builds(projects, name, program, build):
    require(program)
    own = {"src/main/java/A.java": java("A"), "src/test/java/T.java": java("T")}
    strays = dict.fromkeys(["tools/B.java", "src/it/java/C.java", "src/main/kotlin/D.kt"], "")
    project = projects.plain(own | strays | build)
    async with warm(project, name) as checker:
        assert await checked(checker) == set(own)
        project.write({"src/test/java/U.java": java("U", 'int n = "x";')})
        assert await checked(checker) == {*own, "src/test/java/U.java"}
