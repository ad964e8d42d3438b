"""Where a framework's own checker takes the place of tsc, and where tsc lacks a framework's types."""

import posixpath
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.scope import inside
from lidar_engine.ecosystems import node
from lidar_engine.source.jsonc import read_table, table
from lidar_engine.tools.typescript import configs

# Part of the path of a generated config -> the command that makes it.
_GENERATED_CONFIGS = {
    "/.svelte-kit/": "svelte-kit sync",
    "/node_modules/$app/": "svelte-kit sync",
    "/.nuxt/": "nuxt prepare",
}
_NO_ASSETS = r"TS(2307|2882) .*?'[^']+\.(png|svg|jpe?g|gif|webp|avif|ico|bmp|css|s[ac]ss)'"


@dataclass(frozen=True, slots=True)
class MissingTypes:
    """Generated types without which tsc can still check all else."""

    name: str
    command: str
    advice: str
    errors: str  # those that their lack causes, as "CODE message"


@once_per_plan
def svelte_packages(project: Project) -> list[str]:
    found = [
        folder
        for folder in node.NODE.packages(project)
        if node.depends_on(project, folder, "svelte-check")
        and not node.dependencies(project, folder).isdisjoint({"svelte", "svelte-check", "@sveltejs/kit"})
    ]
    # The top of a workspace may only install it for the others.
    configured = project.folders_with("svelte.config.*")
    return [folder for folder in found if folder in configured or not inside(folder, found)]


@once_per_plan
def astro_packages(project: Project) -> list[str]:
    found = [
        folder
        for folder in node.NODE.packages(project)
        if "astro" in node.dependencies(project, folder)
        and node.depends_on(project, folder, "@astrojs/check")
    ]
    configured = project.folders_with("astro.config.*")
    return [folder for folder in found if folder in configured or not inside(folder, found)]


@once_per_plan
def angular_configs(project: Project) -> dict[str, dict[str, bool]]:
    """The path of each angular.json or nx's project.json that describes Angular builds -> the tsconfigs that
    it names, as seen from its folder -> whether a build compiles their templates."""
    found: dict[str, dict[str, bool]] = {}
    for path in project.find("angular.json", "project.json"):
        folder, settings = posixpath.dirname(path), read_table(project.read(path))
        if path.endswith("angular.json"):
            top, described = folder, [*map(table, table(settings.get("projects")).values())]
        elif (workspace := project.nearest(folder, "nx.json")) is not None and _builds_angular(settings):
            top, described = (
                workspace,
                [settings | {"root": posixpath.relpath(folder or ".", workspace or ".")}],
            )
        else:
            continue
        for each in described:
            for named, has_templates in _configs_of_targets(project, top, each):
                config = posixpath.relpath(project.absolute(top, named), project.absolute(folder))
                known = found.setdefault(path, {})
                known[config] = known.get(config, False) or has_templates
    return found


def _builds_angular(settings: Mapping[str, object]) -> bool:
    executor = table(table(settings.get("targets")).get("build")).get("executor")
    return str(executor).startswith(("@angular", "@nx/angular:", "@nrwl/angular:"))


def _configs_of_targets(
    project: Project, top: str, settings: Mapping[str, object]
) -> Iterator[tuple[str, bool]]:
    targets, root = table(settings.get("architect") or settings.get("targets")), str(settings.get("root", ""))
    for name in filter(targets.__contains__, ("build", "server", "test")):
        variants = table(table(targets[name]).get("configurations"))
        choices = (table(targets[name]).get("options"), variants.get("development"), *variants.values())
        named = [table(choice).get("tsConfig") for choice in choices]
        usual = posixpath.normpath(posixpath.join(root, "tsconfig.spec.json"))
        named += [usual] if name == "test" and project.has(posixpath.join(top, usual)) else []
        if path := next((path for path in named if isinstance(path, str)), None):
            yield path.replace("{projectRoot}", root).replace("{workspaceRoot}", "."), name != "test"


def left_to_frameworks(project: Project) -> Iterator[str]:
    """The absolute paths of the configs that an installed framework checker covers."""
    svelte = (up for up in svelte_packages(project) if node.find_bin(project, up, "svelte-check"))
    astro = (up for up in astro_packages(project) if node.find_module(project, up, "@astrojs/check"))
    for folder in (*svelte, *astro):
        yield from (project.absolute(folder, name) for name in ("tsconfig.json", "jsconfig.json"))
    for settings, named in angular_configs(project).items():
        folder = posixpath.dirname(settings)
        if node.find_module(project, folder, "@angular/compiler-cli"):
            for path in named:
                own, *bases = configs.load(project.absolute(folder, path), project.read).chain
                yield own
                yield from (base for base in bases if configs.load(base, project.read).takes_everything)


def missing_config(project: Project, folder: str, paths: Iterable[str]) -> str:
    """For `Spec.problem`, if one of these absolute paths is a config that a framework has yet to generate."""
    for path in paths:
        for part, command in _GENERATED_CONFIGS.items():
            if part in path and not project.exists(path):
                return f"needs generated files; {_advice(folder, command)}"
    return ""


def missing_types(project: Project, folder: str) -> MissingTypes | None:
    if folder in project.folders_with("astro.config.*") and not project.exists(
        posixpath.join(folder, ".astro")
    ):
        advice = (
            f"the types of content, images and variables are not generated; {_advice(folder, 'astro sync')}"
        )
        # Collections are `any` without them, and so are the parameters of callbacks on those.
        errors = (
            r"TS2307 .*?'(astro:|[^']+\.(astro|mdx?)')|TS2339 .*'ImportMeta'|TS6053 .*/\.astro/|TS70(06|31) "
        )
        return MissingTypes("astro-types", "astro sync", advice, f"{_NO_ASSETS}|{errors}")
    if _lacks_next_types(project, folder):
        advice = (
            f"the types of images, styles and routes are not generated; {_advice(folder, 'next typegen')}"
        )
        errors = f"{_NO_ASSETS}|TS(2304|2552) Cannot find name '(PageProps|LayoutProps|RouteContext)'"
        return MissingTypes("next-types", "next typegen", f"{advice}, or before Next 15.5 a build", errors)
    return None


def _lacks_next_types(project: Project, folder: str) -> bool:
    is_next = "next" in node.dependencies(project, folder)
    if not is_next or folder not in project.folders_with("next.config.*"):
        return False
    text = project.read(posixpath.join(folder, "next-env.d.ts")) or ""
    routes = (word.strip("\"';").removeprefix('path="') for word in text.split() if "/routes.d.ts" in word)
    return not text or not all(project.exists(project.absolute(folder, path)) for path in routes)


def _advice(folder: str, command: str) -> str:
    return f"run `cd {shlex.quote(folder)} && npx {command}`" if folder else f"run `npx {command}`"
