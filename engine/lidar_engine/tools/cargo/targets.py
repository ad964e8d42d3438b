"""Which of a package's targets a command line builds, and whether a build finished them."""

from collections.abc import Collection, Sequence

from lidar_engine.tools.cargo.metadata import CargoTarget, Metadata

ALL_TARGETS = "--all-targets"
_KINDS = ("lib", "bin", "test", "example", "bench")
_PLURALS = {"--lib": "lib", "--bins": "bin", "--tests": "test", "--examples": "example", "--benches": "bench"}


def without(words: Sequence[str], unsupported: Collection[str], workspace: Metadata) -> list[str]:
    """The command line, with `--all-targets` narrowed to what can be built."""
    if not unsupported:
        return list(words)
    has_library = any(target.kind == "lib" for member in workspace.members for target in member.targets)
    kept = [] if "tests" in unsupported else ["--lib"] * has_library + ["--bins", "--tests", "--examples"]
    return [each for word in words for each in (kept if word == ALL_TARGETS else [word])]


def kinds_built(words: Sequence[str]) -> set[str]:
    if ALL_TARGETS in words:
        return set(_KINDS)
    flags = {word.partition("=")[0] for word in words}
    named = {kind for flag, kind in _PLURALS.items() if flag in flags or f"--{kind}" in flags}
    return {"lib", "bin"} | named


def lacks_unit_tests(
    target: CargoTarget, kinds: Collection[str], variants: Collection[tuple[object, bool]]
) -> bool:
    """Whether it was built only without them, as when a dev-dependency does not compile."""
    return "test" in kinds and target.has_tests and bool(variants) and not any(test for _, test in variants)
