"""Matching as data: two versions of a project, in which `«` marks each error."""

import re

from lidar_engine.core.model import Diagnostic, Sighting
from lidar_engine.matching import match

_MARK = re.compile(r"«(?:([^«»\n]*)»)?")


def sightings(files):
    """`«` flags the character after it. `«words»` does so with a message of its own."""
    found, texts = [], {}
    for path, marked in files.items():
        texts[path] = text = _MARK.sub("", marked)
        for number, line in enumerate(marked.split("\n"), 1):
            marks = 0
            for mark in _MARK.finditer(line):
                column, marks = mark.start() - marks + 1, marks + len(mark[0])
                found.append(Sighting(Diagnostic(path, number, column, "E1", mark[1] or "wrong"), text))
    return found, texts


def told(before, after):
    """The places of the errors that count as new."""
    (old, _), (new, texts) = sightings(before), sightings(after)
    pairs = match(old, new, {path: texts[path] for path in before if path in texts})
    assert len(set(pairs.values())) == len(pairs), "an old error was used twice"
    return [f"{s.diagnostic.file}:{s.diagnostic.line}" for index, s in enumerate(new) if index not in pairs]
