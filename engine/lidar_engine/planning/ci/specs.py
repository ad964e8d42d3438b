"""The spec of a check that runs as it is written."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from lidar_engine.checking.access import Access, Stores
from lidar_engine.checking.by_status.options import Invocation, StatusOptions
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Extent, Inputs, Spec, checker_name
from lidar_engine.core import shell
from lidar_engine.core.model import CI_TOOL
from lidar_engine.ecosystems import node, python
from lidar_engine.planning.ci import built_packages
from lidar_engine.planning.ci.checks import Check
from lidar_engine.planning.ci.formatters import formats, mending_command
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.commands import command_spec
from lidar_engine.planning.scripts.launchers import by_name, operands, real_call, step_name
from lidar_engine.tools import registry

# Programs that do many things, so that a check of theirs is named by its subcommand or target too.
_NAMED_WITH_VERB = re.compile(
    r"g?make|just|task|poe|pdm|hatch|[nt]ox|turbo|nx|lerna|npm|pnpm|yarn|bun|deno|cargo|go|git|uv|poetry"
    r"|mvnw?|gradlew?|docker"
)
# They fetch their plug-ins as they need them.
_WITH_NETWORK = ("maven", "gradle")


@dataclass(frozen=True, slots=True)
class _AllStores:
    each: tuple[Stores, ...]

    def __call__(self, environ: Mapping[str, str]) -> Iterable[str]:
        for stores in self.each:
            yield from stores(environ)


def name_of(check: Check) -> str:
    """Names a check by its program, and not by its step's title, which people change more often."""
    line, folder = check.command.line, check.command.place.folder
    if not check.command.text or line.pinned or (line.is_hook and line.files):
        return checker_name(re.sub(r"[^\w.-]+", "-", line.name).strip("-"), folder)
    words = _most_telling_words(check)
    name = "pre-commit" if line.prelude else step_name(words)
    if _NAMED_WITH_VERB.fullmatch(name) or (name in registry.BY_PROGRAM and formats(words)):
        arguments = [word for word in operands(words) if word not in ("run", "clean")]
        if arguments and re.fullmatch(r"[^\W\d][\w:-]*", arguments[0]):
            name = f"{name}-{arguments[0].replace(':', '-')}"
    return checker_name(name, folder)


def _most_telling_words(check: Check) -> Sequence[str]:
    command = check.command
    if check.target:
        return [word for word in check.target.words if not word.startswith("--assume-old")]
    if command.is_plain:
        return by_name(command.steps[0].words)
    programs = list(map(real_call, shell.programs_in(command.text)))
    for words in programs:
        if formats(words) or words[0] in registry.BY_PROGRAM:
            return words
    return command.own_words or next(iter(programs), ["script"])


def label_of(check: Check) -> str:
    return check.command.line.label or check.command.as_one_line


def spec_of(project: Project, check: Check) -> Spec:
    command, folder = check.command, check.command.place.folder
    scripts = command.place.via
    options = _options(project, check)
    reach = [""]
    if scripts and ".." not in command.text and not check.before:
        reach = node.with_dependencies(project, project.nearest(folder, "package.json") or "")
    spec = command_spec(
        project,
        name_of(check),
        folder,
        options.command.argv,
        options,
        reach=reach,
        reason=command.line.origin,
    )

    if scripts and check.purpose is Purpose.CHECKS and not options.formats_with:
        spec = replace(spec, extent=Extent(node.NODE.source_languages))
    if any(name.startswith(("type", "tsc")) for name in scripts):
        spec = replace(spec, kind="types")
    return replace(
        spec,
        tool=CI_TOOL,
        label=options.command.label,
        inputs=spec.inputs + _installed(project, check),
        when="stop",
        access=_access(project, check),
    )


def _options(project: Project, check: Check) -> StatusOptions:
    line = check.command.line
    options = StatusOptions(
        command=_invocation(project, check),
        config=line.file,
        line=line.number,
        before=tuple(_invocation(project, each) for each in check.before),
        prepares=check.prepares,
        is_hook=line.is_hook,
        files=line.files,
        stages_work=line.stages_work,
        formats_with=_formats_with(project, check),
    )
    if check.target and check.target.keep_going:
        text = check.command.with_words(check.target.keep_going)
        options = replace(options, keep_going=_argv(project, check, text))
    if any(step.fanned_from is not None for step in check.steps):
        options = replace(options, packages=_packages(project))
    return options


