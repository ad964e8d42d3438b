"""Which files an edit has checked again: all that it breaks, and none that only use other names.

Each case is a folder of one project, with a `lib.ts`, a `mid.ts` and a `far.ts`. `«old|new»` marks its edit.
"""

import re

import pytest

from lidar_engine.tools.typescript.analysis.reach import Reach
from support.checking import warm
from support.node_projects import cold_tsc, rows, tsc_project

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("version", ["ts5", "ts7.1"])]

EDIT = re.compile("«([^|»]*)\\|([^»]*)»")
NUMBER = "export const value = «1|''»;"
FROM_LIB = 'import { value } from "./lib";'
USE = 'import { out } from "./mid"; export const checked: number = out;'
PASS_ON = f"{FROM_LIB} export const out = value;"
RETURNS = f"{FROM_LIB} export function out() {{ return value; }}"


def use(expression, imports="{ out }"):
    return f'import {imports} from "./mid"; export const checked: number = {expression};'


# far.ts has an error after the edit, and none before.
BREAKS = {
    "renamed": (NUMBER, 'export { value as out } from "./lib";', USE),
    "imported_then_exported": (NUMBER, f"{FROM_LIB} export {{ value as out }};", USE),
    "star": (NUMBER, 'export * from "./lib";', use("value", "{ value }")),
    "space": (NUMBER, 'export * as out from "./lib";', use("all.out.value", "* as all")),
    "whole_space": (NUMBER, 'import * as lib from "./lib"; export const out = { ...lib };', use("out.value")),
    "space_by_key": (NUMBER, 'import * as lib from "./lib"; export const out = lib["value"];', USE),
    "space_across_lines": (NUMBER, 'import * as lib from "./lib"; export const out = lib\n.value;', USE),
    "space_beside_a_local": (
        NUMBER,
        'import * as lib from "./lib"; export function out() { { const lib = 1; } return { lib }; }',
        use("out().lib.value"),
    ),
    "spread": ("export const value = [«1|''»];", f"{FROM_LIB} export const out = [...value][0];", USE),
    "default": (NUMBER, f"{FROM_LIB} export default {{ value }};", use("out.value", "out")),
    "import_type": (NUMBER, 'export declare const out: typeof import("./lib").value;', USE),
    "escaped_name": (NUMBER, f"{FROM_LIB} export const out = \\u0076alue;", USE),
    "inferred_return": (NUMBER, RETURNS, use("out()")),
    "returns_a_changed_type": (
        "interface Box { n: «number|string» } export declare const value: Box;",
        RETURNS,
        use("out().n"),
    ),
    "returns_a_type_that_changes_later": (
        NUMBER,
        f"{FROM_LIB} const read = () => value; interface Box {{ n: ReturnType<typeof read> }}"
        "declare const box: Box; export function out() { String(value); return [box]; }",
        use("out()[0].n"),
    ),
    "returns_a_nested_namesake": (
        "interface Box {} namespace N { export interface Box { n: «number|string» } }"
        "export declare const value: N.Box;",
        RETURNS,
        use("out().n"),
    ),
    "returns_an_enum_member": ("enum E { a = «1|''» } export const value = E.a;", RETURNS, use("out()")),
    "returns_a_local_class": (
        NUMBER,
        f"{FROM_LIB} export function out() {{ class Local {{ n = value; }} return new Local(); }}",
        use("out().n"),
    ),
    "returns_from_a_callback": (NUMBER, f"{FROM_LIB} export const out = [1].map(() => value)[0];", USE),
    "returns_a_new_import": (
        "export const a = 1, b = '';",
        'import { «a|b» as value } from "./lib"; «|const more = 1; »export const out = () => value;',
        use("out()"),
    ),
    "default_parameter": (
        NUMBER,
        f"{FROM_LIB} export function out(n = value): number {{ return 1; }}",
        use("out(1)"),
    ),
    "bare_field": (
        NUMBER,
        f"{FROM_LIB} export class out {{ n; constructor() {{ this.n = value; }} }}",
        use("new out().n"),
    ),
    "computed_key": (
        "export const value = «'a'|'b'»;",
        f"{FROM_LIB} export interface out {{ [value]: number }}",
        use("(null! as out).a"),
    ),
    "namespace": (NUMBER, f"{FROM_LIB} export namespace out {{ export const n = value; }}", use("out.n")),
    "import_alias": (NUMBER, 'import * as lib from "./lib"; export import out = lib.value;', USE),
    "hoisted": (NUMBER, f"{FROM_LIB} {{ var held = value; }} export const out = held;", USE),
    "added_member": (NUMBER, f"{FROM_LIB} export function out(): void {{}} out.n = value;", use("out.n")),
    "narrowed_by_import": (
        NUMBER,
        f"{FROM_LIB} const held: string | number = value; export const out = held;",
        USE,
    ),
    "narrowed_twice": (
        "const a: string | number = «1|''»; const b: string | number = a; export let value: typeof b;",
        PASS_ON,
        USE,
    ),
    "narrowed_by_assertion": (
        "export function value(n: unknown): «asserts n is number|void» {}",
        f"{FROM_LIB} declare const held: unknown; value(held); export const out = held;",
        USE,
    ),
    "shadowed_global": (
        "«|interface Date { getTime(): string }» export declare const value: Date;",
        PASS_ON,
        use("out.getTime()"),
    ),
    "unshadowed_global": (
        "«interface Date { n: 1 }|» export declare const value: Date;",
        PASS_ON,
        use("out.n"),
    ),
    "lost_export": (
        "«export |»const value = 1; export {};",
        'export * from "./lib";',
        'import { value } from "./mid";',
    ),
    "added_export": (
        "export const a = 1; «|export const b = 1;»",
        'export * as out from "./lib";',
        'import { out } from "./mid"; export const all: Record<keyof typeof out, 1> = { a: 1 };',
    ),
    "added_star": (
        "export const b = 1;",
        'export const a = 1; «|export * from "./lib";»',
        'import * as all from "./mid"; export const keys: Record<keyof typeof all, 1> = { a: 1 };',
    ),
    "added_star_of_nothing": (
        "export const b = 1;",
        'export const a = 1; export * from "./lib"; «export { a as out };|export * from "./none";»',
        USE,
    ),
    "type_only_star": ("export const out = 1;", 'export «|type »* from "./lib";', USE),
    "type_only_import": (
        "export const out = 1;",
        'import { «|type »out } from "./lib"; export { out };',
        USE,
    ),
    "rebound": (
        "export const a = 1, b = '';",
        'import { «a|b» as value } from "./lib"; export const out = value;',
        USE,
    ),
    "indented_literal": (
        "export const value = `a\n«|  »b`;",
        PASS_ON,
        'import { out } from "./mid"; export const checked: "a\\nb" = out;',
    ),
    "space_beside_a_parameter": (
        NUMBER,
        'import * as lib from "./lib"; export const out = [(lib: 1) => lib, lib["value"]] as const;',
        use("out[1]"),
    ),
    "unreadable_type": (
        NUMBER,
        f"{FROM_LIB}\nexport interface out {{\n  a: Date\n  in?: 1\n  in2?: Date\n  b: typeof value\n}}\n",
        use("(null! as out).b"),
    ),
    "unreadable_body": (
        "export function value() {\n  const f = (using: 1) => using;\n  return «1|''»;\n}\n",
        PASS_ON,
        use("out()"),
    ),
    "assigned_in_a_body": (
        "let held: string | number; held = 1; export const value = () => held;"
        "export function reset(): void { «|[held] = [''];» }",
        PASS_ON,
        use("out()"),
    ),
    "augmented": (
        NUMBER,
        f"{FROM_LIB} declare global {{ const augmented: typeof value; }}",
        "export const checked: number = augmented;",
    ),
}

