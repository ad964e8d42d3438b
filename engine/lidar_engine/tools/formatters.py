"""The formatters whose verdict we tell. Each is given a file's text on stdin, and so rewrites nothing."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.project import Project
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import go, node, python, rust
from lidar_engine.ecosystems.python.packages import strings_at

# Takes the project, the command's folder and arguments, and a file as the project names it.
_ForFile = Callable[[Project, str, Arguments, str], Sequence[str] | None]
_BLACK_SKIPS = r"/(\.eggs|\.ipynb_checkpoints|\.vscode|__pypackages__|_build|buck-out|build|dist|venv)/"


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Formatter:
    program: str
    ecosystem: Ecosystem
    # With none, it passes over a file that it does not know.
    suffixes: tuple[str, ...] = ()
    flags: Flags
    # With spaces between, and before the project's flags: to print the text of file {}, and to mend files.
    printing: str
    mending: str
    # More flags for one file; None if it leaves that file out.
    for_file: _ForFile = lambda project, folder, arguments, path: ()
    # Flags that only `for_file` reads.
    withheld: tuple[str, ...] = ()
    # What it says, failing, of a file that is none of its business.
    passes_over: str = "(?!)"
    # It finds the settings for stdin from the folder that it runs in.
    runs_beside_file: bool = False


def _black_takes(project: Project, folder: str, arguments: Arguments, path: str) -> Sequence[str] | None:
    """It applies only `force-exclude` to stdin."""
    configs = [posixpath.join(up, "pyproject.toml") for up in upward(path)[1:]]
    configs = [posixpath.join(folder, name) for name in arguments.values("--config")] or configs
    tables = ((posixpath.dirname(each), (project.read_toml(each) or {}).get("tool", {})) for each in configs)
    home, tools = next((each for each in tables if "black" in each[1]), ("", {}))

    def matches(key: str, usual: str) -> bool:
        given = arguments.values(f"--{key}") or strings_at(
            tools, f"black.{key}", f"black.{key.replace('-', '_')}"
        )
        pattern = given[-1] if given else usual
        seen = "/" + posixpath.relpath(f"/{path}", f"/{home}")
        parts = (seen, *(f"{up}/" for up in upward(seen)[1:-1]))
        return bool(pattern) and any(
            re.search(pattern, part, re.VERBOSE * ("\n" in pattern)) for part in parts
        )

    is_taken = matches("include", r"\.pyi?$") and not (
        matches("exclude", _BLACK_SKIPS) or matches("extend-exclude", "")
    )
    return () if is_taken else None


def _edition(project: Project, folder: str, arguments: Arguments, path: str) -> Sequence[str] | None:
    """As `cargo fmt` would give it."""
    above = [up for up in upward(path)[1:] if project.has(posixpath.join(up, "Cargo.toml"))]
    manifests = [project.read_toml(posixpath.join(up, "Cargo.toml")) or {} for up in above]
    if not above or not isinstance(package := manifests[0].get("package"), Mapping):
        return None
    members = next(
        (m for top, m in rust.workspaces(project).items() if above[0] in m and top in upward(folder)), ()
    )
    chosen = arguments.values("-p", "--package")
    if not members or (chosen and package.get("name") not in chosen):
        return None
    is_shared = isinstance(package.get("edition"), Mapping)
    editions = (
        strings_at(manifests, "workspace.package.edition") if is_shared else strings_at(package, "edition")
    )
    return [f"--edition={next(iter(editions), '2015')}"]


_RUSTFMT = Formatter(
    program="rustfmt",
    ecosystem=rust.RUST,
    suffixes=(".rs",),
    flags=Flags(
        valued="--edition --style-edition --config",
        dropped_switches="--check -l --files-with-diff -q --quiet -v --verbose --all",
        dropped_valued="--emit --color --message-format",
    ),
    printing="--emit=stdout",
    mending="",
    runs_beside_file=True,
)
_GOFMT = Formatter(
    program="gofmt",
    ecosystem=go.GO,
    suffixes=(".go",),
    flags=Flags(switches="-s", valued="-r", dropped_switches="-l -d -e -w -n -x"),
    printing="",
    mending="-w",
)
# By the command that a project runs.
FORMATTERS = {
    "prettier": Formatter(
        program="prettier",
        ecosystem=node.NODE,
        flags=Flags(
            switches="""--no-{config,editorconfig,semi,bracket-spacing} --{,jsx-}single-quote --use-tabs
                --bracket-same-line --{require,insert}-pragma --single-attribute-per-line""",
            valued="""--config{,-precedence} --ignore-path --plugin --parser --{print,tab}-width
                --trailing-comma --arrow-parens --end-of-line --prose-wrap --quote-props""",
            dropped_switches="""-c --check -l --list-different -w --write -u --ignore-unknown --cache
                --no-error-on-unmatched-pattern --no-color --experimental-cli""",
            dropped_valued="--log-level --loglevel --cache-{location,strategy} --plugin-search-dir",
        ),
        printing="--stdin-filepath={}",
        mending="--write",
        passes_over="No parser could be inferred",
    ),
    "biome": Formatter(
        program="biome",
        ecosystem=node.NODE,
        flags=Flags(
            valued="--config-path --indent-* --line-* --*-style --semicolons --formatter-enabled",
            dropped_switches="""--write --fix --apply* --unsafe --changed --staged --verbose
                --error-on-warnings --no-errors-on-unmatched""",
            dropped_valued="""--reporter --colors --max-diagnostics --diagnostic-level --since
                --log-* --vcs-* --files-ignore-unknown --{linter,assist,organize-imports}-enabled
                --enforce-assist""",
            verbs=dict.fromkeys(("format", "check", "ci"), ""),
        ),
        printing="format --stdin-file-path={}",
        mending="format --write",
        for_file=lambda project, folder, given, path: (
            None if given.last("--formatter-enabled") == "false" else ()
        ),
        withheld=("--formatter-enabled",),
        passes_over="formatter is currently disabled",
    ),
    "ruff": Formatter(
        program="ruff",
        ecosystem=python.PYTHON,
        suffixes=(".py", ".pyi", ".ipynb"),
        flags=Flags(
            switches="--{,no-}preview --isolated",
            valued="--config --{,extend-}exclude --line-length --target-version",
            dropped_switches="""--check --diff -n --no-cache -q --quiet -v --verbose --force-exclude
                --exit-non-zero-on-{format,fix} --respect-gitignore""",
            dropped_valued="--cache-dir --output-format --color",
            verbs={"format": ""},
        ),
        printing="format --no-cache --force-exclude --stdin-filename={}",
        mending="format",
    ),
    "black": Formatter(
        program="black",
        ecosystem=python.PYTHON,
        suffixes=(".py", ".pyi"),
        flags=Flags(
            switches="-S -C -x --skip-* --preview --unstable",
            valued="--config -l --line-length -t --target-version --{,extend-,force-}exclude --include",
            dropped_switches="--check --diff --{,no-}color -q --quiet -v --verbose --fast --safe --no-cache",
            dropped_valued="-W --workers --required-version",
            respell=(r"^(-[lt])(?=[^=])", r"\1="),
        ),
        printing="--quiet --fast --stdin-filename={} -",
        mending="",
        for_file=_black_takes,
    ),
    "gofmt": _GOFMT,
    "go": replace(_GOFMT, flags=replace(_GOFMT.flags, verbs={"fmt": ""})),
    "rustfmt": _RUSTFMT,
    "cargo": replace(
        _RUSTFMT,
        flags=replace(_RUSTFMT.flags, valued="--style-edition --config -p --package", verbs={"fmt": ""}),
        for_file=_edition,
        withheld=("-p", "--package"),
    ),
}
