import itertools
from dataclasses import replace

import pytest

from lidar_engine.core.model import Diagnostic, Sighting
from lidar_engine.matching import match
from support.sightings import sightings, told


def good(name):
    return f"export function {name}(): number {{\n  const value: number = 123;\n  return value;\n}}\n"


def bad(name):
    return good(name).replace("value: number = 123", '«value: number = "x"')


def body(*lines):
    return "function run() {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def flat(text):
    return text.replace("\n  ", "\n")


THREE = bad("first") + good("second") + bad("third")
CALL = 'take(alpha, «"x", gamma);'
WRAPPED = ("take(", "  alpha,", "  «'x',", "  gamma,", ")")
STEPS = ("open();", "read();", "close();")
EDITED = CALL.replace("gamma", "delta")

ONE_FILE = {
    "lines above": (THREE, "// licence\n" * 30 + THREE, []),
    "layout": (THREE, THREE.replace("  ", "\t").replace('"', "'").replace(";", ""), []),
    "reordered": (THREE, bad("third") + bad("first") + good("second"), []),
    "function renamed": (THREE, THREE.replace("first", "opening"), []),
    "renamed and reordered": (THREE, good("second") + bad("third") + bad("opening"), []),
    "put in a namespace": (THREE, "namespace N {\n" + THREE.replace("\n", "\n  ") + "}\n", []),
    "put in a block": (body(CALL), body("if (ready) {", "  " + CALL, "}"), []),
    "wrapped": (body(CALL), body(*WRAPPED), []),
    "joined": (body(*WRAPPED), body(CALL), []),
    "wrapped and reordered": (body(CALL) + THREE, THREE + body(*WRAPPED), []),
    "one line unfolded": (THREE.replace("\n", " "), THREE, []),
    "comment appended": (body(CALL), body(CALL + " // later"), []),
    "other argument edited": (body(CALL), body(CALL.replace("alpha", "delta.first")), []),
    "flagged name edited": (THREE, THREE.replace("value", "total"), []),
    "statement moved down": (body(CALL, *STEPS), body(*STEPS, CALL), []),
    "unclosed brace above": (THREE, "function half() {\n  if (x) {\n" + THREE, []),
    "half written and reordered": (THREE, "const a = (\n" + bad("third") + bad("first"), []),
    "script put in a function": ("«go(1);\nstop(2);\n", body("«go(1);", "stop(2);"), []),
    "twin above": (THREE, bad("zeroth") + THREE, [2]),
    "twin between": (THREE, bad("first") + bad("middle") + good("second") + bad("third"), [6]),
    "twin below": (THREE, THREE + bad("fourth"), [14]),
    "twin in one function": (body(*STEPS, CALL), body(CALL, *STEPS, CALL), [2]),
    "twin while all is wrapped": (body(*STEPS, CALL), body(*WRAPPED, *STEPS, *WRAPPED), [4]),
    "twin in a function that moved": (
        body(*STEPS, CALL) + THREE,
        THREE + body(CALL, *STEPS, CALL),
        [14],
    ),
    "twin on the same line": (body('f(1, «"x");'), body('f(«"x", «"x");'), [2]),
    "fixed here, twin there": (THREE, good("first") + bad("second") + bad("third"), [6]),
    "the same without indentation": (flat(THREE), flat(good("first") + bad("second") + bad("third")), [6]),
    "the same in a half-written file": (THREE, good("first") + bad("second") + bad("third") + "f(", [6]),
    "the same in one function": (
        body(CALL, *STEPS),
        body("take(alpha, 1, gamma);", *STEPS, CALL),
        [6],
    ),
    "the same on one line": (body("f(«a, 2);"), body("f(1, «b);"), [2]),
    "deleted here, twin there": (THREE, bad("second") + bad("third"), [2]),
    "another statement in its place": (body(CALL), body("const other: Kind = «make();"), [2]),
    "another message": (body("«one»f();"), body("«two»f();"), [2]),
    "another caller in an unchanged text": (body("«f();", "f();"), body("f();", "«f();"), [3]),
    "another argument in an unchanged text": (body("f(«a, b);"), body("f(a, «b);"), [2]),
    "one wrong import for another": (
        "import a from «no module './a'»'./a';\n",
        "import a from «no module './b'»'./b';\n",
        [1],
    ),
    "two tests": (
        f"it('a', () => {{\n  {CALL}\n}});\nit('b', () => {{\n}});\n",
        f"it('a', () => {{\n}});\nit('b', () => {{\n  {CALL}\n}});\n",
        [4],
    ),
    "a copy above, under the same decorator": (
        "class A {\n  «@slow\n  m() {}\n}\n",
        "class A {\n  «@slow\n  copy() {}\n  «@slow\n  m() {}\n}\n",
        [2],
    ),
    "edited, with its old self added above": (
        body("open();", CALL, "close();"),
        body(CALL, "open();", EDITED, "close();"),
        [2],
    ),
    "edited and wrapped, with its old self added just above": (
        body("open();", "for (const one of allOfThem) {", CALL, "  use(one);", "}"),
        body(
            CALL,
            "if (ready) {",
            "openAll();",
            "for (const item of allOfThem) {",
            EDITED,
            "  use(one);",
            "}",
            "}",
        ),
        [2],
    ),
    "fixed, with its old self added above a renamed neighbour": (
        body("Shape.prototype = Object.create(Base.prototype);", CALL, "return Shape;"),
        body(
            CALL, "Form.prototype = Object.create(Base.prototype);", EDITED.replace("«", ""), "return Form;"
        ),
        [2],
    ),
    "edited and reordered": (body(CALL) + THREE, THREE + body(EDITED), []),
    "fixed by another line, twin below": (
        body(CALL, *STEPS),
        body("check(alpha);", CALL.replace("«", ""), *STEPS, CALL),
        [7],
    ),
    "twin while a formatter adds blank lines": (
        body("first(one, two);", CALL, "second(one, two);", "", CALL),
        body(*WRAPPED, "first(one,", "two);", "", *WRAPPED, "second(one,", "two);", "", *WRAPPED),
        [4],
    ),
    "about the whole file": ("«import a from 'a';\n", "«// header\nimport a from 'a';\n", []),
    "at the end of the file": ("one();«", "one();\nconst two = 2;«", []),
}


