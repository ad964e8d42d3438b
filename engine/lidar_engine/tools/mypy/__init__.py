"""mypy, on an incremental cache of our own."""

import re
from collections.abc import Iterator, Sequence

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.ecosystems.python import packages
from lidar_engine.ecosystems.python.specs import make_spec
from lidar_engine.tools.mypy.checker import Mypy

PROGRAMS = ("mypy",)

_MYPY = packages.Conventions(
    "mypy",
    ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"),
    target_keys=("files", "packages", "modules"),
    path_keys=("mypy_path", "custom_typeshed_dir"),
    environment_keys=("python_executable",),
)
_FLAGS = Flags(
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
)


def detect(project: Project) -> Iterator[Spec]:
    for package in packages.find_packages(project, _MYPY):
        options = []
        if not packages.names_targets(_MYPY, package):
            nested = (packages.relative_to(other, package.home) for other in package.nested)
            options = [("--exclude", f"^{re.escape(folder)}/") for folder in nested]
        targets = () if packages.names_targets(_MYPY, package) else (package.target,)
        yield _spec(project, package, Arguments(tuple(options), targets))


def from_command(project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
    arguments = _FLAGS.sift(argv[1:])
    if arguments is None:
        return None
    config = arguments.last("--config-file")
    package = packages.package_of_command(project, _MYPY, folder, config)
    named = arguments.targets or arguments.has("-m", "--module", "-p", "--package")
    if not named and not packages.names_targets(_MYPY, package):
        arguments = Arguments(arguments.options, (".",))
    return [_spec(project, package, arguments)]


def _spec(project: Project, package: packages.Package, arguments: Arguments) -> Spec:
    reports = [key for key in package.settings if key.endswith("_report") or key == "junit_xml"]
    plugins = [
        plugin.strip().partition(":")[0]
        for text in packages.strings_at(package.settings, "plugins")
        for plugin in text.split(",")
    ]
    return make_spec(
        project,
        _MYPY,
        package,
        arguments.words,
        Mypy,
        paths=[
            *arguments.targets,
            *(plugin for plugin in plugins if plugin.endswith(".py")),
            *filter(None, project.environ.get("MYPYPATH", "").split(":")),
        ],
        options=[("reports", " ".join(f"--{key.replace('_', '-')}" for key in reports))],
    )
