"""C and C++: where a project's compilation database is, and what any tool that follows it depends on."""

import glob
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.ecosystem import Ecosystem
from lidar_engine.checking.programs import find_program
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.scope import outermost
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import Tool, settings_files
from lidar_engine.core.paths import is_within
from lidar_engine.ecosystems.c.checker import UnitOptions
from lidar_engine.ecosystems.c.database import SUFFIXES
from lidar_engine.ecosystems.c.includes import WATCHED

C = Ecosystem(
    language="cpp",
    source_languages=("c",),
    variables="CPATH {C,CPLUS,OBJC}_INCLUDE_PATH SDKROOT DEVELOPER_DIR GCC_EXEC_PREFIX COMPILER_PATH",
    starts="cc c++ gcc g++ clang clang++",
    find_program=lambda project, folder, name: find_program(project, folder, name, {}),
    install_advice=lambda project, folder, name: "install it with your system's package manager",
)
DATABASE = "compile_commands.json"
# Each build file, and the command that makes a database from it.
_BUILDS = {
    "CMakeLists.txt": "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    "meson.build": "meson setup build",
    **dict.fromkeys(("configure.ac", "Makefile", "GNUmakefile", "makefile"), "bear -- make -B"),
}
# Beside one of these, a Makefile only runs tasks.
_OTHER_MANIFESTS = ("go.mod", "pyproject.toml", "setup.py", "package.json", "Cargo.toml", "pom.xml")
_BUILD_FOLDERS = (
    *("", "build", "builddir", "_build", "out", "cmake-build-debug", "cmake-build-release"),
    *(f"build/{name}" for name in ("debug", "Debug", "release", "Release", "default")),
)
_FURTHER_FOLDERS = ("build/*/", "out/build/*/", "build*/", "*/CMakeCache.txt", "*/build.ninja")


class DatabaseTool(Tool):
    """One that runs on each translation unit of a database."""

    def on_database(
        self, project: Project, folder: str, program: str | None, arguments: Arguments, database: str = ""
    ) -> Spec:
        database = database or find_database(project, folder)
        inputs = Inputs(sources=(f"**/{WATCHED}",)) + settings_files(project, [database] if database else [])
        options = UnitOptions(database, arguments.targets)
        spec = self.spec(folder, program, arguments.flags, inputs, options=options)
        if database and project.exists(database):
            return spec.with_reason(f"{database} lists its files")
        build = _build_file(project, folder)
        how = f"run `{_BUILDS[build]}`" if build else "have the build write one"
        problem = f"there is no {database or DATABASE}; {how}{f' in {folder}' if folder else ''}"
        return replace(spec, problem=problem).with_reason(f"{posixpath.join(folder, build)} builds C or C++")


@once_per_plan
def find_projects(project: Project) -> list[str]:
    """The folders that have a database, or a build that could write one."""
    sources = project.find(*(f"*{suffix}" for suffix in SUFFIXES))
    if not sources:
        return []
    built = (folder for folder in project.folders_with(*_BUILDS) if _build_file(project, folder))
    folders = dict.fromkeys(["", *built, *project.folders_with(DATABASE)])
    own = [folder for folder in folders if any(is_within(path, folder) for path in sources)]
    # Each folder of a large project has a build file, and each look costs a `stat` a question.
    tops = outermost(filter(None, own))
    if find_database(project, "") or (_build_file(project, "") and not _have_databases(project, tops)):
        return [""]
    return tops


@once_per_plan
def find_database(project: Project, folder: str) -> str:
    """Its path; "" if there is none."""
    paths = (posixpath.normpath(posixpath.join(folder, each, DATABASE)) for each in _places(project, folder))
    return next(filter(project.exists, paths), "")


def _have_databases(project: Project, folders: list[str]) -> bool:
    databases = (posixpath.join(folder, each, DATABASE) for folder in folders for each in ("", "build"))
    return any(map(project.exists, databases))


def _places(project: Project, folder: str) -> Iterator[str]:
    for_clangd = project.read(path) if project.has(path := posixpath.join(folder, ".clangd")) else ""
    yield from re.findall(r"""CompilationDatabase:\s*["']?([^\s"'}]+)""", for_clangd or "")
    yield from _BUILD_FOLDERS
    for pattern in _FURTHER_FOLDERS:
        found = glob.glob(pattern, root_dir=project.root / folder, include_hidden=True)
        yield from sorted(map(posixpath.dirname, found))


def _build_file(project: Project, folder: str) -> str:
    def has(name: str) -> bool:
        return project.has(posixpath.join(folder, name))

    found = next(filter(has, _BUILDS), "")
    return "" if found.lower().endswith("makefile") and any(map(has, _OTHER_MANIFESTS)) else found