@pytest.mark.parametrize("case", ONE_FILE)
def test_within_a_file(case):
    before, after, lines = ONE_FILE[case]
    assert told({"a.ts": before}, {"a.ts": after}) == [f"a.ts:{line}" for line in lines]


NOTES = "intro\n«BAD\nmiddle\nmore\n«BAD\nend\n"
PROJECTS = {
    "renamed and edited": ({"a.ts": THREE}, {"lib/b.ts": "// moved\n" + THREE + good("fourth")}, []),
    "split": ({"a.ts": THREE}, {"a.ts": bad("first") + good("second"), "b.ts": bad("third")}, []),
    "emptied": ({"a.ts": bad("f")}, {"a.ts": "", "b.ts": bad("f")}, []),
    "one overload moved": (
        {"a.ts": "function f(): void;\n" + bad("f")},
        {"a.ts": "function f(): void;\n", "b.ts": bad("f")},
        [],
    ),
    "merged": ({"a.ts": bad("first"), "b.ts": bad("third")}, {"c.ts": THREE}, []),
    "swapped": ({"a.ts": THREE, "b.ts": body(CALL)}, {"b.ts": THREE, "a.ts": body(CALL)}, []),
    "moved and wrapped": ({"a.ts": body(CALL) + THREE}, {"a.ts": THREE, "b.ts": body(*WRAPPED)}, []),
    "moved and renamed": ({"a.ts": THREE}, {"a.ts": bad("first"), "b.ts": bad("last")}, []),
    "copied function": ({"a.ts": THREE}, {"a.ts": THREE, "b.ts": bad("third")}, ["b.ts:2"]),
    "renamed and copied": ({"a.ts": bad("f")}, {"copy.ts": bad("f"), "lib/a.ts": bad("f")}, ["copy.ts:2"]),
    "fixed here, copied there": ({"a.ts": bad("f")}, {"a.ts": good("f"), "b.ts": bad("f")}, ["b.ts:2"]),
    "fixed by a new name, while its old head appears elsewhere": (
        {"a.ts": "class A {\n  «start() {\n    openTheDoor();\n    lightTheLamp();\n  }\n}\n"},
        {
            "a.ts": "class A {\n  begin(at: Date) {\n    openTheDoor();\n    lightTheLamp();\n  }\n}\n",
            "b.ts": "class B {\n  «start() {\n    return this.engine.ignite(fuel, spark, air);\n  }\n}\n",
        },
        ["b.ts:2"],
    ),
    "fixed by a new name, while a look-alike appears elsewhere": (
        {"a.ts": "class A {\n  «start() {\n    openTheDoor();\n  }\n}\n"},
        {
            "a.ts": "class A {\n  begin(at: Date) {\n    openTheDoor();\n  }\n}\n",
            "b.ts": "class B {\n  «start() {\n    openTheDoor();\n  }\n}\n",
        },
        ["b.ts:2"],
    ),
    "the same, and reordered": (
        {"a.ts": "class A {\n  «start() {\n    openTheDoor();\n  }\n}\n" + good("f") + good("g")},
        {
            "a.ts": good("f") + good("g") + "class A {\n  begin(at: Date) {\n    openTheDoor();\n  }\n}\n",
            "b.ts": "class B {\n  «start() {\n    openTheDoor();\n  }\n}\n",
        },
        ["b.ts:2"],
    ),
    "two candidates": (
        {"a.ts": bad("f") + good("g")},
        {"a.ts": good("g"), "b.ts": bad("h"), "c.ts": bad("h")},
        ["b.ts:2", "c.ts:2"],
    ),
    "a caller breaks as its look-alike goes": (
        {"a.ts": bad("f") + good("g"), "b.ts": bad("h").replace("«", "") + body(CALL)},
        {"a.ts": good("g"), "b.ts": bad("h") + body(CALL)},
        ["b.ts:2"],
    ),
    "an import dropped here and added there": (
        {"a.py": "import «os\nimport sys\n", "b.py": "import sys\n"},
        {"a.py": "import sys\n", "b.py": "import «os\nimport sys\n"},
        ["b.py:1"],
    ),
    "a file that moved and left a stub": (
        {"a.py": "import «os\nimport sys\n"},
        {"a.py": "from b import *\n", "b.py": "import «os\nimport sys\n"},
        [],
    ),
    "plain text shifted": ({"n.txt": NOTES}, {"n.txt": "title\n\n" + NOTES}, []),
    "plain text with a twin": ({"n.txt": NOTES}, {"n.txt": NOTES.replace("more", "«BAD\nmore")}, ["n.txt:4"]),
    "plain text renamed": ({"n.txt": NOTES}, {"docs/m.txt": NOTES + "more\n"}, []),
    "plain text split": (
        {"n.txt": NOTES},
        {"n.txt": "intro\n«BAD\nmiddle\n", "m.txt": "more\n«BAD\nend\n"},
        [],
    ),
    "an import that follows its file": (
        {"a.ts": "import a from «no module './x'»'./x';\n" + THREE},
        {"lib/a.ts": "import a from «no module '../x'»'../x';\n" + THREE},
        [],
    ),
    "a renamed package in an import and its message": (
        {"old/a.py": 'from old.b import «Module "old.b" has no "x"»x\nprint(x, x + 1, "and so on")\n'},
        {"new/a.py": 'from new.b import «Module "new.b" has no "x"»x\nprint(x, x + 1, "and so on")\n'},
        [],
    ),
    "an import of a clean module that was renamed": (
        {"a.py": "from .cart import «`.cart.Item` is unused»Item\n"},
        {"a.py": "from .basket import «`.basket.Item` is unused»Item\n"},
        [],
    ),
    "a renamed module in a message": (
        {"cart.py": "x = 1\n«module cart is odd»f()\n"},
        {"basket.py": "x = 1\n«module basket is odd»f()\n"},
        [],
    ),
}


