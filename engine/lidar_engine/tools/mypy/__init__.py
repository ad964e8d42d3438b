"""mypy, on an incremental cache of our own."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import cast

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.leniency import BRACKETED, CODES, Directive, Strictness
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.core.paths import relative_to
from lidar_engine.ecosystems import python
from lidar_engine.ecosystems.python.checker import PythonOptions
from lidar_engine.ecosystems.python.packages import Package, strings_at
from lidar_engine.ecosystems.python.tool import PythonTool
from lidar_engine.tools.mypy.checker import MypyChecker
from lidar_engine.tools.mypy.ignored import ignored_modules, is_true

# The options that `strict` turns on.
_STRICT = {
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
_SUBCODES = {("import-untyped", "import"), ("import-not-found", "import"), ("method-assign", "assignment")}


class Mypy(PythonTool):
    def detect(self, project: Project) -> Iterable[Spec]:
        for package in self.packages(project):
            nested = (relative_to(other, package.home) for other in package.nested)
            whole = Arguments(
                tuple(("--exclude", f"^{re.escape(path)}/") for path in nested), (package.target,)
            )
            yield self.package_spec(project, package, Arguments() if self.names_targets(package) else whole)

    def package_spec(self, project: Project, package: Package, arguments: Arguments) -> Spec:
        named = arguments.targets or arguments.has("-m", "--module", "-p", "--package")
        if not named and not self.names_targets(package):
            arguments = Arguments(arguments.options, (".",))
        spec = super().package_spec(project, package, arguments)
        keys = (key for key in package.settings if key.endswith("_report") or key == "junit_xml")
        reports = tuple(f"--{key.replace('_', '-')}" for key in keys)
        is_loud = is_true(package.settings.get("no_silence_site_packages"))
        options = replace(
            cast(PythonOptions, spec.options),
            reports=reports,
            ignored_modules=ignored_modules(project, package),
            silences_installed=not (is_loud or arguments.has("--no-silence-site-packages")),
        )
        return replace(spec, options=options)

    def leaving_out(self, spec: Spec, folders: Sequence[str]) -> Spec:
        """A second copy of a module, as in `build/`, would stop it."""
        flags = (f"--exclude=^{re.escape(relative_to(path, spec.folder))}/" for path in folders)
        return replace(spec, argv=(spec.argv[0], *flags, *spec.argv[1:]))

    def named_paths(self, project: Project, package: Package) -> Iterable[str]:
        listed = re.split("[,:]", ",".join(super().named_paths(project, package)))
        plugins = re.findall(
            r"(?<![^,:])([^,:]+\.py)\s*+(?=[,:]|$)", ",".join(strings_at(package.settings, "plugins"))
        )
        config_folder = project.absolute(posixpath.dirname(package.config))
        for path in filter(None, (*listed, *plugins, *project.environ.get("MYPYPATH", "").split(":"))):
            yield re.sub(r"\$\{?MYPY_CONFIG_FILE_DIR\}?", lambda _: config_folder, path)


def _hides(codes: Sequence[str], code: str) -> bool:
    """Only mypy minds the codes after `type: ignore`, and they have subcodes."""
    return code.startswith("report") or (code, *codes) in _SUBCODES


def _names_module(pattern: str, path: str) -> bool:
    """The import root is unknown, so any tail of the path may be the module's name."""
    parts = re.sub(r"(/__init__)?\.pyi?$", "", path).split("/")
    modules = (".".join(parts[start:]) for start in range(len(parts)))
    return any(fnmatchcase(module, pattern) or f"{module}.*" == pattern for module in modules)


TOOL = Mypy(
    name="mypy",
    config_files=("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"),
    config_flags=("--config-file",),
    target_keys=("files", "packages", "modules"),
    path_keys=("mypy_path", "custom_typeshed_dir"),
    environment_keys=("python_executable",),
    flags=Flags(
        switches="""--{,no-}{allow,disallow,warn,strict,check,implicit,explicit,ignore,follow,extra}*
            --{,no-}{namespace-packages,local-partial-types,native-parser,exclude-gitignore,scripts-are-modules}
            --no-{,silence-}site-packages --report-deprecated-as-note""",
        valued="""--config-file --follow-imports --python-version --platform --always-{true,false} --exclude
            --{enable,disable}-error-code --enable-incomplete-feature --{untyped,deprecated}-calls-exclude
            --custom-typing-module --custom-typeshed-dir -m --module -p --package""",
        dropped_switches="""--{,no-}{install-types,pretty,color-output,error-summary,incremental,sqlite-cache}
            --{show,hide}-* --{,non-}interactive -v --verbose --pdb --tb --raise-exceptions --skip-*
            --cache-fine-grained --{,no-}fixed-format-cache""",
        dropped_valued="""--cache-dir --*-report --junit-{xml,format} --python-executable -O --output -n
            --num-workers --soft-error-limit""",
    ),
    variables="MYPYPATH MYPY_* !MYPY_{CACHE_DIR,FORCE_*,NUM_WORKERS}",
    checker=MypyChecker,
    suppressions=(
        Directive(rf"#\s*type:\s*ignore\b{BRACKETED}", "# type: ignore", "line or file", _hides),
        Directive(r"^#\s*mypy:.*\bignore[-_]errors", "# mypy: ignore-errors", "file"),
        Directive(rf"^#\s*mypy:.*disable[-_]error[-_]code\s*=\s*\"?{CODES}", "# mypy: disable", "file"),
    ),
    strictness=Strictness(
        errors=f"{python.TYPE_ERRORS}(?!report)",
        files={
            r"\.?mypy\.ini|setup\.cfg": r"(overrides\.)?mypy\.",
            r"pyproject\.toml": r"tool\.mypy\.(overrides\.)?",
        },
        keys={
            r"strict\w*|disallow_\w+|check_untyped_defs|warn_(?!unused_configs)\w+|no_implicit_\w+": "on",
            r"ignore_errors|ignore_missing_imports|allow_\w+|implicit_optional": "off",
            "disable_error_code": "skips",
            "enable_error_code": "selects",
            "exclude": "excludes",
            "files": "includes",
        },
        decides={
            **_STRICT,
            "strict": "|".join(errors for name, errors in _STRICT.items() if name != "check_untyped_defs"),
            "ignore_missing_imports": "import",
            "strict_optional": r".*\b(None|Optional)\b",
            "implicit_optional": r".*\bNone\b",
            "warn_unreachable": "unreachable ",
            "warn_no_return": "return ",
        },
        implied_by_strict=_STRICT,
        on_by_default=("_optional", "warn_no_return"),
        blanket="ignore_errors",
        excludes_by_regex=True,
        names_file=_names_module,
    ),
)
