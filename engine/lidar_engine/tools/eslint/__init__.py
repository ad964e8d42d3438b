"""ESLint, with flat or legacy config."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.leniency import CODES, SLASHES, Directive, SettingKind, Strictness
from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import nesting
from lidar_engine.checking.spec import Extent, Inputs, Spec, VersionSource
from lidar_engine.checking.tool import Tool
from lidar_engine.checking.variables import mentioned_in
from lidar_engine.core import globs
from lidar_engine.core.graphs import reachable
from lidar_engine.core.paths import is_within, upward
from lidar_engine.ecosystems import node
from lidar_engine.source.settings import Setting
from lidar_engine.tools.eslint.resident import EslintOptions, ResidentEslint
from lidar_engine.tools.typescript.frameworks import missing_config

_FLAT = "eslint.config.{js,mjs,cjs,ts,mts,cts}"
_LEGACY = ".eslintrc{,.js,.cjs,.yaml,.yml,.json}"
# Plug-ins read some of these in native code, where the worker can't see it.
_SETTINGS = (
    _FLAT,
    _LEGACY,
    "{.eslintignore,eslint-suppressions.json,package.json,tsconfig*.json,jsconfig.json}",
    "{.prettierrc*,.prettierignore,prettier.config.*,.editorconfig,tailwind.config.*}",
)
_EXTENSIONS = """js jsx mjs cjs ts tsx mts cts vue svelte astro gjs gts html css scss less md mdx json
    jsonc json5 yaml yml toml graphql gql"""
# These decide which rules apply.
_FOR_FIXING = ("-c", "--config", "--parser", "--plugin", "--rule", "--rulesdir", "--flag")
_NAMED_EXTENSIONS = re.compile(r"\*\.(\w+|\{[\w,]+\})")
_RELATIVE_PATH = re.compile(r"""["'](\.\.?/[^"'*\s]+)["']""")
_IMPORTED = re.compile(r"""^import .* from ["'](\.\.?/[^"']+\.[cm]?js)["']""", re.MULTILINE)
_SCRIPT = re.compile(r".*\.[cm]?[jt]s")


class Eslint(Tool):
    def detect(self, project: Project) -> Iterable[Spec]:
        found = {posixpath.dirname(path): path for path in project.find(_FLAT)}
        inline = (up for up in node.NODE.packages(project) if "eslintConfig" in node.manifest(project, up))
        manifests = (posixpath.join(folder, "package.json") for folder in inline)
        for path in sorted([*project.find(_LEGACY), *manifests], key=lambda path: path.count("/")):
            # Legacy configs cascade, so a run from above already obeys this one.
            if found.keys().isdisjoint(upward(folder := posixpath.dirname(path))):
                found[folder] = path
        for folder, nested in nesting(found).items():
            below = (globs.escape(posixpath.relpath(other, folder or ".")) for other in nested)
            skipped = tuple(("--ignore-pattern", f"{path}/") for path in below)
            lenient = (("--no-error-on-unmatched-pattern", None),) if nested else ()
            spec = self.for_arguments(project, folder, Arguments(skipped + lenient))
            inputs = spec.inputs + Inputs(ignore=globs.under_each(nested, "**"))
            yield replace(spec, inputs=inputs).with_reason(f"found {found[folder]}")

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        arguments = replace(arguments, targets=arguments.targets or (".",))
        runtime = project.which("node")
        archived = node.find_plug_and_play(project, folder, "eslint")
        package = None if archived else node.find_package(project, folder, "eslint", "eslint")
        problem = "" if runtime else node.NO_RUNTIME
        if not (package or archived):
            problem = node.not_installed(project, folder, "eslint")
        where, install = (archived.package, archived.install) if archived else (package or "", "")
        outside = [
            posixpath.normpath(posixpath.join(folder, p)) for p in arguments.targets if p.startswith("..")
        ]
        below = globs.under(folder, *(f"**/{glob}" for glob in _SETTINGS))
        code = _config_code(project, folder, arguments)
        imported = (
            project.absolute(posixpath.dirname(path), name)
            for path in code
            if posixpath.dirname(path) == folder
            for name in _IMPORTED.findall(project.read(path) or "")
        )
        problem = problem or missing_config(project, folder, imported)
        sources = _sources(arguments, [project.read(path) or "" for path in code])
        inputs = Inputs(
            sources=(*globs.under(folder, sources), *outside, *(f"{path}/{sources}" for path in outside)),
            environment=globs.under_each(upward(folder), *_SETTINGS) + below,
            installed=(f"{package}/package.json",) if package else (),
        )
        program = None if archived else self.ecosystem.find_program(project, folder, "eslint")
        launcher = (program,) if program else ("yarn" if archived else "npx", "eslint")
        fixing = [word for flag in _FOR_FIXING for value in arguments.values(flag) for word in (flag, value)]
        return self.spec(
            folder,
            None,
            arguments.words,
            inputs + self.ecosystem.inputs(project, folder),
            mentioned_in(project, code),
            argv=(runtime or "node", *(archived.node_flags if archived else ())),
            options=EslintOptions(where, install, arguments, node.module_path(project, folder, "eslint")),
            problem=problem,
            extent=Extent(self.languages or self.ecosystem.source_languages, may_take_any_file=True),
            fix_argv=(*launcher, *fixing, "--fix"),
            reason="the command eslint",
            version=VersionSource(
                (runtime, f"{package}/bin/eslint.js", "--version") if runtime and package else ()
            ),
        )


def _sources(arguments: Arguments, configs: Iterable[str]) -> str:
    """A glob for the usual kinds of file, and those that the command or a config names."""
    named = [*arguments.values("--ext"), *_NAMED_EXTENSIONS.findall(" ".join([*arguments.targets, *configs]))]
    extensions = dict.fromkeys(re.findall(r"\w+", " ".join([_EXTENSIONS, *named])))
    return f"**/*.{{{','.join(extensions)}}}"


def _config_code(project: Project, folder: str, arguments: Arguments) -> list[str]:
    """The configs that a run may obey, and the project's scripts that they load by a relative path."""

    def loaded_by(path: str) -> Iterator[str]:
        for name in _RELATIVE_PATH.findall(project.read(path) or ""):
            start = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            candidates = (start + ending for ending in ("", ".js", ".ts", "/index.js"))
            yield from (each for each in candidates if _SCRIPT.fullmatch(each) and project.has(each))

    configs = project.find_below(folder, _FLAT, _LEGACY) + [
        path for path in project.find(_FLAT, _LEGACY) if is_within(folder, posixpath.dirname(path))
    ]
    named = (posixpath.normpath(posixpath.join(folder, p)) for p in arguments.values("-c", "--config"))
    return reachable([*configs, *named], loaded_by)