@pytest.mark.parametrize("case", PROJECTS)
def test_across_files(case):
    before, after, places = PROJECTS[case]
    assert told(before, after) == places


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ('Name "f" already defined on line 2', 'Name "f" already defined on line 14', True),
        ("Redefinition of unused `f` from line 2", "Redefinition of unused `f` from line 3", True),
        ("found `{closure@src/n.rs:2:19: 2:21}`", "found `{closure@src/m/k.rs:12:9: 12:11}`", True),
        ("F redeclared a.go:2:6: other declaration", "F redeclared ./b.go:9:6: other declaration", True),
        ("Type 'import(\"/p/src/a\").T' is odd", "Type 'import(\"/p/lib/b\").T' is odd", True),
        ("also in src/a.ts(3,7)", "also in src/a.ts(9,1)", True),
        ('expected "shop.cart.Item"', 'expected "store.basket.Item"', True),
        ("Type '\"a\" | \"b\"' is not 'T'", "Type '\"b\" | \"a\"' is not 'T'", True),
        (
            "missing the following properties from type 'T': a, b",
            "missing the following properties from type 'T': b, a",
            True,
        ),
        ("Type 'A | B' is not 'C'", "Type 'A | C' is not 'B'", False),
        ("Expected 2 arguments, but got 1.", "Expected 3 arguments, but got 1.", False),
        ('expected "shop.Item"', 'expected "shop.Cart"', False),
        ("version 1.5 is too old", "version 2.5 is too old", False),
    ],
)
def test_messages(before, after, same):
    new = told({"a.ts": body(f"«{before}»f();")}, {"a.ts": "\n" + body(f"«{after}»f();")})
    assert new == ([] if same else ["a.ts:3"])


