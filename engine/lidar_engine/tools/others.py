"""The comments and settings that no tool's record holds."""

from dataclasses import replace

from lidar_engine.checking.leniency import Directive, Strictness
from lidar_engine.tools.eslint import BULK_SUPPRESSIONS

# By language.
SUPPRESSIONS = {
    "go": (Directive(r"^//go:build ignore\b", "//go:build ignore", "file"),),
}
_OUR_CONFIG = {r"lidar-harness\.toml": "", r"pyproject\.toml": r"tool\.lidar-harness\."}
# For settings that remove a checker: none of its errors is seen to go.
_NONE = "(?!)"
STRICTNESS = (
    Strictness(
        errors=_NONE,
        files={r"package\.json": r"scripts\."},
        keys={r"(type-?check|tsc|lint|check|test).*": "script"},
    ),
    Strictness(
        errors=_NONE,
        files=_OUR_CONFIG,
        keys={r"checkers\..+\.enabled": "on"},
        on_by_default=("enabled",),
        normalise=lambda setting, kind: replace(
            setting, name=setting.key.removeprefix("tool.lidar-harness.")
        ),
    ),
    Strictness(errors="", files=_OUR_CONFIG, keys={"exclude": "excludes"}),
    Strictness(errors=_NONE, files=_OUR_CONFIG, keys={r"checkers\..+\.ignore": "skips"}),
    BULK_SUPPRESSIONS,
)
