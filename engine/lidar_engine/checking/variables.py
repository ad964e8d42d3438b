"""Which of a client's environment variables are part of a checker's identity."""

from collections.abc import Mapping
from dataclasses import replace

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


def with_variables(spec: Spec, environ: Mapping[str, str]) -> Spec:
    """Clients that agree on these variables get equal specs, and so share one warm checker."""
    is_named = globs.matcher(tuple(name for name in spec.variable_names if name != ANY_VARIABLE))
    is_incidental, takes_any = globs.matcher(tuple(_INCIDENTAL.split())), ANY_VARIABLE in spec.variable_names
    names = (name for name in environ if is_named(name) or (takes_any and not is_incidental(name)))
    return replace(spec, variables=tuple((name, environ[name]) for name in sorted(names)))
