"""Which of a module's exports an edit changes, by the syntax alone. test_tsc_reach.py asks the real tsc."""

import pytest

from lidar_engine.tools.typescript.analysis.edits import read_edit
from lidar_engine.tools.typescript.analysis.modules import parse
from lidar_engine.tools.typescript.analysis.reach import Reach
from lidar_engine.tools.typescript.worker_analysis import WorkerProgram

MODULE = """\
// A header.
import { used, other } from "./a";
import * as React from "react";
const rate = 2;
const note = "é😀";
let count = 0;
function helper(n: number): number { return n * 3; }
export const scaled = rate * 4;
export const counted = count;
export function typed(): number { return helper(used) + note.length; }
export function silent() { log(5); }
export const inferred = () => 6;
export class Cart {
  size = 0;
  constructor(first = () => 7) { start(8); }
}
export interface Overloads<in out T> {
  <A>(a: A): T
  /** Another. */
  <A, B>(a: A, b: B): T
}
export const store = define({ get(): number { return 9; } });
export const logged = log;
"""
IMPORTER = 'import * as all from "./edited"; export default all;'


def edit(old, new, path="a.ts", text=MODULE, line_end="\n"):
    assert old in text
    return read_edit(path, *(each.replace("\n", line_end) for each in (text, text.replace(old, new, 1))))


def is_visible(found, retyped=()):
    """Whether a file that uses the whole module has to be checked."""
    path, program = found.new.path, WorkerProgram("")
    plain = {"isAmbient": False, "isCommonJs": False}
    edited = {"text": found.new.text, "links": []}
    importer = {"text": IMPORTER, "links": [("./edited", [path])]}
    program.update({path: plain | edited, "importer.ts": plain | importer}, gone=())
    reach = Reach(program, program.outlines, cold_seconds=1000)
    reach.add_edit(path, found, retyped, was_ambient=False)
    while reach.follow():
        for doubt in reach.doubts():
            reach.settle(doubt, None)
    return "importer.ts" in reach.files


def moves_imports(found):
    return found.changes_loaded_modules or found.may_load_from_code


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("helper(used)", "0"),
        ("log(5)", "return"),
        ("start(8)", ""),
        ("return 9", "return 0"),
        ("// A header.", "// Another.\n\n"),
        ("Another.", "One\n   * more."),
        ("n: number", "n: string"),
        ('"é😀"', "1"),
        ("const rate", "type Unused = 1;\nconst rate"),
        ("used, other", "used, more"),
        ("* as React", "React"),
    ],
)
def test_what_no_other_file_can_tell(old, new, line_end):
    found = edit(old, new, line_end=line_end)
    assert not (is_visible(found, found.inferences) or moves_imports(found))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rate = 2", "rate = 3"),
        ("typed(): number", "typed(): string"),
        ("export function silent", "function silent"),
        ("=> 7", "=> ''"),
        ("size = 0", "size"),
        ("return 9", "return this.other"),
        ("log(5)", "count++"),
        ("const note", "check(rate);\nconst note"),
        ("const note =", "const note = (check(other), 1), more ="),
        ("used, other", "used, other as log"),
        ("// A header.", '/// <reference lib="dom" />'),
    ],
)
def test_what_another_file_may_tell(old, new):
    assert is_visible(edit(old, new))


@pytest.mark.parametrize(("old", "new"), [("=> 6", "=> 0"), ("log(5)", "return 5")])
def test_what_only_an_inferred_type_can_tell(old, new):
    found = edit(old, new)
    assert is_visible(found, found.inferences) and not is_visible(found)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"./a"', '"./b"'), ("log(5)", 'import("./b")'), ("const rate", 'import "b";\nconst rate')],
)
def test_what_may_bring_in_other_files(old, new):
    assert moves_imports(edit(old, new))


@pytest.mark.parametrize(
    ("old", "new", "moves"),
    [
        ("log(5)", "log('import this', require)", False),
        ("log(5)", "log(import.meta.url)", False),
        ("./b", "./d", True),
        ("./c", "./d", True),
        ('await import("./b")', 'null as typeof import("./b")', True),
        ('await import("./b")', '`\nawait import("./b")\n`', True),
    ],
)
def test_a_body_that_loads_the_same_modules_moves_no_import(old, new, moves):
    text = (
        'export async function f() {\n  log(5);\n  use(await import("./b"));\n  import("./c").then(use);\n}'
    )
    assert moves_imports(edit(old, new, text=text)) == moves


@pytest.mark.parametrize(
    ("old", "new", "is_layout"),
    [
        ("type A = B | C | D;", "type A =\n  | B\n  // Note.\n  | C\n  | D", True),
        ("type A = { a: 1, b: 2 };", "type A = {\n  a: 1;\n  b: 2;\n};", True),
        ("function f<T>(a: T, b = 1): void {}", "function f<T,>(\n  a: T,\n  b = 1,\n): void {\n}", True),
        ("type A = 'a b';", "type A = 'a  b';", False),
        ("type A = `a|${B}`;", "type A = `a${B}`;", False),
        ("type A = B | C;", "type A = BC;", False),
        ("type A<T> = { [K in keyof T]: 1 };", "type A<T> = { [K in | keyof T]: 1 };", False),
        ("const a = [] as const;", "const a = [,] as const;", False),
        ("const a = [1, 2] as const;", "const a = [1, , 2] as const;", False),
        ("const a = b | c;", "const a = b || c;", False),
        ("interface A { readonly a: 1 }", "interface A { readonly\n a: 1 }", False),
    ],
)
def test_what_a_formatter_changes_is_no_change(old, new, is_layout):
    assert is_visible(edit(old, new, text=f"export {old}")) != is_layout


def test_a_statement_that_the_grammar_lacks_is_read_as_words():
    text = "const a = 1;\nconst b = 2;\nexport type Note =\n  `\\`${typeof a}\\``;\n"
    found = edit("a = 1", "a = 3", text=text)
    assert found.new.statements[-1].is_opaque and is_visible(found)
    assert not is_visible(edit("b = 2", "b = 3", text=text))


def test_jsx_uses_its_factory_unseen():
    text = 'import * as React from "react";\nexport const row = <tr />;\n'
    assert is_visible(edit("* as React", "React", "a.tsx", text))


@pytest.mark.parametrize(("old", "new"), [("1", "2"), ("declare", "export {};\ndeclare")])
def test_all_that_a_declaration_file_declares_is_exported(old, new):
    assert is_visible(edit(old, new, "a.d.ts", 'import "a";\ndeclare const v: 1;\n'))


def test_a_using_declares_a_name():
    text = "using held = open(1);\nexport function read() { return held; }\n"
    assert is_visible(edit("open", "connect", text=text))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.ts", "const script = 1;"),
        ("a.ts", "export const = ;"),
        ("a.ts", "export {}; // a comment that ends at a lone CR\rexport const a = 1;"),
        ("a.ts", "export {}; // half a character: \ud83d"),
        ("a.vue", "export {};"),
        ("a.ts", "export interface A {\n  in?: 1\n  in2: 1\n}"),
    ],
    ids=[
        "a script",
        "a syntax error",
        "a lone CR",
        "a lone surrogate",
        "Vue",
        "a statement that is cut short",
    ],
)
def test_what_is_not_understood(path, text):
    assert parse(path, text) is None
