"""Which settings make a checker strict or lax, and which errors each of them decides. Data, mostly."""

import re
from dataclasses import dataclass
from typing import Literal

from lidar_engine.source.settings import Setting

# on/off: true is strict / true is lax. level: error, warning or off. skips/selects: a list of rule codes.
# excludes/includes: a list of paths. mode: a word of `_MODES`. script: a command that checks.
Kind = Literal["on", "off", "level", "skips", "selects", "excludes", "includes", "mode", "script", "flag"]

_NULLS = r"TS(253[123]|1804[789]|2454|272[123]|2769) |TS\d+ .*\b(null|undefined)\b"
_IMPLICIT_ANY = r"TS70(0[5689]|1[0135-9]|2[2-6]|3[1-4]|5[1-35]) "
# Options that `strict` turns on, each with the errors that it finds, as "CODE message".
TS_STRICT = {
    "noImplicitAny": _IMPLICIT_ANY,
    "strictNullChecks": _NULLS,
    "strictFunctionTypes": r"TS\d+ .*Types of parameters",
    "strictBindCallApply": r"TS2769 ",
    "strictPropertyInitialization": r"TS256[45] ",
    "noImplicitThis": r"TS2683 ",
    "useUnknownInCatchVariables": r"TS(18046|2571) ",
}
MYPY_STRICT = {
    "disallow_untyped_defs": "no-untyped-def ",
    "disallow_incomplete_defs": "no-untyped-def ",
    "disallow_untyped_calls": "no-untyped-call ",
    "disallow_untyped_decorators": "untyped-decorator |misc Untyped decorator",
    "disallow_any_generics": "type-arg ",
    "disallow_subclassing_any": "misc Class cannot subclass",
    "check_untyped_defs": r"(?!no-untyped|import|syntax)",
    "warn_return_any": "no-any-return ",
    "warn_unused_ignores": "unused-ignore ",
    "warn_redundant_casts": "redundant-cast ",
    "strict_equality": "comparison-overlap ",
}
# A switch that is not here may hide any of its tool's errors.
DECIDES = {
    **TS_STRICT,
    **MYPY_STRICT,
    "strict": "|".join(
        [*TS_STRICT.values(), *(v for k, v in MYPY_STRICT.items() if k != "check_untyped_defs")]
    ),
    "noUnusedLocals": r"TS(6133|6138|619[2689]) ",
    "noUnusedParameters": r"TS(6133|6198) ",
    "noImplicitReturns": r"TS7030 ",
    "noImplicitOverride": r"TS411[45] ",
    "noFallthroughCasesInSwitch": r"TS7029 ",
    "noUncheckedIndexedAccess": _NULLS,
    "noPropertyAccessFromIndexSignature": r"TS4111 ",
    "exactOptionalPropertyTypes": r"TS\d+ .*exactOptionalPropertyTypes",
    "allowUnreachableCode": r"TS(7027|2695) ",
    "allowUnusedLabels": r"TS7028 ",
    "ignore_missing_imports": "import",
    "strict_optional": r".*\b(None|Optional)\b",
    "implicit_optional": r".*\bNone\b",
    "warn_unreachable": "unreachable ",
    "warn_no_return": "return ",
}
ONLY_IN = {"skipLibCheck": r"\.d\.[cm]?ts$", "checkJs": r"\.[cm]?jsx?$"}