# The edit, and the files that it has checked again.
SPARES = {
    "other_name": (f"{NUMBER} export const out = 1;", 'export * from "./lib";', USE, "lib mid"),
    "other_member": (
        f"{NUMBER} export const n = 1;",
        'export * as out from "./lib";',
        use("out.n"),
        "lib mid",
    ),
    "added_export": ("export const value = 1; «|export const more = 1;»", PASS_ON, USE, "lib"),
    "written_type": (NUMBER, f"{FROM_LIB} export const out: number = +value;", USE, "lib mid"),
    "written_return": (
        NUMBER,
        f"{FROM_LIB} export function out(): number {{ return +value; }}",
        use("out()"),
        "lib mid",
    ),
    "same_inferred_return": (
        NUMBER,
        f"{FROM_LIB} interface Box {{ n: 1 }} declare const box: Box;"
        "export class out { read() { return { box, size: String(value).length }; } }",
        use("new out().read().size"),
        "lib mid",
    ),
    "same_return_from_a_callback": (
        NUMBER,
        f"{FROM_LIB} export const out = [1].map(() => +value)[0];",
        USE,
        "lib mid",
    ),
    "added_import_in_an_inferred_body": (
        "export const value = 1;",
        '«|import { value } from "./lib";» export const out = () => «1|value» + 1;',
        use("out()"),
        "mid",
    ),
    "typed_field": (
        "export class value { n: number = «1|2»; }",
        f"{FROM_LIB} export const out = new value().n;",
        USE,
        "lib",
    ),
    "comment": ("export let value: {\n«|  /** Note. */\n»  n: 1;\n};", PASS_ON, use("out.n"), "lib"),
    "member_of_the_same_name": (
        NUMBER,
        f"{FROM_LIB} export const used = value; export interface out {{ value: number }}",
        use("(null! as out).value"),
        "lib mid",
    ),
    "words_like_a_space": (
        f"{NUMBER} export const n = 1;",
        'import * as lib from "./lib"; export const n = lib.n;'
        "export function out() { const lib = { lib: 'lib' }; return [lib].length; }",
        use("out()"),
        "lib",
    ),
    "added_import": (
        "export const value = 1;",
        '«|import { value } from "./lib";» export const out: number = «1|value»;',
        USE,
        "mid",
    ),
    "added_star": ("export const b = 1;", 'export const out = 1; «|export * from "./lib";»', USE, "mid"),
    "parameter_like_a_space": (
        f"{NUMBER} export const n = 1;",
        'import * as lib from "./lib"; export const n = lib.n; export type Take = (...lib: 1[]) => void;'
        "export function out(lib: number) { return lib; }",
        use("out(1)"),
        "lib",
    ),
    "beside_an_unreadable_type": (
        f"{NUMBER}\nexport interface out {{\n  a: Date\n  in?: 1\n  in2?: Date\n  b: 1\n}}\n",
        'export * from "./lib";',
        use("(null! as out).b"),
        "lib mid",
    ),
    "augmentation_in_a_comment": (
        f'/** declare module "x" {{}} */ {NUMBER}',
        PASS_ON[:-6] + "1;",
        USE,
        "lib mid",
    ),
    "variable_that_is_only_read": (
        "export let value = 1; export function read(): number { return «0|value»; }",
        PASS_ON,
        USE,
        "lib",
    ),
    "beside_an_augmentation": (
        NUMBER,
        f"{FROM_LIB} export const used = value; export const out = 1; declare global {{ const other: 1 }}",
        USE,
        "lib mid",
    ),
}


