"""The project's settings: the only place that reads them."""

import shlex
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from lidar_engine.errors import ConfigError
from lidar_engine.places import CONFIG_NAME
from lidar_engine.text import read_source

Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Command = Annotated[list[str], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)]
Globs = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class CheckerSettings(_Table):
    enabled: bool = True
    command: Command | None = None
    format: Literal["gnu", "sarif"] | None = None
    pattern: str | None = None
    include: Globs | None = None
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    cwd: str | None = None
    env: dict[str, str] = {}


class ReviewSettings(_Table):
    disable: list[str] = []


class Config(_Table):
    debounce: Seconds = 0.05
    wait: Seconds = 30
    hook_wait: Seconds = 3
    exclude: Globs = []
    auto_reset_threshold: Annotated[int, Field(ge=0)] = 15
    review_every: Annotated[int, Field(ge=0)] = 3
    fail_on: Literal["error", "warning"] = "error"
    idle_exit: Seconds = 600
    memory_budget_mb: Annotated[int, Field(gt=0)] = 4096
    checkers: dict[str, CheckerSettings] = {}
    review: ReviewSettings = ReviewSettings()
    # Checked by `lidar_engine.gates`, since a gate may be completed by another layer.
    gates: dict[str, Any] = {}


CONFIG_FILES = (CONFIG_NAME, "pyproject.toml")


def load_config(root: Path) -> Config:
    """Raises ConfigError, which names the file, the key and the fix."""
    for name in CONFIG_FILES:
        text = read_source(root / name)
        if text is None or (name != CONFIG_NAME and "lidar-harness" not in text):
            continue
        try:
            table = tomllib.loads(text)
            if name != CONFIG_NAME:
                table = table.get("tool", {}).get("lidar-harness", {})
            return Config.model_validate(table)
        except (tomllib.TOMLDecodeError, ValidationError) as error:
            raise ConfigError(f"{name}: {error}") from error
    return Config()
