"""Remembering what was read of earlier outputs changes no result."""

import json
import random

import pytest

from lidar_engine.checking import memory
from lidar_engine.checking.json_items import Items, JsonItems, parse_item
from lidar_engine.checking.output import Output
from support.formats import ended, reader
from support.projects import Folder

PATTERN = r"^(?P<file>[^:]+):(?P<line>\d+):(?P<column>\d+): (?P<message>.+)"
LINES = """\
{file}:{n}:1: error: wrong
{file}:{n}:1: note: see here
{file}:{n}:2 MD00{n} spaced
tool:{file}:{n}: named
{file}({n},1): error TS2322: wrong
  More about it, {n}.
{file}
  {n}:1  error  wrong  some-rule
{file}:{n}:3
Error: below its place
"""


def lines(rng):
    return rng.choice(LINES.split("\n")).format(
        file=rng.choice(["a.c", "b c", "../link/a.c"]), n=rng.randint(1, 3)
    )


def results(rng):
    place = {"artifactLocation": {"index": rng.randrange(2)}, "region": {"startLine": rng.randint(1, 9)}}
    return {"ruleIndex": 0, "message": {"text": "wrong"}, "locations": [{"physicalLocation": place}]}


def log(rng, found):
    rules = [{"id": rng.choice("AAAAB"), "defaultConfiguration": {"level": "error"}}]
    artifacts = [{"location": {"uri": name}} for name in ("a.c", rng.choice(["b.c"] * 4 + ["c.c"]))]
    return json.dumps(
        {"runs": [{"tool": {"driver": {"rules": rules}}, "artifacts": artifacts, "results": found}]}
    )


@pytest.mark.parametrize("form", ["gnu", "usual", "pattern", "sarif"])
def test_a_reader_that_has_seen_other_outputs_agrees_with_a_new_one(tmp_path, form):
    folder, rng = Folder(tmp_path.resolve() / "project").write({"a.c": ""}), random.Random(form)
    piece = results if form == "sarif" else lines
    warm, pieces = reader(folder, form, PATTERN), [piece(rng) for _ in range(30)]
    for _ in range(200):
        pieces[rng.randrange(30)] = piece(rng)
        if rng.random() < 0.1:
            folder.write({"b c": None if (folder.root / "b c").exists() else ""})
        if rng.random() < 0.1:
            link = tmp_path / "link"
            link.unlink() if link.is_symlink() else link.symlink_to(folder.root)
        done = ended(log(rng, pieces) if form == "sarif" else "\n".join(pieces), 0)
        assert warm(done) == reader(folder, form, PATTERN)(done) and warm(done).diagnostics


def test_only_new_lines_are_read_and_old_ones_are_not_kept_for_ever(tmp_path, monkeypatch):
    read, made, real = reader(Folder(tmp_path), "gnu"), [], Output.diagnostic
    monkeypatch.setattr(Output, "diagnostic", lambda *given: made.append(given[2]) or real(*given))
    monkeypatch.setattr(memory, "_SPARE_ANSWERS", 0)

    def lines_read(first):
        made.clear()
        read(ended("\n".join(f"a.c:{n}:1: wrong" for n in range(first, first + 10))))
        return len(made)

    counts = [lines_read(first) for first in range(1, 20)]
    assert counts[:10] == [10] + [1] * 9 and 10 in counts[10:]


def whole(value):
    if isinstance(value, Items):
        return list(map(parse_item, value))
    if isinstance(value, dict):
        return {key: whole(each) for key, each in value.items()}
    return list(map(whole, value)) if isinstance(value, list) else value


def outcome(parse, *given):
    try:
        return whole(parse(*given))
    except ValueError:
        return "malformed"


@pytest.mark.parametrize("indent", [None, 1])
def test_items_are_what_the_json_parser_finds_also_in_damaged_text(indent):
    rng, in_object, of_list = random.Random(indent or 0), JsonItems().in_object, JsonItems().of_list
    kinds = [{"n": 1}, {"n": 12}, {"text": '"found": [{}, '}, {"found": [{"n": 1}]}, {}, [], 1, 12, "]"]
    for _ in range(1500):
        items = rng.choices(kinds, k=rng.randrange(6))
        texts = [json.dumps(each, indent=indent) for each in (items, {"a": {"found": items}, "found": items})]
        texts[1] += ' and a banner, "found": [oops'
        for number, text in enumerate(texts):
            if rng.random() < 0.5:
                at = rng.randrange(1, len(text))
                texts[number] = (
                    text[:at] + rng.choice(["", ",", "]", " ", "{}"]) + text[at + rng.randrange(2) :]
                )
        assert outcome(of_list, texts[0]) == outcome(json.loads, texts[0])
        expected = outcome(lambda text: json.JSONDecoder().raw_decode(text)[0], texts[1])
        assert outcome(in_object, texts[1], 0, "found") == expected
