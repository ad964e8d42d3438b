"""Reads gates from flowcast's JSON files and from our config, layer over layer."""

import difflib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lidar_engine.config import Config, load_config
from lidar_engine.core.errors import ConfigError
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import CONFIG_NAME
from lidar_engine.core.text import decode
from lidar_engine.gates.model import Gate, is_amount, is_command
from lidar_engine.source.jsonc import parse_jsonc

# Our key for each of flowcast's.
_JSON_KEYS = {
    "cmd": "cmd",
    "cwd": "cwd",
    "onFail": "on_fail",
    "autofixCmd": "autofix_cmd",
    "resumeCmd": "resume_cmd",
    "timeout": "timeout",
    "maxResumeAttempts": "max_resume_attempts",
    "onExhausted": "on_exhausted",
}
_REMARKS = ("$", "_", "//", "#")
_Folders = Iterable[str | os.PathLike[str]]


def load_gates(repo: str | os.PathLike[str], dirs: _Folders | None = None) -> list[Gate]:
    """The gates of `~/.flowcast`, then `repo/.flowcast`, then our config, merged field by field.

    `dirs` replaces the two folders in which `gates.json` is sought. Raises ConfigError.
    """
    root = Path(os.path.realpath(repo))
    if not root.is_dir():
        raise ConfigError(f"no such folder: {os.fspath(repo)!r}")
    return gates_of(root, load_config(root), [dirs] if isinstance(dirs, str | os.PathLike) else dirs)


def gates_of(root: Path, config: Config, dirs: _Folders | None = None) -> list[Gate]:
    folders = [Path(os.path.expanduser("~/.flowcast")), root / ".flowcast"] if dirs is None else dirs
    files = [Path(folder, "gates.json") for folder in folders]
    layers = [(os.fspath(file).removeprefix(f"{root}/"), _read_json(file), True) for file in files]
    layers.append((CONFIG_NAME if (root / CONFIG_NAME).exists() else "pyproject.toml", config.gates, False))
    fields: dict[str, dict[str, Any]] = {}
    sources: dict[str, dict[str, bool]] = {}
    for source, entries, is_json in layers:
        for name, entry in entries.items():
            fields.setdefault(name, {}).update(_fields(entry, f"{source}: gate {name!r}", is_json))
            sources.setdefault(name, {})[source] = is_json
    return [_gate(name, fields[name], root, sources[name]) for name in fields]


def merge_gates(builtin: Iterable[Gate] = (), project: Iterable[Gate] = ()) -> list[Gate]:
    """A project's gate replaces the built-in one of its name, in place; its other gates follow."""
    return list({gate.name: gate for gate in (*builtin, *project)}.values())


def _read_json(file: Path) -> Mapping[str, Any]:
    try:
        text = decode(file.read_bytes())
        document = parse_jsonc(text) if text.strip() else {}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise ConfigError(f"{file}: can't be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{file}: is not JSON: {str(error).replace('<string>:', 'line ')}") from error
    if isinstance(document, dict):
        inner = document.get("gates")
        # In a bare map, one gate may itself be called "gates".
        if isinstance(inner, list) or (isinstance(inner, dict) and not is_command(inner.get("cmd"))):
            document = inner
    if not isinstance(document, dict):
        raise ConfigError(f'{file}: must map names to gates, as in {{"test": {{"cmd": "npm test"}}}}')
    return {
        name: entry
        for name, entry in document.items()
        if not name.startswith(_REMARKS) or (isinstance(entry, dict) and "cmd" in entry)
    }


def _fields(entry: object, where: str, is_json: bool) -> dict[str, Any]:
    """One layer's part of a gate, under Gate's own field names."""
    if not isinstance(entry, dict):
        raise ConfigError(f"{where} must be {'an object' if is_json else 'a table'} with a cmd")
    keys = _JSON_KEYS if is_json else {key: key for key in _JSON_KEYS.values()}
    for key in entry.keys() - keys.keys():
        close = difflib.get_close_matches(key, keys, n=1, cutoff=0.75)
        # flowcast passes over keys that it doesn't know, such as a description.
        if not is_json or _spelling(key) in map(_spelling, keys):
            fix = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(keys)}"
            raise ConfigError(f"{where}: unknown key {key!r}; {fix}")
    fields = {keys[key]: value for key, value in entry.items() if key in keys}
    if "timeout" in fields:
        timeout = fields.pop("timeout")
        if timeout is not None and not is_amount(timeout):
            raise ConfigError(f"{where}: timeout must be a number of {'ms' if is_json else 'seconds'}")
        fields["timeout_ms"] = timeout if is_json else timeout * 1000
    if fields.get("on_exhausted") == "rollback":
        fields["on_exhausted"] = "throw"
    return fields


def _spelling(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


def _gate(name: str, fields: dict[str, Any], root: Path, sources: dict[str, bool]) -> Gate:
    given = {key: value for key, value in fields.items() if value is not None}
    where = " and ".join(sources)
    if "cmd" not in given:
        raise ConfigError(f"{where}: gate {name!r} has no cmd")
    cwd = given.pop("cwd", "")
    if not isinstance(cwd, str) or "\0" in cwd:
        raise ConfigError(f"{where}: gate {name!r}: cwd must be a folder's path")
    folder = Path(os.path.realpath(root / cwd))
    if not is_within(folder, root):
        raise ConfigError(f"{where}: gate {name!r}: cwd {cwd!r} is outside the project")
    try:
        return Gate(name, cwd=str(folder), **given)
    except ConfigError as error:
        prefix = f"gate {name!r}: "
        problem = str(error).removeprefix(prefix)
        if all(sources.values()):
            for theirs, ours in _JSON_KEYS.items():
                problem = problem.replace(ours, theirs)
        raise ConfigError(f"{where}: {prefix}{problem}") from None