_SCRIPT_FILES = r"\.([cm]?[jt]sx?|vue|svelte|astro|json|css) "
_PYTHON_TYPES = r"\.pyi? (?![A-Z]+\d+$)"
# tool -> its errors, as "path CODE".
ERRORS_OF = {
    "tsc": r" TS\d+$",
    "eslint": rf"{_SCRIPT_FILES}(?!TS\d+$)",
    "biome": rf"{_SCRIPT_FILES}(?!TS\d+$)",
    "mypy": rf"{_PYTHON_TYPES}(?!report)",
    "pyright": r"\.pyi? report",
    "ty": _PYTHON_TYPES,
    "ruff": r"\.(pyi?|ipynb) [A-Z]+\d+$",
    "cargo": r"\.rs ",
    "golangci": r"\.go ",
    "javac": r"\.java ",
    "scripts": "",
    "harness": "",
}
# (file name, start of the key, tool). Keys in `_KINDS` follow that start.
_HOMES = [
    (r"[tj]sconfig.*\.json", "", "tsc"),
    (r"eslint\.config\.[cm]?[jt]s|\.(es|ox)lintrc(\.\w+)?|\.eslintignore|oxlint\.config\.ts", "", "eslint"),
    (r"package\.json", r"eslintConfig\.", "eslint"),
    (r"package\.json", r"scripts\.", "scripts"),
    (r"\.?biome\.jsonc?", "", "biome"),
    (r"\.?mypy\.ini|setup\.cfg", r"(overrides\.)?mypy\.", "mypy"),
    (r"pyproject\.toml", r"tool\.mypy\.(overrides\.)?", "mypy"),
    (r"pyrightconfig\.json", "", "pyright"),
    (r"pyproject\.toml", r"tool\.(based)?pyright\.", "pyright"),
    (r"(ty|pyrefly)\.toml", "", "ty"),
    (r"pyproject\.toml", r"tool\.(ty|pyrefly)\.", "ty"),
    (r"\.?ruff\.toml", "", "ruff"),
    (r"pyproject\.toml", r"tool\.ruff\.", "ruff"),
    (r"\.flake8|setup\.cfg|tox\.ini", r"flake8\.", "ruff"),
    (r"Cargo\.toml", r"(workspace\.)?lints\.", "cargo"),
    (r"\.golangci\.(ya?ml|toml|json)", "", "golangci"),
    (r"pom\.xml|build\.gradle(\.kts)?", "", "javac"),
    (r"lidar-harness\.toml", "", "harness"),
    (r"pyproject\.toml", r"tool\.lidar-harness\.", "harness"),
]
_KINDS: dict[str, list[tuple[str, Kind]]] = {
    "tsc": [
        (r"compilerOptions\.(strict\w*|no(Implicit|Unused|Unchecked|Fallthrough|Property)\w+)", "on"),
        (r"compilerOptions\.(exactOptionalPropertyTypes|useUnknownInCatchVariables|checkJs)", "on"),
        (r"vueCompilerOptions\.strictTemplates", "on"),
        (
            r"compilerOptions\.(noCheck|skipLibCheck|allowUnreachableCode|allowUnusedLabels|suppress\w+)",
            "off",
        ),
        ("exclude", "excludes"),
        (r"include|files|references\.path", "includes"),
    ],
    "eslint": [(r"(overrides\.)?(rules|categories)\..+", "level"), ("ignores|ignorePatterns", "excludes")],
    "biome": [
        (r"(overrides\.)?linter\.(enabled|rules\.recommended)", "on"),
        (r"(overrides\.)?linter\.rules\..+", "level"),
        (r"(files|linter)\.(ignore|includes)", "excludes"),
    ],
    "mypy": [
        (r"strict\w*|disallow_\w+|check_untyped_defs|warn_(?!unused_configs)\w+|no_implicit_\w+", "on"),
        (r"ignore_errors|ignore_missing_imports|allow_\w+|implicit_optional", "off"),
        ("disable_error_code", "skips"),
        ("enable_error_code", "selects"),
        ("exclude", "excludes"),
        ("files", "includes"),
    ],
    "pyright": [
        (r"(executionEnvironments\.)?report\w+", "level"),
        ("typeCheckingMode", "mode"),
        ("exclude|ignore", "excludes"),
        ("include", "includes"),
    ],
    "ty": [(r"(overrides\.)?(rules|errors)\..+", "level"), (r"src\.exclude|project.excludes", "excludes")],
    "ruff": [
        (r"(lint\.)?(extend.)?(ignore|per.file.ignores(\..+)?)", "skips"),
        (r"(lint\.)?(extend.)?select", "selects"),
        (r"(lint\.)?(extend.)?exclude", "excludes"),
    ],
    "cargo": [(r"\w+\..+", "level")],
    "golangci": [
        (r"linters\.disable|(issues\.exclude-rules|linters\.exclusions\.rules)\.linters", "skips"),
        (r"linters\.enable", "selects"),
        (r"issues\.exclude-(dirs|files)|linters\.exclusions\.paths", "excludes"),
    ],
    "javac": [("flags", "flag")],
    "scripts": [(r"(type-?check|tsc|lint|check|test).*", "script")],
    "harness": [(r"checkers\..+\.enabled", "on"), ("exclude", "excludes")],
}
_LEVELS = {
    **dict.fromkeys(("off", "0", "false", "none", "ignore", "allow"), 0),
    **dict.fromkeys(("warn", "warning", "1", "info", "information", "hint"), 1),
    **dict.fromkeys(("error", "2", "true", "on", "deny", "forbid"), 2),
}
_MODES = {"off": 0, "basic": 1, "standard": 2, "recommended": 3, "strict": 3, "all": 4}


