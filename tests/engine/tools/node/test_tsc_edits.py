"""Which edits other files can't tell, by the syntax alone. Whether that is true is left to the real tsc."""

import pytest

from lidar_engine.tools.typescript.edits import Edit
from lidar_engine.tools.typescript.statements import Module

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
"""


def edit(old, new, path="a.ts", text=MODULE, line_end="\n"):
    assert old in text
    versions = (each.replace("\n", line_end) for each in (text, text.replace(old, new, 1)))
    return Edit(path, *(Module.parse(path, each) for each in versions), {"React"})


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("helper(used)", "0"),
        ("log(5)", "return"),
        ("start(8)", ""),
        ("return 9", "return 0"),
        ("// A header.", "// Another.\n\n"),
        ("n: number", "n: string"),
        ('"é😀"', "1"),
        ("const rate", "type Unused = 1;\nconst rate"),
        ("used, other", "used, more"),
        ("* as React", "React"),
    ],
)
def test_what_no_other_file_can_tell(old, new, line_end):
    found = edit(old, new, line_end=line_end)
    assert not (found.is_visible(found.inferences) or found.moves_imports)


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
    assert edit(old, new).is_visible(())


@pytest.mark.parametrize(("old", "new"), [("=> 6", "=> 0"), ("log(5)", "return 5")])
def test_what_only_an_inferred_type_can_tell(old, new):
    found = edit(old, new)
    assert found.is_visible(found.inferences) and not found.is_visible(())


@pytest.mark.parametrize(
    ("old", "new"),
    [('"./a"', '"./b"'), ("log(5)", 'import("./b")'), ("const rate", 'import "b";\nconst rate')],
)
def test_what_may_bring_in_other_files(old, new):
    assert edit(old, new).moves_imports


def test_jsx_uses_its_factory_unseen():
    text = 'import * as React from "react";\nexport const row = <tr />;\n'
    assert edit("* as React", "React", "a.tsx", text).is_visible(())


def test_all_that_a_declaration_file_declares_is_exported():
    assert edit("1", "2", "a.d.ts", 'import "a";\ndeclare const v: 1;\n').is_visible(())


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.ts", "const script = 1;"),
        ("a.ts", "export const = ;"),
        ("a.ts", "export {}; // a comment that ends at a lone CR\rexport const a = 1;"),
        ("a.vue", "export {};"),
    ],
)
def test_what_is_not_understood(path, text):
    assert Module.parse(path, text) is None
