"""Edits that break a file without touching it, most of which `tsc --incremental` takes for harmless."""

import json
from dataclasses import replace

import pytest

from lidar_engine.core.model import Run
from support.checking import places, warm
from support.node_projects import installed, tsc_project, used_as_number
from support.projects import COMPILER_OPTIONS, tsconfig

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
both_routes = pytest.mark.parametrize("version", ["ts5", "ts7"])

# A clean project, an edit that breaks src/use.ts without touching it, and the edit that mends it again.
FAR_REACHING = {
    "a global declaration file": (
        used_as_number("") | {"src/env.d.ts": "declare const value: number;\n"},
        {"src/env.d.ts": "declare const value: string;\n"},
    ),
    "a removed declare global": (
        used_as_number("") | {"src/env.ts": "export {};\ndeclare global {\n  const value: number;\n}\n"},
        {"src/env.ts": "export {};\n"},
    ),
    "a global that is no longer imported": (
        used_as_number("")
        | {"src/main.ts": 'import "env";\n'}
        | installed("env", "export {};\ndeclare global {\n  const value: number;\n}\n"),
        {"src/main.ts": "export {};\n"},
    ),
    "an ambient module": (
        used_as_number('import { value } from "virtual";')
        | {"src/env.d.ts": 'declare module "virtual" {\n  const value: number;\n}\n'},
        {"src/env.d.ts": None},
    ),
    "a private member": (
        used_as_number('import { Box } from "./box";\nconst value = new Box()["inner"];')
        | {"src/box.ts": "export class Box { private inner = 1; }\n"},
        {"src/box.ts": 'export class Box { private inner = "x"; }\n'},
    ),
    "an internal declaration": (
        used_as_number('import { value } from "./lib";')
        | {"src/lib.ts": "/** @internal */\nexport const value = 1;\n"}
        | {"tsconfig.json": tsconfig(lib=["es5"], stripInternal=True, declaration=True)},
        {"src/lib.ts": '/** @internal */\nexport const value = "x";\n'},
    ),
    "a type that cannot be named": (
        used_as_number('import { made } from "./lib";\nconst value = made.a;')
        | {"src/lib.ts": "export const made = new (class { protected p = 1; a = 1; })();\n"},
        {"src/lib.ts": 'export const made = new (class { protected p = 1; a = "x"; })();\n'},
    ),
    "a file that wins over a folder": (
        used_as_number('import { value } from "./lib";') | {"src/lib/index.ts": "export const value = 1;\n"},
        {"src/lib.ts": 'export const value = "x";\n'},
    ),
    "a deleted file behind an export of everything": (
        used_as_number('import { value } from "./index";')
        | {
            "src/index.ts": '// @ts-ignore\nexport * from "./lib";\n',
            "src/lib.ts": "export const value = 1;\n",
        },
        {"src/lib.ts": None},
    ),
    "an emptied file behind an export of everything": (
        used_as_number('import { value } from "./index";')
        | {
            "src/index.ts": '// @ts-ignore\nexport * from "./lib";\n',
            "src/lib.ts": "export const value = 1;\n",
        },
        {"src/lib.ts": ""},
    ),
    "a deleted file that had won over a folder": (
        used_as_number('import { value } from "./index";')
        | {"src/index.ts": 'export { value } from "./lib";\n', "src/lib.ts": "export const value = 1;\n"}
        | {"src/lib/index.ts": 'export const value = "x";\n'},
        {"src/lib.ts": None},
    ),
    "a type behind a renamed export of an export": (
        used_as_number('import * as all from "./index";\nconst value = all.space.renamed();')
        | {"src/index.ts": 'export * from "./mid";\n', "src/mid.ts": 'export * as space from "./low";\n'}
        | {"src/low.ts": 'export { default as renamed } from "./lib";\n'}
        | {"src/lib.ts": "type T = number;\nexport default (): T => null!;\n"},
        {"src/lib.ts": "type T = string;\nexport default (): T => null!;\n"},
    ),
    "one more export of a module that is used whole": (
        used_as_number('import * as all from "./lib";\ndeclare const value: (typeof all)[keyof typeof all];')
        | {"src/lib.ts": "export const a = 1;\n"},
        {"src/lib.ts": 'export const a = 1;\nexport const b = "x";\n'},
    ),
    "a type that a declare global uses": (
        used_as_number("")
        | {"src/env.ts": "export type T = number;\ndeclare global {\n  const value: T;\n}\n"},
        {"src/env.ts": "export type T = string;\ndeclare global {\n  const value: T;\n}\n"},
    ),
    "a type that a declare global imports": (
        used_as_number("")
        | {"src/env.ts": 'import { T } from "./t";\ndeclare global {\n  const value: T;\n}\n'}
        | {"src/t.ts": "export type T = number;\n"},
        {"src/t.ts": "export type T = string;\n"},
    ),
    "a type that an augmentation uses": (
        used_as_number('import { box } from "./lib";\nconst value = box.added;')
        | {"src/lib.ts": "export interface Box {}\nexport declare const box: Box;\n"}
        | {"src/add.ts": 'import { T } from "./t";\ndeclare module "./lib" {interface Box {added: T}}\n'}
        | {"src/t.ts": "export type T = number;\n"},
        {"src/t.ts": "export type T = string;\n"},
    ),
    "imported JSON": (
        used_as_number('import { value } from "../data.json";')
        | {"data.json": '{"value": 1}', "tsconfig.json": tsconfig(lib=["es5"], resolveJsonModule=True)},
        {"data.json": '{"value": "x"}'},
    ),
    "an installed package": (
        used_as_number('import { value } from "lib";') | installed("lib", "export const value: number;\n"),
        {"node_modules/lib/index.d.ts": "export const value: string;\n"},
    ),
    "an uninstalled package": (
        used_as_number('import { value } from "lib";') | installed("lib", "export const value: number;\n"),
        {"node_modules/lib/index.d.ts": None, "node_modules/lib/package.json": None},
    ),
    "generated code in an ignored build folder": (
        used_as_number('import { value } from "../dist/made";')
        | {".gitignore": "node_modules\ndist\n", "dist/made.d.ts": "export const value: number;\n"},
        {"dist/made.d.ts": None},
    ),
    "an extended config": (
        {
            "src/use.ts": "export function take(anything) {}\n",
            "tsconfig.json": '{"extends": "./configs/base", "include": ["src"]}',
            "configs/base.json": json.dumps({"compilerOptions": COMPILER_OPTIONS | {"strict": False}}),
        },
        {"configs/base.json": json.dumps({"compilerOptions": COMPILER_OPTIONS})},
    ),
}


