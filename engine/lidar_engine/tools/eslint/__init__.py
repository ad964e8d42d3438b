"""ESLint, with flat or legacy config."""

import json
import posixpath
import shlex
from collections.abc import Iterable, Sequence

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec, checker_name
from lidar_engine.core import globs
from lidar_engine.ecosystems import node
from lidar_engine.tools.eslint.resident import ResidentEslint

PROGRAMS = ("eslint",)

_FLAT = "eslint.config.{js,mjs,cjs,ts,mts,cts}"
_LEGACY = ".eslintrc{,.js,.cjs,.yaml,.yml,.json}"
# Plug-ins read some of these in threads or native code, where the worker can't see it.
_SETTINGS = (
    _FLAT,
    _LEGACY,
    "{.eslintignore,eslint-suppressions.json,package.json,tsconfig*.json,jsconfig.json}",
    "{.prettierrc*,.prettierignore,prettier.config.*,.editorconfig,tailwind.config.*}",
)
_SOURCES = (
    "**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro,gjs,gts,"
    "html,css,md,mdx,json,jsonc,json5,yaml,yml,toml,graphql,gql}"
)
_FLAGS = Flags(
    switches="--quiet --no-eslintrc --no-config-lookup --no-ignore --no-inline-config --no-warn-ignored "
    "--report-unused-disable-directives --no-error-on-unmatched-pattern "
    "--pass-on-no-patterns --pass-on-unpruned-suppressions",
    valued="-c --config --ext --env --global --parser --parser-options --plugin --rule --rulesdir --flag "
    "--resolve-plugins-relative-to --ignore-path --ignore-pattern --max-warnings --suppressions-location "
    "--report-unused-disable-directives-severity --report-unused-inline-configs",
    dropped_switches="--fix --no-fix --fix-dry-run --cache --no-cache --color --no-color --debug --stats "
    "--suppress-all --prune-suppressions --exit-on-fatal-error",
    dropped_valued="-f --format -o --output-file --fix-type --cache-file --cache-location --cache-strategy "
    "--suppress-rule --concurrency",
)


def detect(project: Project) -> Iterable[Spec]:
    found = {posixpath.dirname(path): path for path in project.find(_FLAT)}
    manifests = (
        posixpath.join(f, "package.json")
        for f in node.packages(project)
        if "eslintConfig" in node.manifest(project, f)
    )
    for path in sorted([*project.find(_LEGACY), *manifests], key=lambda path: path.count("/")):
        folder = posixpath.dirname(path)
        # Legacy configs cascade, so a run from above already obeys this one.
        if not any(parent in found for parent in project.upward(folder)):
            found[folder] = path
    for folder, path in found.items():
        nested = [other for other in found if other != folder and folder in project.upward(other)]
        skipped = (
            ("--ignore-pattern", f"{globs.escape(posixpath.relpath(other, folder or '.'))}/")
            for other in nested
        )
        arguments = Arguments(
            (*skipped, *([("--no-error-on-unmatched-pattern", None)] if nested else [])), (".",)
        )
        yield _spec(project, folder, arguments, f"found {path}", nested)


def from_command(project: Project, folder: str, argv: Sequence[str]) -> Sequence[Spec] | None:
    arguments = _FLAGS.sift(argv[1:])
    if arguments is None:
        return None
    return [
        _spec(
            project, folder, Arguments(arguments.options, arguments.targets or (".",)), "the command eslint"
        )
    ]


def _spec(
    project: Project, folder: str, arguments: Arguments, reason: str, nested: Sequence[str] = ()
) -> Spec:
    runtime = project.which("node")
    archived = node.find_plug_and_play(project, folder, "eslint")
    package = None if archived else node.find_package(project, folder, "eslint", "eslint")
    problem = "" if runtime else node.NO_RUNTIME
    if not (package or archived):
        problem = node.not_installed(project, folder, "eslint")
    options = {
        "package": archived.package if archived else package or "",
        "install": archived.install if archived else "",
        "arguments": json.dumps(arguments.words),
        "max-warnings": "".join(arguments.values("--max-warnings")[-1:]),
    }
    return Spec(
        name=checker_name("eslint", folder),
        tool="eslint",
        folder=folder,
        kind="lint",
        label=shlex.join(["eslint", *arguments.words]),
        inputs=_inputs(project, folder, arguments.targets, nested, package),
        open=ResidentEslint,
        argv=(runtime or "node", *(archived.node_flags if archived else ())),
        options=tuple(options.items()),
        problem=problem,
        reason=reason,
        version_argv=(runtime, f"{package}/bin/eslint.js", "--version") if runtime and package else (),
    )


def _inputs(
    project: Project, folder: str, targets: Sequence[str], nested: Sequence[str], package: str | None
) -> Inputs:
    outside = [posixpath.normpath(posixpath.join(folder, path)) for path in targets if path.startswith("..")]
    above = (glob for parent in project.upward(folder) for glob in globs.under(parent, *_SETTINGS))
    below = globs.under(folder, *(f"**/{glob}" for glob in _SETTINGS))
    return Inputs(
        sources=(*globs.under(folder, _SOURCES), *outside, *(f"{path}/{_SOURCES}" for path in outside)),
        environment=(*above, *below, *node.environment_globs(folder)),
        ignore=tuple(glob for other in nested for glob in globs.under(other, "**")),
        installed=(*([f"{package}/package.json"] if package else []), *node.installed_paths(project, folder)),
    )
