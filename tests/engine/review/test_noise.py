"""Changes that look like faults and are none, each beside the fault that it resembles."""

import pytest

from lidar_engine.core.masking import mask
from support.reviewing import password, token

SEPARATE = {
    "tests/test_a.py": "".join(
        f'def test_{name}():\n    """Of {name} input."""\n    assert parse("{text}") == {value}\n\n\n'
        for name, text, value in [("hex", "0x10", 16), ("octal", "0o17", 15), ("binary", "0b11", 3)]
    ),
    "src/a.test.ts": "".join(
        f'it("{name}", () => {{\n  expect(parse("{text}")).toBe({value});\n}});\n'
        for name, text, value in [("hex", "0x10", 16), ("octal", "0o17", 15), ("binary", "0b11", 3)]
    ),
}
MERGED = {
    "tests/test_a.py": '@pytest.mark.parametrize("text, value", [%s])\n'
    "def test_parse(text, value):\n    assert parse(text) == value\n",
    "src/a.test.ts": 'it.each([%s])("parses", (text, value) => {\n  expect(parse(text)).toBe(value);\n});\n',
}


def rules(found):
    return [(finding.rule, finding.line) for finding in found.findings]


@pytest.mark.parametrize("path", SEPARATE)
def test_tests_merged_into_a_parametrised_one_are_not_deleted(projects, review, path):
    project = projects.plain({path: SEPARATE[path]})
    project.write({path: MERGED[path] % '["0x10", 16], ["0o17", 15], ["0b11", 3]'})
    assert rules(review(project)) == []
    project.write({path: MERGED[path] % '["0x10", 16], ["0o17", 15]'})
    [finding] = review(project).findings
    assert "1 test deleted" in finding.message and "binary" in finding.message


def test_other_scanners_marks_are_honoured(projects, review):
    marks = (
        "  # gitleaks:allow",
        "  # pragma: allowlist secret",
        "\n# pragma: allowlist nextline secret",
        "",
        "",
    )
    lines = [f'key{n}_api_key = "{token(32, seed=n)}"{mark}\n' for n, mark in enumerate(marks)]
    assert rules(review(projects.plain({}).write({"a.py": "".join(lines)}))) == [("secret", 3), ("secret", 6)]


@pytest.mark.parametrize(
    "form",
    [
        '"Server=db;User ID=shop;Password={};"',
        '"Driver=x;UID=shop;PWD={}"',
        '"jdbc:postgresql://db/shop?user=shop&password={}"',
        '"host=db dbname=shop password={} sslmode=require"',
    ],
)
def test_a_password_in_a_connection_string(projects, review, form):
    secret = token(14)
    values = (secret, "${DB_PASSWORD}", "{password}", "%s", "password")
    project = projects.plain({}).write({"a.py": "".join(f"link = {form.format(each)}\n" for each in values)})
    assert rules(review(project)) == [("url-password", 1)]
    assert secret not in mask(form.format(secret)) and password() not in mask(form.format(password()))


def test_a_keyword_argument_is_no_connection_string(projects, review):
    code = "connect(host=host1, password=password1)\nconnect(\n    host=host1,\n    password=secrets2,\n)\n"
    assert rules(review(projects.plain({}).write({"a.py": code}))) == []
