"""ESLint with core, import and typed rules."""

import json
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from support.differential import Subject
from support.node_projects import TYPED_ESLINT, eslint_rows, rows
from support.projects import COMPILER_OPTIONS
from support.subjects import read_files
from support.toolchains import node_modules, npm_package

_HERE = Path(__file__).parent
_CORE = "no-debugger no-var eqeqeq prefer-const no-unreachable no-empty no-unused-expressions"
_TYPED = """no-floating-promises no-misused-promises await-thenable no-unsafe-assignment no-unsafe-call
    no-unsafe-member-access no-unsafe-return no-unsafe-enum-comparison no-unnecessary-condition no-deprecated
    switch-exhaustiveness-check"""
_IMPORTS = "no-unresolved named default namespace export no-cycle"
_TYPED_CONFIG = """\
module.exports = [{ ignores: ["*.cjs", "over/"] }, {
  files: ["**/*.{ts,tsx,js}"],
  languageOptions: { parser: require("@typescript-eslint/parser"), parserOptions: %s },
  plugins: { ts: require("@typescript-eslint/eslint-plugin"), import: require("eslint-plugin-import") },
  settings: { "import/resolver": { node: { extensions: [".ts", ".tsx", ".js"] } } },
  rules: %s,
}];
"""
_IMPORTS_CONFIG = """\
module.exports = [{ ignores: ["*.cjs"] }, {
  languageOptions: { parserOptions: { sourceType: "module", ecmaVersion: 2022 } },
  plugins: { import: require("eslint-plugin-import") },
  rules: %s,
}];
"""
_OPTIONS = COMPILER_OPTIONS | {
    "lib": ["es5", "es2015.promise"],
    "allowJs": True,
    "jsx": "react-jsx",
    "jsxImportSource": "@/rt",
    "paths": {"@/*": ["./src/*"], "~/*": ["./over/*", "./base/*"]},
}


def _rules(core, typed="", imports=""):
    names = [*core.split(), *(f"ts/{n}" for n in typed.split()), *(f"import/{n}" for n in imports.split())]
    return json.dumps(dict.fromkeys(names, 2))


def _typed(parser_options, options=_OPTIONS):
    """With no rule that reads other files, or nearly every edit would take a new process."""
    config = _TYPED_CONFIG % (json.dumps(parser_options), _rules(_CORE, _TYPED, "no-unresolved"))
    return {
        "eslint.config.cjs": config,
        "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
    }


def _immer():
    package = npm_package("immer@10.1.1")
    return {str(path.relative_to(package)): path.read_text() for path in sorted(package.glob("src/**/*.ts"))}


@contextmanager
def _cold(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(["node", _HERE / "eslint_cold.cjs"], cwd=project.root, **pipes) as process:

        def run():
            process.stdin.write("\n")
            return eslint_rows(project, process.stdout.readline())

        yield run


def _subject(sources, settings):
    def make(projects, files):
        tools = {"package.json": '{"type": "module"}', "node_modules": node_modules(*TYPED_ESLINT)}
        return projects.plain(tools | settings | files)

    return Subject("eslint", sources, make, _cold, rows)


_typed_files = partial(read_files, _HERE / "eslint_typed.txt")
_script_files = partial(read_files, _HERE / "eslint_imports.txt")
_PLAIN = f"{_CORE} no-undef no-unused-vars"
SUBJECTS = {
    "eslint-plain": _subject(
        _script_files, {"eslint.config.cjs": f"module.exports = [{{ rules: {_rules(_PLAIN)} }}];"}
    ),
    "eslint-project": _subject(_typed_files, _typed({"project": True})),
    # With further extensions, typescript-eslint keeps a watch program or a language service.
    "eslint-watch": _subject(_typed_files, _typed({"project": True, "extraFileExtensions": [".vue"]})),
    "eslint-service": _subject(
        _typed_files, _typed({"projectService": True, "extraFileExtensions": [".vue"]})
    ),
    "eslint-imports": _subject(
        _script_files, {"eslint.config.cjs": _IMPORTS_CONFIG % _rules(_PLAIN, imports=_IMPORTS)}
    ),
    "eslint-immer": _subject(
        _immer, _typed({"projectService": True}, COMPILER_OPTIONS | {"lib": ["es2015"]})
    ),
}
