import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.core.errors import ConfigError
from lidar_watcher.agents.install.jsonc import Document

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(max_size=4)
    | st.sampled_from(["//", "/*", '"}', "\\"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.sampled_from("abcd"), VALUES, min_size=1, max_size=4)
GAPS = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", " // note, }\n", ' /* "note" */ '])


def spell(value, draw):
    """With any gap between any two tokens."""

    def spaced(text):
        return draw(GAPS) + text + draw(GAPS)

    if isinstance(value, dict):
        items = [spaced(json.dumps(key)) + ":" + spaced(spell(item, draw)) for key, item in value.items()]
    elif isinstance(value, list):
        items = [spaced(spell(item, draw)) for item in value]
    else:
        return json.dumps(value)
    opener, closer = "{}" if isinstance(value, dict) else "[]"
    return opener + ",".join(items) + ("," if items and draw(st.booleans()) else "") + draw(GAPS) + closer


@given(OBJECTS, VALUES, st.data())
def test_adding_and_removing_keeps_every_value_and_comment(value, added, data):
    text = spell(value, data.draw)
    document = Document(text)
    assert document.get([]) == value
    document.set(["new", "inner"], added)
    assert document.get([]) == value | {"new": {"inner": added}}
    characters = iter(document.text)
    assert all(character in characters for character in text), "text is only inserted"
    document.remove(["new", "inner"])
    assert document.get([]) == value
    assert document.text.count("note") == text.count("note")


@given(OBJECTS, st.data())
def test_any_member_can_be_removed(value, data):
    document = Document(spell(value, data.draw))
    key = data.draw(st.sampled_from(sorted(value)))
    document.remove([key])
    assert document.get([]) == {name: item for name, item in value.items() if name != key}


@given(OBJECTS, st.sampled_from([None, 2, 4, "\t"]))
def test_plain_json_stays_as_its_formatter_writes_it(value, indent):
    text = json.dumps(value, indent=indent)
    document = Document(text)
    document.append(["new", "list"], {"key": [1]})
    assert document.text == json.dumps(value | {"new": {"list": [{"key": [1]}]}}, indent=indent)
    document.remove(["new", "list", 0])
    assert document.text == text


def test_a_comment_stays_with_the_line_that_it_was_on():
    document = Document('{\n  "a": 1 // why\n}\n')
    document.set(["b"], 2)
    assert document.text == '{\n  "a": 1, // why\n  "b": 2\n}\n'


def test_the_last_of_two_equal_keys_is_edited():
    document = Document('{"a": {"x": 1}, "a": {"y": 2}}')
    document.set(["a", "z"], 3)
    assert json.loads(document.text) == {"a": {"y": 2, "z": 3}}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{\n  "a": 1\n  "b": 2\n}', "line 3, column 3: expected `,` or `}`"),
        ('{"a": ', "expected a JSON value"),
        ("{'a': 1}", "expected a key in double quotes"),
        ('{"a" 1}', "expected `:`"),
        ('{"a": [1,,]}', "expected a JSON value"),
        ('{"a": "open}', "expected a JSON value"),
        ("{} /* open", "expected the end of the file"),
        ("[]", "expected an object"),
        ('{"a":' * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_broken_text_is_refused_with_its_place(text, complaint):
    with pytest.raises(ConfigError) as refusal:
        Document(text)
    assert complaint in str(refusal.value)
