"""Which of a client's environment variables are part of a checker's identity."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping

from lidar_engine.checking.project import Project, once_per_plan, real_place
from lidar_engine.checking.spec import Spec
from lidar_engine.core import globs

# For a command that we know nothing about: every variable but those below.
ANY_VARIABLE = "*"
# They differ with each terminal, shell, login and agent, or we set them ourselves.
_INCIDENTAL = """
    _ __CF* SHLVL PWD OLDPWD PS[1-4] PROMPT* HIST* LS_COLORS LESS* PAGER EDITOR VISUAL MAIL LIDAR_* GIT_*
    TERM* COLORTERM COLORFGBG COLUMNS LINES *TTY WINDOW* STY TMUX* ZELLIJ* SSH_* DISPLAY WAYLAND_* DBUS_*
    *SESSION* XDG_VTNR XDG_SEAT INVOCATION_ID JOURNAL_STREAM SYSTEMD_* XPC_* WSL_INTEROP WT_* LC_TERMINAL*
    ITERM_* KITTY_* WEZTERM_* ALACRITTY_* GHOSTTY_* GNOME_* KONSOLE_* VTE_* WARP_* VSCODE_* CURSOR_*
    STARSHIP_* ATUIN_* P9K_* _P9K_* DIRENV_* FNM_MULTISHELL_PATH
    CLAUDE* CODEX_* GEMINI_* OPENCODE* COPILOT_* QWEN_* AI_AGENT PYTEST_CURRENT_TEST
    NO_COLOR FORCE_COLOR CLICOLOR* LANG LANGUAGE LC_* PYTHONDONTWRITEBYTECODE
"""
_is_incidental = globs.matcher(tuple(_INCIDENTAL.split()))
# How JavaScript, a POM, a Gradle script and a Rust build script read a variable by its name, and in any way.
_READ_BY_NAME = re.compile(
    r"(?:\b(?:env|getenv\(\))\??\.(?=\w++(?!\())|rerun-if-env-changed="
    r"|\b(?:env\[|getenv\(\)(?:\[|\.get\()|(?:getenv|environmentVariable|(?:option_)?env!|var(?:_os)?)\()"
    r"""\s*["'])(\w+)"""
)
_READ = re.compile(r"process\.env\b|getenv\b|System\.env\b|environmentVariable|env::var")


def with_variables(spec: Spec, environ: Mapping[str, str]) -> Spec:
    """Returns the spec with a client's values. Clients that agree on them share one warm checker."""
    names = spec.variables.names
    is_named = globs.last_match(tuple(name for name in names if name != ANY_VARIABLE))
    takes_any = ANY_VARIABLE in names
    pinned = dict(spec.env)

    values = {}
    for name, value in environ.items():
        if name not in pinned and (is_named(name) or (takes_any and not _is_incidental(name))):
            values[name] = value
    if "PATH" in values:
        values["PATH"] = _real_folders(values["PATH"])
    search = pinned.get("PATH", environ.get("PATH", os.defpath))
    for program in spec.variables.programs:
        if found := shutil.which(program, path=search):
            values[f"PATH:{program}"] = real_place(found)
    return spec.with_values(tuple(sorted(values.items())))


def all_with_variables(specs: Iterable[Spec], environ: Mapping[str, str]) -> Iterator[Spec]:
    """Yields `with_variables` of each spec, worked out once for the many packages that ask the same."""
    known: dict[object, Spec] = {}
    for spec in specs:
        if (key := (spec.variables.names, spec.variables.programs, spec.env)) not in known:
            known[key] = with_variables(spec, environ)
        yield spec.with_values(known[key].variables.values)


def values_of(names: Iterable[str], environ: Mapping[str, str]) -> dict[str, str | None]:
    """Returns the values of variables that a tool was seen to read. PATH counts only by its programs."""
    return {name: environ.get(name) for name in names if name != "PATH" and not _is_incidental(name)}


def mentioned_in(project: Project, paths: Iterable[str]) -> Iterator[str]:
    """Yields the variables that these settings files read."""
    for path in paths:
        yield from _read_by(project, path)


@once_per_plan
def _read_by(project: Project, path: str) -> list[str]:
    text = project.read(path) or ""
    names = _READ_BY_NAME.findall(text)
    # A name that is destructured, or passed to a function, is spelled out somewhere in the file.
    if _READ.search(_READ_BY_NAME.sub("", text)):
        names += (word for word in re.findall(r"\b[A-Z][A-Z\d_]+\b", text) if not _is_incidental(word))
    return names


def _real_folders(search: str) -> str:
    """Returns PATH in a form that terminals share. They repeat folders, keep lost ones, and use links."""
    folders = []
    for folder in search.split(os.pathsep):
        if not os.path.isabs(folder):
            folders.append(folder)
        elif os.path.isdir(real := os.path.realpath(folder)):
            folders.append(real)
    return os.pathsep.join(dict.fromkeys(folders))
