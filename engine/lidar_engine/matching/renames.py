"""Which files that appeared are files that vanished, judged by their content."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise, product

_WORD = re.compile(r"\w+")
_MIN_SIMILARITY = 0.5
_MAX_PAIRS_TO_TRY = 64


def find_renames(vanished: Mapping[str, str], appeared: Mapping[str, str]) -> dict[str, str]:
    """Old path -> new path, one to one. Both arguments map paths to texts."""
    if not vanished or not appeared:
        return {}
    by_text: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, files in enumerate((vanished, appeared)):
        for path, text in files.items():
            by_text[text][side].append(path)
    renames: dict[str, str] = {}
    for text, (olds, news) in by_text.items():
        pairs = dict(_by_path(olds, news))
        if text.strip():  # files with no content have only their names to go by
            taken = set(pairs.values())
            rest = sorted(set(olds) - pairs.keys()), sorted(set(news) - taken)
            pairs.update(zip(*rest, strict=False))
        renames |= pairs
    taken = set(renames.values())
    return renames | _by_similarity(
        {path: text for path, text in vanished.items() if path not in renames},
        {path: text for path, text in appeared.items() if path not in taken},
    )


def renamed_words(renames: Mapping[str, str]) -> set[tuple[str, str]]:
    """How the names of files and folders changed, as they show in paths and module names."""
    changes: set[tuple[str, str]] = set()
    for old, new in renames.items():
        before, after = _WORD.findall(old), _WORD.findall(new)
        changes.update(product(set(before) - set(after), set(after) - set(before)))
    return changes


def _by_path(olds: list[str], news: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs paths that alone share an ending, the longest endings first."""
    left = [{path: path.split("/") for path in paths} for paths in (olds, news)]
    for depth in range(max(map(len, left[0].values()), default=0), 0, -1):
        endings: defaultdict[tuple[str, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, paths in enumerate(left):
            for path, parts in paths.items():
                endings[tuple(parts[-depth:])][side].append(path)
        for old, new in endings.values():
            if len(old) == len(new) == 1:
                del left[0][old[0]], left[1][new[0]]
                yield old[0], new[0]


def _by_similarity(vanished: Mapping[str, str], appeared: Mapping[str, str]) -> dict[str, str]:
    if not vanished or not appeared:
        return {}
    # Words, unlike lines, come through a formatter unchanged.
    olds = {path: words_of(text) for path, text in vanished.items()}
    news = {path: words_of(text) for path, text in appeared.items()}
    namesakes = set(_by_path(list(olds), list(news)))
    few = len(olds) * len(news) <= _MAX_PAIRS_TO_TRY
    candidates = namesakes.union(product(olds, news) if few else _sharing_rare_words(olds, news))
    scored = [
        (similarity(olds[old], news[new]), (old, new) in namesakes, old, new) for old, new in candidates
    ]
    renames: dict[str, str] = {}
    taken = set()
    for score, _, old, new in sorted(scored, reverse=True):
        if score >= _MIN_SIMILARITY and old not in renames and new not in taken:
            renames[old] = new
            taken.add(new)
    return renames


def _sharing_rare_words(
    olds: Mapping[str, list[str]], news: Mapping[str, list[str]]
) -> Iterator[tuple[str, str]]:
    """A few likely partners for each old file, so that not every pair has to be compared."""
    holders = defaultdict(list)
    for path, words in news.items():
        for word in dict.fromkeys(words):
            holders[word].append(path)
    for path, words in olds.items():
        rarest = sorted((holders[word] for word in dict.fromkeys(words) if word in holders), key=len)
        votes = Counter(holder for paths in rarest[:16] if len(paths) <= 16 for holder in paths)
        yield from ((path, holder) for holder, _ in votes.most_common(2))


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def similarity(old: list[str], new: list[str]) -> float:
    """From 0 to 1: the share of pairs of neighbouring words that both have."""
    before, after = set(pairwise(["", *old])), set(pairwise(["", *new]))
    return 2 * len(before & after) / (len(before) + len(after)) if before and after else 0.0