def library(before, old, new, use, path="src/lib.ts", **options):
    """`use` sees the library as `lib`."""
    files = {path: before, "src/use.ts": f'import * as lib from "./lib";\n{use}\n'}
    return files | {"tsconfig.json": tsconfig(lib=["es2018"], **options)}, {path: before.replace(old, new)}


NUMBER = "export const n: number = "
OVERLOAD = "export {};\ndeclare global {\n  interface Both { f(): %s }\n}\n"
RUNTIME = (
    "export namespace JSX {\n  export interface Element { x: %s }\n"
    "  export interface IntrinsicElements { a: {} }\n}\n"
)
FAR_REACHING |= {
    "a private member that decides variance": library(
        "export class Box<T> { private v!: unknown; put(_: T): void {} }",
        "unknown",
        "T",
        "export const b: lib.Box<string> = new lib.Box<string | number>();",
    ),
    "a private member read by a constant": library(
        "export class A { private p() { return 1; } }",
        "1",
        '"s"',
        f'const k = "p";\n{NUMBER}new lib.A()[k]();',
    ),
    "a field that only its constructor types": library(
        "export class A { p; constructor() { this.p = 1; } }", "1", '"s"', f"{NUMBER}new lib.A().p;"
    ),
    "an assertion that loses its annotation": library(
        "type A = (x: unknown) => asserts x;\nconst a: A = () => {};\nexport const ok: A = a;",
        "ok: A",
        "ok",
        "declare const s: string | null;\nlib.ok(s);",
    ),
    "an enum that turns ambient": library(
        "export const enum E { A }", "const", "declare const", f"{NUMBER}lib.E.A;", isolatedModules=True
    ),
    "a helper behind an inferred type": library(
        "const one = () => 1;\nconst two = one();\nexport function f() { return two; }",
        "1",
        '"s"',
        f"{NUMBER}lib.f();",
    ),
    "a literal that starts to widen": library(
        'export function f(b: boolean) { return [b ? ("a" as const) : ("b" as const)][0]; }',
        '[b ? ("a" as const) : ("b" as const)][0]',
        'b ? "a" : "b"',
        'let v = lib.f(true);\nexport const w = () => v;\nexport const a: () => "a" | "b" = w;',
    ),
    "a local type of the same name": library(
        "interface O { v: number }\nexport function f() { const o: O = null!; return o; }",
        "const o",
        "interface O { v: string } const o",
        f"{NUMBER}lib.f().v;",
    ),
    "a function that no longer guards a type": library(
        'export const is = (v: unknown) => typeof v === "number";',
        '"number"',
        '"number" && v > 0',
        f'{NUMBER}[1, ""].filter(lib.is)[0];',
    ),
    "an assignment in a typed function": library(
        "let v: number | string;\nv = 1;\nexport const get = () => v;\nexport function set(): void {}",
        "{}",
        '{ v = ""; }',
        f"{NUMBER}lib.get();",
    ),
    "an assignment in a function that is called at once": library(
        'let v: number | string = "";\nconst idle = ((): void => { v = 1; })();\nexport const w = v;',
        "v = 1;",
        "",
        f"{NUMBER}lib.w;",
    ),
    "JSDoc that makes a parameter required": library(
        "export function f(a) {}",
        "export",
        "/** @param {*} a */\nexport",
        "lib.f();",
        "src/lib.js",
        allowJs=True,
    ),
    "a member that JavaScript declares in a method": library(
        "export class A { m() { this.p = 1; } }",
        "1",
        '""',
        f"{NUMBER}new lib.A().p!;",
        "src/lib.js",
        allowJs=True,
    ),
    "a library that is no longer referenced": library(
        '/// <reference lib="es2023.array" />\nexport {};', "///", "//", "[1].toSorted();"
    ),
    "a file that wins through paths": (
        used_as_number('import { value } from "~/a";')
        | {"base/a.ts": "export const value = 1;\n", "over/keep.ts": "export {};\n"}
        | {"tsconfig.json": tsconfig(lib=["es5"], paths={"~/*": ["./over/*", "./base/*"]})},
        {"over/a.ts": 'export const value = "x";\n'},
    ),
    "typings that appear inside an installed package": (
        used_as_number('import { value } from "lib/deep/a";')
        | installed("lib", "export {};")
        | {"node_modules/lib/deep/a/index.d.ts": "export const value: number;\n"},
        {"node_modules/lib/deep/a.d.ts": "export const value: string;\n"},
    ),
    "the last of a package's many files": (
        used_as_number('import { v11 as value } from "lib";')
        | installed("lib", "".join(f'export * from "./m{n}";\n' for n in range(12)))
        | {f"node_modules/lib/m{n}.d.ts": f"export const v{n}: number;\n" for n in range(12)},
        {"node_modules/lib/m11.d.ts": "export const v11: string;\n"},
    ),
    "the JSX runtime": (
        used_as_number('import { element } from "./view";\nconst value = element.x;')
        | {"src/view.tsx": "export const element = <a />;\n", "src/rt/jsx-runtime.ts": RUNTIME % "number"}
        | {"tsconfig.json": tsconfig(jsx="react-jsx", jsxImportSource="@/rt", paths={"@/*": ["./src/*"]})},
        {"src/rt/jsx-runtime.ts": RUNTIME % "string"},
    ),
    "the JSX namespace": (
        used_as_number('import { element } from "./view";\nconst value = element.x;')
        | {"src/view.tsx": '/** @jsx v.h */\nimport * as v from "./v";\nexport const element = <a />;\n'}
        | {"src/v.ts": RUNTIME % "number", "tsconfig.json": tsconfig(lib=["es5"], jsx="preserve")},
        {"src/v.ts": RUNTIME % "string"},
    ),
    "the order of globals": (
        used_as_number("declare const both: Both;\nconst value = both.f();")
        | {"lib/one.ts": OVERLOAD % "string", "lib/two.ts": OVERLOAD % "number"}
        | {"src/a.ts": 'import "../lib/one";\nimport "../lib/two";\n'},
        {"src/a.ts": 'import "../lib/two";\nimport "../lib/one";\n'},
    ),
}


@both_routes
@pytest.mark.parametrize("case", FAR_REACHING)
async def test_an_edit_elsewhere_breaks_and_mends_a_file(projects, version, case):
    files, edit = FAR_REACHING[case]
    project = tsc_project(projects, version, files)
    async with warm(project, "tsc") as checker:
        assert replace(await checker.check(), checked=None) == Run.complete([], reads=checker.last.reads)
        project.write(edit)
        assert [found.file for found in (await checker.check()).diagnostics] == ["src/use.ts"]
        project.write({path: files.get(path) for path in edit})
        assert replace(await checker.check(), checked=None) == Run.complete([], reads=checker.last.reads)


@both_routes
async def test_a_file_deleted_during_a_syntax_error_breaks_its_users_afterwards(projects, version):
    files, edit = FAR_REACHING["a deleted file behind an export of everything"]
    project = tsc_project(projects, version, files | {"src/other.ts": "export {};\n"})
    async with warm(project, "tsc") as checker:
        await checker.check()
        project.write(edit | {"src/other.ts": "export const = ;\n"})
        assert (await checker.check()).outcome == "partial"
        project.write({"src/other.ts": "export {};\n"})
        assert places(await checker.check()) == ["src/use.ts:1"]
