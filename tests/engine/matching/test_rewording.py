"""Ordinary work that changes an error's message or its definition, and the look-alikes that are new."""

import json

import pytest

from lidar_engine.core.model import Diagnostic, Sighting
from lidar_engine.matching import match
from lidar_engine.matching.measures import is_worse, measure
from support.sightings import told


@pytest.mark.parametrize(
    "message",
    [
        "`step_2` is too complex ({} > 10)",
        "Line too long ({} > 10)",
        "line too long ({} > 10 characters)",
        "Too many branches ({}/10)",
        "Function 'f' has a complexity of {}. Maximum allowed is 10.",
        "This line has a length of {}. Maximum allowed is 10.",
        "Refactor this function to reduce its Cognitive Complexity from {} to the 10 allowed.",
        "this function has too many arguments ({}/7)",
        "cyclomatic complexity {} of func `run` is high (> 10)",
    ],
)
def test_a_measure_may_change_and_a_higher_one_is_worse(message):
    before, better, worse = (Diagnostic("a.py", 1, 1, "C", message.format(n)) for n in (15, 12, 16))
    assert match([Sighting(before, "f()\n")], [Sighting(better, "f()\n")], {"a.py": "f()\n"}) == {0: 0}
    assert [is_worse(each, measure(before)) for each in (better, before, worse)] == [False, False, True]


def test_some_numbers_are_no_measure_and_some_are_better_when_higher():
    assert measure(Diagnostic("a", 1, 1, "", "Too many values to unpack (2 expected, 3 provided)")) is None
    few, fewer = (Diagnostic("a", 1, 1, "", f"Too few public methods ({n}/2)") for n in (1, 0))
    assert is_worse(fewer, measure(few)) and not is_worse(few, measure(fewer))


def missing(printed):
    return f"use(settings.«Property 'port' does not exist on type '{printed}'.»port);\n"


def untyped(name, body):
    return f"function send(«Parameter '{name}' has no type.»{name}) {{\n  {body}\n}}\n"


def complex_one(name, *lines):
    return f"def «`{name}` is too complex (15 > 10)»{name}(a):\n" + "".join(f"    {each}\n" for each in lines)


