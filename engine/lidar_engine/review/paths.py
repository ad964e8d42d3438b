"""What a file's path and first lines say about how to judge it."""

import re

from lidar_engine.source.tree import is_never_source

_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|__mocks__|specs?|e2e|testdata|(?:__)?fixtures(?:__)?|benches)/"
    r"|(?:^|/)(?:test_[^/]*|conftest|tests?)\.(?:py|rs|[jt]s)$|_tests?\.\w+$|\.(?:test|spec|cy)(?:-d)?\.\w+$"
    r"|(?:Tests?|IT)\.java$"
)
_SAMPLE = re.compile(
    r"(?:^|/)(?:docs?|examples?|samples?|locales?|i18n|translations?)/|[._-](?:example|sample|template|dist)\b"
    r"|\.(?:mdx?|rst|adoc|txt|po|snap)$|(?:^|/)(?:README|CHANGELOG|PKG-INFO|METADATA)",
    re.IGNORECASE,
)
_CONFIG = re.compile(
    r"(?:^|/)(?:\.env[^/]*|[^/]*Dockerfile[^/]*|Makefile|\.?\w+rc|credentials|config)$"
    r"|\.(?:env|ya?ml|properties|ini|cfg|conf|cnf|toml|xml|config|(?:ba|z)?sh|service|tfvars)(?:\.\w+)?$"
)
_GENERATED_PATH = re.compile(r"[.-](?:min|bundle)\.[cm]?js$|(?:^|/)_?vendor(?:ed)?/|_pb2(?:_grpc)?\.py$")
_GENERATED_MARK = re.compile(r"@generated\b|(?i:\bgenerated\b.{0,120}\bdo not (?:edit|modify))")
_MINIFIED_LINE = 500


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def holds_samples(path: str) -> bool:
    """Tests, documentation and templates, where a simple password is made up."""
    return is_test(path) or bool(_SAMPLE.search(path.replace("/com/example/", "/")))


def is_settings(path: str) -> bool:
    """Formats in which a string needs no quotes."""
    return bool(_CONFIG.search(path))


def is_installed(path: str) -> bool:
    return any(is_never_source(folder) or folder == "site-packages" for folder in path.split("/")[:-1])


def is_generated(path: str, text: str) -> bool:
    minified = len(text) > 10 * _MINIFIED_LINE and len(text) > _MINIFIED_LINE * text.count("\n")
    return minified or bool(_GENERATED_PATH.search(path) or _GENERATED_MARK.search(text, 0, 600))