@dataclass(frozen=True, slots=True)
class Dial:
    """A setting that bears on strictness. At rank 0 it hides errors; a higher rank finds more."""

    tool: str
    kind: Kind
    name: str  # the option, the rule, or the list
    item: str  # in a list: the code or the path
    scope: tuple[str, ...]
    value: str
    rank: int

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for the same dial at another rank. `select` and `extend-select` are one list."""
        return self.tool, self.kind, self.item or self.name, self.scope


def is_config(path: str) -> bool:
    return any(re.fullmatch(file, path.rpartition("/")[2]) for file, _, _ in _HOMES)


def dials(path: str, settings: list[Setting]) -> list[Dial]:
    homes = [(start, tool) for file, start, tool in _HOMES if re.fullmatch(file, path.rpartition("/")[2])]
    found = []
    for start, tool in homes:
        kinds = [(re.compile(f"{start}(?:{key})"), kind) for key, kind in _KINDS[tool]]
        for setting in settings:
            kind = next((kind for key, kind in kinds if key.fullmatch(setting.key)), None)
            if kind and (dial := _dial(tool, kind, setting)):
                found.append(dial)
    return found


def _dial(tool: str, kind: Kind, setting: Setting) -> Dial | None:
    name, value, scope = setting.name, setting.value, setting.scope
    item, rank = "", None
    if kind in ("on", "off") and value.lower() in ("true", "false"):
        rank = int((value.lower() == "true") == (kind == "on"))
        name = setting.key.removeprefix("tool.lidar-harness.") if tool == "harness" else name
    elif kind == "level":
        # A rule's own options come after its level, or under its name.
        if setting.position or name == "priority" or ".options." in setting.key:
            return None
        if tool == "eslint" and (value in ("true", "false") or not setting.key.endswith(f"s.{name}")):
            return None
        name = setting.key.split(".")[-2] if name == "level" else name
        rank = _LEVELS.get(value.lower())
    elif kind == "mode":
        rank = _MODES.get(value)
    elif kind == "script":
        rank = (
            0
            if re.search(r"\|\|\s*(true|:|exit 0|echo)|--noCheck|^(true|exit 0|echo [^&;|]*)$", value)
            else 1
        )
    elif kind == "flag":
        item, rank = value, 0 if re.search(r"nowarn|:none|[:,]-|Error>false|Warning>false", value) else 1
    elif kind in ("skips", "selects", "excludes", "includes"):
        if tool == "biome" and name == "includes" and not value.startswith("!"):
            return None
        if "ignores." in setting.key and kind == "skips":
            name, scope = "per-file-ignores", (name,)
        item, rank = value.lstrip("!"), int(kind in ("selects", "includes"))
    return None if rank is None else Dial(tool, kind, name, item, scope, value, rank)
