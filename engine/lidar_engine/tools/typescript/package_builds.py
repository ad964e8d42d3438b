"""What the build of a workspace's package makes, and how much of that we can make outside the project."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs
from lidar_engine.core import globs
from lidar_engine.core.paths import is_within
from lidar_engine.ecosystems import node
from lidar_engine.git.ignored import ignored_among
from lidar_engine.source.tree import USUALLY_BUILT
from lidar_engine.tools.typescript import configs
from lidar_engine.tools.typescript.compilers import PACKAGES, find_compiler
from lidar_engine.tools.typescript.flags import parse

_OUTPUT_OPTIONS = ("outDir", "declarationDir")
_CLEANERS = ("rm", "rimraf", "premove", "del", "del-cli", "shx")


@dataclass(frozen=True, slots=True)
class Compilation:
    """One config's run of tsc. Paths are absolute."""

    argv: tuple[str, ...]
    config: str
    outputs: tuple[tuple[str, str], ...]  # an option, and the folder that it names
    is_native: bool


@dataclass(frozen=True, slots=True)
class PackageBuild:
    folder: str
    name: str
    command: str  # for a person to type
    outputs: tuple[str, ...]  # absolute folders
    inputs: Inputs
    needs: tuple[str, ...]  # the folders of all the packages below it
    compilations: tuple[Compilation, ...]
    # Its build is these and nothing else.
    is_whole: bool
    # Where it is only one, the config, which can then stand as a project reference.
    only_config: str

    @property
    def compiled_folders(self) -> list[str]:
        return sorted({folder for each in self.compilations for _, folder in each.outputs})


def describe_build(
    project: Project, folder: str, command: str, steps: Sequence[Sequence[str]]
) -> PackageBuild | None:
    """`steps` are what `command` runs. None if no other package could import what it makes."""
    work = [words for words in steps if words and words[0] not in _CLEANERS]
    by_step = [list(_compilations(project, folder, words)) for words in work]
    compilations = [each for found in by_step for each in found]
    outputs = {*_entry_folders(project, folder), *(up for each in compilations for _, up in each.outputs)}
    if not outputs:
        return None
    is_whole = bool(by_step) and all(by_step)
    loaded = [configs.load(each.config, project.read) for each in compilations]
    # Another step would rewrite the aliases. Left as they are, their types would silently be `any`.
    if not is_whole and any(config.options.get(key) for config in loaded for key in ("paths", "baseUrl")):
        compilations = []
    only_config = compilations[0].config if is_whole and len(compilations) == 1 else ""
    needs = node.with_dependencies(project, folder)[1:]
    # A native compiler would read the packages below as they are on disk.
    if any(each.is_native for each in compilations) and any(_entry_folders(project, up) for up in needs):
        compilations = []
    settings = filter(None, (project.locate(path) for config in loaded for path in config.chain))
    inputs = Inputs(
        sources=globs.under(folder, "**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,json,vue,svelte}"),
        environment=(*globs.under(folder, "package.json"), *map(globs.escape, settings)),
    )
    return PackageBuild(
        folder,
        str(node.manifest(project, folder).get("name", folder)),
        command,
        tuple(sorted(outputs)),
        inputs,
        tuple(needs),
        tuple(compilations),
        is_whole,
        only_config,
    )


def _compilations(project: Project, folder: str, words: Sequence[str]) -> Iterator[Compilation]:
    command = parse(words[1:]) if words[0] in PACKAGES else None
    if command is None or "--noEmit" in command.flags:
        return
    compiler, home = find_compiler(project, folder, words[0]), project.absolute(folder)
    if compiler.problem or not compiler.version_argv:
        return
    program = compiler.version_argv[:-1]
    is_native = words[0] != "vue-tsc" and compiler.version[:1] in tuple("789")
    given = {word.lower(): value for word, value in zip(words, [*words[1:], ""], strict=True)}
    named = [configs.config_path(os.path.join(home, path)) for path in command.projects or ["."]]
    involved = configs.with_references(named, lambda path: configs.load(path, project.read))
    for config in involved:
        if not (is_within(config.path, home) if command.build else config.path in named):
            continue
        options = dict(config.options)
        for key in (*_OUTPUT_OPTIONS, "outFile"):
            if value := given.get(f"--{key.lower()}"):
                options[key] = project.absolute(folder, value)
        outputs = tuple((key, options[key]) for key in _OUTPUT_OPTIONS if isinstance(options.get(key), str))
        emits = given.get("--noemit") == "false" or not options.get("noEmit")
        is_apart = outputs and not any(is_within(home, up) for _, up in outputs)
        if not emits or not is_apart or config.is_solution or options.get("outFile"):
            continue
        only_types = "--emitdeclarationonly" in given or options.get("emitDeclarationOnly")
        flags = [*command.flags, "--emitDeclarationOnly", str(bool(only_types)).lower()]
        # With no outDir, scripts would land beside their sources.
        flags += [] if "outDir" in dict(outputs) else ["--emitDeclarationOnly", "true"]
        flags += [] if re.match(r"[1-4]\.|5\.[0-5]\.", compiler.version) else ["--noCheck"]
        yield Compilation((*program, "-p", config.path, *flags), config.path, outputs, is_native)


def _entry_folders(project: Project, folder: str) -> list[str]:
    """The folders of build output into which its package.json leads."""

    def targets(value: object) -> Iterator[str]:
        if isinstance(value, str):
            yield os.path.normpath(value)
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from targets(inner)

    manifest = node.manifest(project, folder)
    entries = targets([manifest.get(key) for key in ("exports", "types", "typings", "main", "module")])
    tops = {os.path.join(folder, path.split("/")[0], "") for path in entries if "/" in path}
    tops = {top for top in tops if "*" not in top and ".." not in top}
    ignored = ignored_among(str(project.root), tops)
    return [
        project.absolute(top) for top in tops if top in ignored or os.path.basename(top[:-1]) in USUALLY_BUILT
    ]