def files_of(name, case, *, edited):
    texts = (EDIT.sub(r"\2" if edited else r"\1", text) for text in case[:3])
    return {f"src/{name}/{file}.ts": text for file, text in zip(("lib", "mid", "far"), texts, strict=True)}


def project_of(projects, version, cases):
    files = {}
    for name, case in cases.items():
        files |= files_of(name, case, edited=False)
    return tsc_project(projects, version, files)


def edit(project, name, case):
    before, after = files_of(name, case, edited=False), files_of(name, case, edited=True)
    project.write({path: text for path, text in after.items() if text != before[path]})


async def test_an_edit_is_followed_to_each_file_that_it_breaks(projects, version):
    project = project_of(projects, version, BREAKS)
    async with warm(project, "tsc") as checker:
        assert rows(await checker.check()) == []
        missed = []
        for name, case in BREAKS.items():
            edit(project, name, case)
            run = await checker.check()
            if all(found.file != f"src/{name}/far.ts" for found in run.diagnostics):
                missed.append(name)
    assert missed == []
    assert rows(run) == cold_tsc(project)


async def test_a_file_that_uses_other_names_is_not_checked_again(projects, version, monkeypatch):
    project, follow, checked = project_of(projects, version, SPARES), Reach.follow, {}

    def recording(reach):
        has_doubts = follow(reach)
        stems = [path.rpartition("/")[2].removesuffix(".ts") for path in reach.files]
        checked[name] = "all" if reach.is_global else " ".join(stems)
        return has_doubts

    monkeypatch.setattr(Reach, "follow", recording)
    async with warm(project, "tsc") as checker:
        await checker.check()
        for name, case in SPARES.items():
            edit(project, name, case)
            run = await checker.check()
    assert checked == {name: case[3] for name, case in SPARES.items()}
    assert rows(run) == cold_tsc(project) == []


async def test_an_old_error_is_checked_again_only_if_its_words_may_change(projects, version, monkeypatch):
    files = {
        "src/lib.ts": "export const value = 1;\n",
        "src/mid.ts": 'export * as all from "./lib";\nexport * from "./lib";\n',
        "src/listed.ts": 'import { colour } from "./mid";\n',
        "src/member.ts": 'import { all } from "./mid";\nall.colour;\n',
        "src/other.ts": 'import { value } from "./mid";\nexport const text: string = value;\n',
    }
    project, may_reword, reworded = tsc_project(projects, version, files), Reach.may_reword, []

    def recording(reach, failing):
        reworded[:] = may_reword(reach, failing)
        return list(reworded)

    monkeypatch.setattr(Reach, "may_reword", recording)
    async with warm(project, "tsc") as checker:
        await checker.check()
        project.write({"src/lib.ts": files["src/lib.ts"] + "export const color = 1;\n"})
        run = await checker.check()
    assert rows(run) == cold_tsc(project)
    assert sum("Did you mean 'color'" in found.message for found in run.diagnostics) == 2
    assert sorted(path.rpartition("/")[2] for path in reworded) == ["listed.ts", "member.ts"]
