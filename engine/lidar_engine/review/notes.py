"""What a review says beside its findings, such as what it left out."""

from collections import defaultdict

from lidar_engine.core.text import plural

_NAMED = 5


class Notes:
    def __init__(self) -> None:
        self.whole = True
        self._sentences: list[str] = []
        self._files: dict[str, dict[str, None]] = defaultdict(dict)

    def say(self, sentence: str, *, is_gap: bool = False) -> None:
        """A gap is something that should have been judged and was not."""
        self.whole &= not is_gap
        self._sentences.append(sentence if sentence.endswith(".") else f"{sentence}.")

    def skip(self, path: str, why: str, *, is_gap: bool = False) -> None:
        self.whole &= not is_gap
        self._files[why][path] = None

    def sentences(self) -> tuple[str, ...]:
        listed = []
        for why, paths in self._files.items():
            more = f" and {plural(len(paths) - _NAMED, 'other')}" if len(paths) > _NAMED else ""
            listed.append(f"{why}: {', '.join(sorted(paths)[:_NAMED])}{more}.")
        return tuple(dict.fromkeys([*self._sentences, *listed]))
