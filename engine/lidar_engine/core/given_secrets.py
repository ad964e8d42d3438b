"""The values of the secret-looking variables that our child processes were given, which get masked."""

from collections.abc import Mapping
from functools import lru_cache

from lidar_engine.core import secret_shapes as shapes

_LONGEST = 4096
# A shorter plain word, such as `postgres`, is everywhere in output, and hides nothing.
_SHORTEST_PHRASE = 12

_given: frozenset[str] = frozenset()


def note_given(environ: Mapping[str, str]) -> None:
    global _given
    found = {secret for name, value in environ.items() for secret in _secrets_in(name, value)}
    if not found <= _given:
        _given = _given | found


def given_secrets() -> frozenset[str]:
    return _given


@lru_cache(maxsize=2048)
def _secrets_in(name: str, value: str) -> tuple[str, ...]:
    value = value[:_LONGEST]
    candidates = [url["value"] for url in (*shapes.url_passwords(value), *shapes.connection_passwords(value))]
    if shapes.kind_of_name(name) and not value.startswith(("/", "~/", "http://", "https://")):
        candidates += value.split("\n")  # a key is printed line by line
    return tuple(
        each for each in candidates if len(each) >= _SHORTEST_PHRASE or shapes.looks_like_password(each)
    )
