import pytest

from lidar_engine.source.jsonc import parse_jsonc, read_table


@pytest.mark.parametrize(
    "text",
    [
        '{"a": ["http://x/*", ",]"]}',
        '// first\n{"a": /* "b" */ ["http://x/*", ",]",], // last\n}',
        "{a: ['http://x/*', ',]']}",
    ],
)
def test_comments_and_commas_go_and_strings_stay(text):
    assert parse_jsonc(text) == {"a": ["http://x/*", ",]"]}


def test_a_mistake_names_its_line():
    with pytest.raises(ValueError, match=":3"):
        parse_jsonc('/* one\ntwo */ {\n"a": }')


@pytest.mark.parametrize("text", [None, "", '{"a": ', "[1]", "[" * 100_000], ids=lambda text: str(text)[:9])
def test_what_is_no_table_reads_as_empty(text):
    assert read_table(text) == {}
