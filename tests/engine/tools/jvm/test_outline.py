"""Which edits to a Java source other files can see."""

import pytest

from lidar_engine.ecosystems.jvm.outline import changed_members, outline_of

SOURCE = """\
package p;
import java.util.List;
@Tag(names = {"a", "b"})
public class A<K, V> {
  private static final int BASE = 1;
  static final int LIMIT = 1 + BASE;
  /** Counts. */
  @Tag(n = 2) public <T> java.util.Map<K, T> count(List<T> all) throws X, Y { if (x) { say("}", '}'); } }
  private void help() { String block = \"\"\"
      } \\\"\"\" {
      \"\"\"; /* } */ }
  record Pair(int left) { int twice() { return 2; } }
  enum Kind { ONE, TWO(2) { }, THREE }
  class Inner { }
}
"""


@pytest.mark.parametrize(
    ("old", "new", "seen"),
    [
        ("if (x)", "int n = 0; while (x)", set()),
        ("return 2", "return 3", set()),
        ("String block", "Object block", set()),
        ("Counts.", "Sums.", set()),
        ("void help()", "int help(int n)", set()),
        ("List;", "List;\nimport java.util.Set;", set()),
        ("throws X, Y", "throws X", {"count"}),
        ("Counts.", "@deprecated", {"count"}),
        ("private void", "void", {"help"}),
        ("Inner { }", "Inner { Inner(int n) { } }", {"Inner"}),
        ("int twice() { return 2; } }", "} int twice() { return 2; }", {"twice"}),
        ("java.util.List", "java.awt.List", None),
        ("List;", "List;\nimport java.io.*;", None),
        ("LIMIT = 1", "LIMIT = 2", {"LIMIT"}),
        ("Inner { }", "Inner { public java.util.Map<K, V> all; }", {"all"}),
        ("Inner { }", "Inner { private int size = count(null).size(); }", set()),
        ("Inner { }", "Inner { public int a = 1, b = 2; }", None),
        ("Inner { }", "Inner { public abstract void more() throws X; }", None),
        ("BASE = 1", "BASE = 2", None),
        ("int left", "long left", None),
        ("ONE, ", "", None),
        ("class Inner", "private class Inner", None),
        ("Inner { }", "Inner { abstract void more(); }", None),
        ('"b"', '"c"', None),
        ("package p", "package q", None),
    ],
)
def test_what_an_edit_shows_to_other_files(old, new, seen):
    assert SOURCE.count(old) == 1
    assert changed_members(outline_of(SOURCE), outline_of(SOURCE.replace(old, new))) == seen


@pytest.mark.parametrize("text", ["class A { void f() {", "class A { void f(", "// \\u000a class A {}"])
def test_a_source_that_cannot_be_read_has_no_outline(text):
    assert outline_of(text) is None
