"""Node projects for tests, and what their own cold commands say."""

import json
import os
import re
import subprocess
from pathlib import Path

from support.projects import COMPILER_OPTIONS, Folder, tsconfig
from support.toolchains import TYPESCRIPT, node_modules

ESLINT = {8: "eslint@8.57.1", 9: "eslint@9.39.1", 10: "eslint@10.17.0"}
TYPED_ESLINT = (ESLINT[9], TYPESCRIPT["ts5"], "typescript-eslint@8.77.0", "eslint-plugin-import@2.32.0")
VUE = (TYPESCRIPT["ts5"], "vue-tsc@3.4.4", "vue@3.5.48")
WRONG = 'export const wrong: number = "x";\n'
BUILT = COMPILER_OPTIONS | {"noEmit": False, "composite": True, "outDir": "dist", "rootDir": "src"}

_TSC_ERROR = re.compile(r"^(?:(\S.*?)\((\d+),(\d+)\): )?error (TS\d+): (.*(?:\n .*)*)", re.MULTILINE)


def own_modules(*packages):
    """Files for a `node_modules` that a test may write in, with these packages linked into it."""
    return {f"node_modules/{entry.name}": entry for entry in node_modules(*packages).iterdir()}


def installed(name, typings):
    manifest = json.dumps({"name": name, "version": "1.0.0", "types": "index.d.ts"})
    return {f"node_modules/{name}/package.json": manifest, f"node_modules/{name}/index.d.ts": typings}


def tsc_project(projects, version, files):
    usual = {"package.json": '{"type": "module"}', "tsconfig.json": tsconfig(lib=["es5"])}
    return projects.plain(own_modules(TYPESCRIPT[version]) | usual | files)


def used_as_number(source):
    return {"src/use.ts": f"{source}\nexport const checked: number = value;\n"}


def workspace(version, uses, references=False):
    """Files of a workspace. `uses` maps each package to those it depends on; sources are left to the caller.

    Packages see each other's built output through project references, or else each other's sources.
    """
    files = own_modules(TYPESCRIPT[version]) | {"package.json": json.dumps({"workspaces": ["packages/*"]})}
    for name, used in uses.items():
        entry = (
            {"types": "./dist/index.d.ts", "default": "./dist/index.js"} if references else "./src/index.ts"
        )
        needs = {f"@app/{other}": "*" for other in used}
        manifest = {"name": f"@app/{name}", "type": "module", "exports": {".": entry}, "dependencies": needs}
        config = {"compilerOptions": BUILT if references else COMPILER_OPTIONS, "include": ["src"]}
        config["references"] = [{"path": f"../{other}"} for other in used if references]
        files[f"packages/{name}/package.json"] = json.dumps(manifest)
        files[f"packages/{name}/tsconfig.json"] = json.dumps(config)
        files[f"node_modules/@app/{name}"] = Path(f"../../packages/{name}")
    return files


def rows(run):
    return sorted((d.file, d.line, d.column, d.code, d.message) for d in run.diagnostics)


def codes(run):
    return [f"{found.file} {found.code}" for found in run.diagnostics]


def run_tool(folder: Folder, program, *arguments):
    argv = [folder.root / "node_modules/.bin" / program, *arguments]
    return subprocess.run(argv, cwd=folder.root, capture_output=True, encoding="utf-8", timeout=600)


def cold_tsc(folder, *arguments, program="tsc"):
    done = run_tool(folder, program, *(arguments or ["--noEmit"]), "--pretty", "false")
    found = tsc_rows(done.stdout)
    assert bool(found) == bool(done.returncode), done
    return found


def tsc_rows(printed):
    return sorted(
        {
            (file or "tsconfig.json", int(line or 1), int(column or 1), code, text)
            for file, line, column, code, text in _TSC_ERROR.findall(printed)
        }
    )


def cold_eslint(folder, *arguments):
    done = run_tool(folder, "eslint", *(arguments or ["."]), "--format", "json")
    assert done.stdout, done.stderr
    return eslint_rows(folder, done.stdout)


def eslint_rows(folder, report):
    return sorted(
        {
            (
                os.path.relpath(result["filePath"], folder.root),
                found.get("line") or 1,
                found.get("column") or 1,
                found.get("ruleId") or ("parse-error" if found.get("fatal") else "eslint"),
                found["message"],
            )
            for result in json.loads(report)
            for found in result["messages"]
        }
    )


def written(folder):
    """What has appeared in the project, or changed, since it was committed."""
    lines = folder.git("status", "--porcelain", "--ignored").splitlines()
    return [line for line in lines if "node_modules" not in line]