def test_a_guess_at_the_right_name_does_not_make_an_error_new():
    text = "use(valeu);\n"
    plain = Diagnostic("a.ts", 1, 5, "TS2304", "Cannot find name 'valeu'.")
    guessing = replace(plain, code="TS2552", message=f"{plain.message} Did you mean 'value'?")
    assert match([Sighting(plain, text)], [Sighting(guessing, text)], {"a.ts": text}) == {0: 0}


def test_a_warning_that_becomes_an_error_is_new():
    errors, texts = sightings({"a.ts": bad("f")})
    warnings = [replace(s, diagnostic=replace(s.diagnostic, severity="warning")) for s in errors]
    assert match(warnings, errors, texts) == {}


@pytest.mark.parametrize("line", [0, 1, 99])
@pytest.mark.parametrize("texts", [("", ""), ("", "a\n"), ("a\n", ""), ("a\n", "b\nc\n")])
def test_errors_with_no_source_go_by_their_message(line, texts):
    old = [Sighting(Diagnostic("x.json", line, 0, "E", message), texts[0]) for message in ("one", "two")]
    new = [Sighting(Diagnostic("x.json", line, 0, "E", message), texts[1]) for message in ("three", "one")]
    assert match(old, new, {"x.json": texts[1]}) == {1: 0}


def test_old_errors_from_several_versions_of_a_file():
    first, _ = sightings({"a.ts": bad("first")})
    later, _ = sightings({"a.ts": "// header\n" + good("first") + bad("third")})
    new, texts = sightings({"a.ts": bad("zeroth") + THREE})
    assert match(first + later, new, texts) == {1: 0, 2: 1}


def test_a_folder_of_identical_files_keeps_each_error_with_its_own_file():
    old, _ = sightings({f"old/p{n}/index.ts": bad("f") for n in range(200)})
    new, _ = sightings({f"new/p{n}/index.ts": bad("f") for n in reversed(range(200))})
    assert match(old, new, {}) == {n: 199 - n for n in range(200)}


def test_many_files_renamed_and_reformatted_at_once():
    before = {f"a{n}.ts": f"«run(task{n}, 'x');\nlog(task{n}, name{n});\n" for n in range(200)}
    after = {f"b{n}.ts": f'«run(\n  task{n},\n  "x"\n)\nlog(task{n}, name{n})\n' for n in range(200)}
    assert match(sightings(before)[0], sightings(after)[0], {}) == {n: n for n in range(200)}


def test_an_error_fixed_as_its_function_moves_does_not_pass_for_a_twin_in_another():
    other = "export class Stranger {\n  greet(name: Name) {\n    " + CALL + "\n  }\n}\n"
    old, _ = sightings({"a.ts": body("one();", CALL, "two();", CALL) + good("stays")})
    new, texts = sightings({"a.ts": good("stays"), "b.ts": body("one();", CALL, "two();"), "c.ts": other})
    assert [new[index].diagnostic.file for index in match(old, new, {"a.ts": texts["a.ts"]})] == ["b.ts"]


def test_look_alikes_put_in_anywhere_leave_an_error_as_it_was():
    lines = [f"plain line {number}" for number in range(5)]
    for flagged, first, second in itertools.product(range(5), range(6), range(7)):
        before = ["«one»BAD fault100" if index == flagged else line for index, line in enumerate(lines)]
        after = before.copy()
        after.insert(first, "«two»BAD fault200")
        after.insert(second, "«three»BAD fault300")
        added = [f"a.txt:{n}" for n, line in enumerate(after, 1) if line not in before]
        assert told({"a.txt": "\n".join(before)}, {"a.txt": "\n".join(after)}) == added, after