def _only_levels(setting: Setting, kind: SettingKind) -> Setting | None:
    """A rule's own options lie under its name too."""
    is_option = setting.value in ("true", "false") or not setting.key.endswith(f"s.{setting.name}")
    return None if kind == "level" and is_option else setting


def _by_file_and_rule(setting: Setting, kind: SettingKind) -> Setting:
    file, _, rule = setting.key.removesuffix(".count").rpartition(".")
    return replace(setting, name=rule, scope=(file,))


STRICTNESS = Strictness(
    errors=node.LINT_ERRORS,
    files={
        r"eslint\.config\.[cm]?[jt]s|\.eslintrc(\.\w+)?|\.eslintignore": "",
        r"package\.json": r"eslintConfig\.",
    },
    keys={r"(overrides\.)?(rules|categories)\..+": "level", "ignores|ignorePatterns": "excludes"},
    normalise=_only_levels,
)
BULK_SUPPRESSIONS = Strictness(
    errors=node.LINT_ERRORS,
    files={r"eslint-suppressions\.json": ""},
    keys={r".+\.count": "count"},
    names_file=lambda name, path: name == path,
    normalise=_by_file_and_rule,
)
TOOL = Eslint(
    name="eslint",
    kind="lint",
    ecosystem=node.NODE,
    flags=Flags(
        switches="""--quiet --no-eslintrc --no-config-lookup --no-ignore --no-inline-config --no-warn-ignored
            --report-unused-disable-directives --no-error-on-unmatched-pattern --pass-on-no-patterns
            --pass-on-unpruned-suppressions""",
        valued="""-c --config --ext --env --global --parser --parser-options --plugin --rule --rulesdir --flag
            --resolve-plugins-relative-to --ignore-path --ignore-pattern --max-warnings
            --suppressions-location --report-unused-disable-directives-severity
            --report-unused-inline-configs""",
        dropped_switches="""--fix --no-fix --fix-dry-run --cache --no-cache --color --no-color --debug --stats
            --suppress-all --prune-suppressions --exit-on-fatal-error""",
        dropped_valued="""-f --format -o --output-file --fix-type --cache-file --cache-location
            --cache-strategy --suppress-rule --concurrency""",
    ),
    variables="ESLINT_* TSESTREE_* TYPESCRIPT_ESLINT_* NODE_ENV BABEL_ENV BROWSERSLIST* CI",
    expands_globs=True,
    checker=ResidentEslint,
    suppressions=(
        Directive(rf"{SLASHES}(?:es|ox)lint-disable-next-line{CODES}", "eslint-disable", "next line"),
        Directive(rf"{SLASHES}(?:es|ox)lint-disable-line{CODES}", "eslint-disable", "line"),
        Directive(rf"{SLASHES}(?:es|ox)lint-disable(?![\w-]){CODES}", "eslint-disable", "rest"),
        Directive(r"^/\*\s*eslint\s+\"?(?P<codes>[\w@/-]+)\"?:\s*[\"']?(?:off|0)\b", "eslint off", "file"),
    ),
    strictness=STRICTNESS,
)