def _invocation(project: Project, check: Check) -> Invocation:
    place = check.command.place
    env = {**check.command.line.env, **dict(place.env)}
    if check.target:
        env.update(check.target.env)
    if place.via:
        env["npm_lifecycle_event"] = place.via[-1]
        manifest = node.manifest(project, place.package)
        for key in ("name", "version"):
            if key in manifest:
                env[f"npm_package_{key}"] = str(manifest[key])
    return Invocation(
        label=label_of(check),
        argv=_argv(project, check, _text_to_run(check)),
        folder=place.folder,
        env=tuple(sorted(env.items())),
        path=check.context.path,
        outputs=built_packages.outputs_of(project, check.called_steps),
    )


def _text_to_run(check: Check) -> str:
    """Returns the text as written, but for a task runner's flags, and a launcher that has nothing to add."""
    command = check.command
    if check.target:
        return command.with_words(check.target.words)
    if not command.is_plain or command.steps[0].folder != command.place.folder:
        return command.text
    own, started = command.own_words, command.steps[0].words
    if not check.context.find(started[0]):
        return command.text
    launcher = own[: len(own) - len(started)]
    if any(word.startswith("-") for word in launcher) and check.context.find(own[0]):
        return command.text
    return command.with_words(started)


def _argv(project: Project, check: Check, text: str) -> tuple[str, ...]:
    command, line = check.command, check.command.line
    if line.passes_files and '"$@"' not in text:
        text += ' "$@"'
    if command.place.via and project.exists(".pnp.cjs"):
        text = f"yarn exec {shlex.quote(text)}"  # only Yarn can load these packages
    prelude = [*command.computed.values(), line.prelude]
    if check.target:
        prelude.append(check.target.prelude)
    return (*line.shell, "\n".join([*filter(None, prelude), text]))


def _formats_with(project: Project, check: Check) -> str:
    """Returns the shell line that formats what this check rejects, if it checks formatting."""
    folder = check.context.folder
    texts = [step.text for step in check.steps if step.folder == folder]
    commands = []
    for text in (*texts, check.command.text):
        for words in shell.programs_in(text):
            command = mending_command(project, folder, real_call(words))
            if command and command not in commands:
                commands.append(command)
    return " && ".join(commands)


def _mirror_group(first: Check) -> str:
    """Cargo's commands share their build folder, and a job's commands what its builds have made."""
    if any(step.words[:1] == ("cargo",) for step in first.steps):
        return "cargo"
    return f"{first.command.place.folder} {label_of(first)}"


def _installed(project: Project, check: Check) -> Inputs:
    """Returns the inputs that change when a program or a package is installed."""
    context = check.context
    installed = list(python.all_site_folders(project, context.folder))
    for step in check.steps:
        program = step.words and context.find(step.words[0])
        if program and not project.has(project.locate(program) or ""):
            installed.append(program)
    return Inputs(installed=tuple(dict.fromkeys(installed))) + python.PYTHON.inputs(project, context.folder)


def _access(project: Project, check: Check) -> Access:
    """The network is only for a chain of commands that are all Maven's or Gradle's."""
    chain = [*check.before, check]
    return Access(
        writes=True,
        stores=stores_of(project),
        has_network=all(map(_fetches_plugins, chain)),
        mirror_group=_mirror_group(chain[0]),
    )


def _fetches_plugins(check: Check) -> bool:
    if check.target is None:
        return False
    return registry.family(posixpath.basename(check.target.words[0])) in _WITH_NETWORK


@once_per_plan
def stores_of(project: Project) -> _AllStores:
    """Returns the stores of all of the project's toolchains, since any command may start one."""
    used = (tool.access.stores for tool in registry.TOOLS if tool.ecosystem.packages(project))
    return _AllStores(tuple(dict.fromkeys(filter(None, used))))


@once_per_plan
def _packages(project: Project) -> tuple[tuple[str, str], ...]:
    """Returns each workspace package's folder, under its folder and under its name."""
    folders = list(filter(None, node.NODE.packages(project)))
    by_name = dict(zip(folders, folders, strict=True))
    for folder in folders:
        by_name[str(node.manifest(project, folder).get("name"))] = folder
    return tuple(sorted(by_name.items()))
