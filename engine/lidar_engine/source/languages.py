"""Which files are source code, and in which language. Prose, data, markup and styles are none."""

import posixpath
from collections.abc import Collection

_SUFFIXES = {
    "typescript": "ts tsx mts cts vue svelte astro",
    "javascript": "js jsx mjs cjs",
    "python": "py pyi",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "kotlin": "kt",
    "c": "c h cc cpp cxx hh hpp hxx m mm",
    "shell": "sh bash zsh",
    "other": "rb php cs fs swift scala dart lua pl ex exs erl hs ml clj jl r zig nim",
}
_LANGUAGES = {f".{suffix}": name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
LANGUAGES = tuple(_SUFFIXES)


def source_language(path: str) -> str | None:
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower())


def names_in(languages: Collection[str]) -> list[str]:
    """Globs of the names that their files have."""
    return [f"*{suffix}" for suffix, language in _LANGUAGES.items() if language in languages]
