import pytest

from lidar_engine.source.symbols import indented_outline, language_of, parsed_outline


def at_mark(outline_of, marked):
    before = marked[: marked.index("«")].split("\n")
    return outline_of(marked.replace("«", "")).at(len(before), len(before[-1]) + 1).symbol


@pytest.mark.parametrize(
    ("path", "marked", "symbol"),
    [
        ("a.ts", "class A { m() { const local = «1; } }", ("A", "m")),
        ("a.ts", "«export const f = () => 1, g = 2;", ("f",)),
        ("a.ts", "export const f = () => 1, g = «2;", ("g",)),
        ("a.ts", "function f() {} «go();", ()),
        ("a.tsx", "const View = () => <b>{«x}</b>;", ("View",)),
        ("a.js", "describe('cart', () => { it(\"adds up\", () => { «x; }); });", ("cart", "adds up")),
        ("a.mjs", "class A { run = () => «x }", ("A", "run")),
        ("a.py", "class A:\n    @«cached\n    def m(self): ...\n", ("A", "m")),
        ("a.py", "def f():\n    local = «1\n", ("f",)),
        ("a.py", "LIMIT = «1\n", ("LIMIT",)),
        ("a.go", "package a\nfunc (c *Cart) Add() { «x() }\n", ("Cart Add",)),
        ("a.rs", "impl Show for Cart { fn show(&self) { «x(); } }", ("Show Cart", "show")),
        ("A.java", "class A { int n = «1; }", ("A", "n")),
        ("A.java", "class A { class B { void m() { «x(); } } }", ("A", "B", "m")),
    ],
)
def test_parsed(path, marked, symbol):
    assert at_mark(lambda text: parsed_outline(path, text), marked) == symbol


@pytest.mark.parametrize(
    ("marked", "symbol"),
    [
        ("class A {\n  fun m(\n    a: Int,\n  ) {\n    if (a) {\n      «x()\n", ("A", "m")),
        ("static int *count(void) {\n  «x();\n}\n", ("count",)),
        ("def one\n  1\nend\n«two\n", ()),
        ("Dear reader,\n  «BAD\n", ()),
    ],
)
def test_indented(marked, symbol):
    assert at_mark(indented_outline, marked) == symbol


@pytest.mark.parametrize(
    ("path", "text"), [("a.txt", "x"), ("a.ts", "function f() {\n  g();\n"), ("a.py", "def f(:\n")]
)
def test_other_languages_and_broken_syntax_are_not_parsed(path, text):
    assert parsed_outline(path, text) is None


def test_language_of():
    paths = ("a.d.ts", "src/a.jsx", "x.py/README", "go", "a.kt")
    assert [language_of(path) for path in paths] == ["typescript", "javascript", None, None, None]