CHECKS = '    if size < 0:\n        «raise ValueError("negative")\n'
PACK = f"def pack(size):\n{CHECKS}    return [0] * size\n"
CALLING = "def pack(size):\n    verify(size)\n    return [0] * size\n"
BODY = ("first = load(a)", "second = parse(first)", "return store(second)")
OLD = {
    "a member is added": (
        "a.ts",
        missing("{ host: string; }"),
        missing("{ host: string; retries: number; }"),
    ),
    "a nested one": ("a.ts", missing("{ a: { b: 1; }; }"), missing("{ a: { b: 1; c: 2; }; }")),
    "to a type that is cut": ("a.ts", *(missing(f"{{ a: 1; ... {n} more ...; z{n}: 1; }}") for n in (5, 6))),
    "to a union": ("a.ts", missing("A | B"), missing("A | B | C")),
    "to a Literal": ("a.py", *(f'«expected "Literal[{v}]"»f(x)\n' for v in ("'a', 'b'", "'a', 'b', 'c'"))),
    "a parameter is renamed": ("a.ts", untyped("_reply", "return 1;"), untyped("reply", "return reply;")),
    "with its uses": ("a.ts", untyped("res", "res.end();"), untyped("reply", "reply.end();")),
    "a function is renamed": ("a.py", complex_one("grade", *BODY), complex_one("rate", *BODY)),
    "a class is renamed": (
        "a.py",
        *(f'class {n}:\n    size = 1\n\n\n«"{n}" has no attribute "x"»make().x\n' for n in ("Box", "Crate")),
    ),
    "a variable in Go": (
        "a.go",
        *(f"package p\nfunc f() {{\n\t«not used: {n}»{n} := g()\n}}\n" for n in "ab"),
    ),
    "lines are extracted": ("a.py", PACK, f"{CALLING}\n\ndef verify(size):\n{CHECKS}"),
    "and edited": (
        "a.py",
        "def pack(self):\n    start()\n    «check(self.size, limit, strict)\n    finish()\n",
        "def verify(size):\n    «check(size, limit, strict)\n\n\n"
        "def pack(self):\n    start()\n    verify(self.size)\n    finish()\n",
    ),
    "lines move to a function that was there": (
        "a.py",
        f"def other(size):\n    print(size)\n\n\n{PACK}",
        f"def other(size):\n    print(size)\n{CHECKS}\n\ndef pack(size):\n    return [0] * size\n",
    ),
    "a function is inlined": ("a.py", f"{CALLING}\n\ndef verify(size):\n{CHECKS}", PACK),
    "edited beside a deleted look-alike": (
        "a.ts",
        "function f() {\n  send(user, first, 1);\n  send(user, «second, options);\n  done();\n}\n",
        "function f() {\n  send(user, «second, settings);\n  done();\n}\n",
    ),
    "a docstring's quotes get a line": (
        "a.py",
        'def f():\n    «"""Wraps a function so that it swallows errors."""\n    return 1\n',
        'def f():\n    «"""\n    Wraps a function so that it swallows errors.\n    """\n    return 1\n',
    ),
    "fewer names are listed": (
        "a.ts",
        *(f"take(«Missing from 'T': {n}»{{}});\n" for n in ("a, b, c", "a, c")),
    ),
    "a head loses a word": ("a.ts", "export «function f(\n  a,\n) {}\n", "«function f(\n  a,\n) {}\n"),
    "a line moves and is edited": (
        "a.py",
        "def f():\n    «send(user, message)\n    first(step)\n    second(step)\n",
        "def f():\n    first(step)\n    second(step)\n    «send(user, message, 2)\n",
    ),
    "the first import goes": (
        "a.py",
        *(f"«Import block is un-sorted»{n}\nimport a\n" for n in ("import sys", "from b import c")),
    ),
    "a long line shrinks": (
        "a.py",
        "def f(a: typing.Any, «Line too long (47 > 21)»b: typing.Any, c: int): ...\n",
        "def f(a: Any, b: Any, «Line too long (33 > 21)»c: int): ...\n",
    ),
    "a long file shrinks": (
        "a.ts",
        "one();\ntwo();\n«File has too many lines (4).»three();\nfour();",
        "two();\nthree();\n«File has too many lines (3).»four();",
    ),
}
NEW = {
    "another type altogether": ("a.ts", missing("{ host: string; }"), missing("{ name: string; }")),
    "a type becomes a union": ("a.ts", missing("string"), missing("string | undefined")),
    "more names are listed": (
        "a.ts",
        *(f"take(«Missing from 'T': {n}»{{}});\n" for n in ("a, c", "a, b, c")),
    ),
    "another simple type": ("a.ts", missing("string"), missing("boolean")),
    "another missing property": ("a.ts", missing("T"), missing("T").replace("port", "prot")),
    "another undefined name": ("a.py", *(f"print(«Undefined name `{n}`»{n})\n" for n in ("foo", "bar"))),
    "another unused import": ("a.py", *(f"import «`{n}` imported but unused»{n}\n" for n in ("os", "sys"))),
    "another parameter": ("a.ts", untyped("runner", "runner.go();"), untyped("path", "open(path);")),
    "another function": (
        "a.py",
        complex_one("grade", *BODY),
        complex_one("rate", "for b in a:", "  yield b"),
    ),
    "lines are copied": ("a.py", PACK, f"{PACK}\n\ndef verify(size):\n{CHECKS}"),
    "extracted twice": (
        "a.py",
        PACK,
        f"{CALLING}\n\ndef verify(size):\n{CHECKS}\n\ndef other(size):\n{CHECKS}",
    ),
}


@pytest.mark.parametrize("case", [*OLD, *NEW])
def test_within_a_file(case):
    path, before, after = (OLD | NEW)[case]
    assert len(told({path: before}, {path: after})) == (case in NEW)


def test_lines_extracted_to_another_file():
    assert told({"a.py": PACK}, {"a.py": CALLING, "b.py": f"def verify(size):\n{CHECKS}"}) == []


@pytest.mark.parametrize(
    ("declarations", "is_old"),
    [
        ("export interface Config {}", True),
        ("export interface Config {}\nexport interface Settings {}", False),
    ],
)
def test_a_type_that_another_file_renames(declarations, is_old):
    text = "use(load().port);\n"
    old, new = (
        [Sighting(Diagnostic("a.ts", 1, 12, "TS2339", f"No 'port' on type '{name}'."), text)]
        for name in ("Settings", "Config")
    )
    assert bool(match(old, new, {"a.ts": text}, lambda: {"types.ts": declarations})) == is_old


def test_a_notebook_gains_cells():
    def seen(cells, *flagged):
        listed = [{"cell_type": kind, "source": code.splitlines(True)} for kind, code in cells]
        text = json.dumps({"cells": listed}, indent=1)
        return [Sighting(Diagnostic("a.ipynb", 2, 1, "F821", f"Undefined (cell {n})"), text) for n in flagged]

    load, plot = ("code", "data = load()\nshow(data)"), ("code", "plot = draw()\nshow(data)")
    new = seen([("markdown", "# Title"), plot, load], 2, 3)
    assert match(seen([load], 1), new, {"a.ipynb": new[0].text}) == {1: 0}
