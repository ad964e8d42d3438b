"""The spec of a check that runs as it is written."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from lidar_engine.checking.access import Access, Stores
from lidar_engine.checking.by_status.options import Invocation, StatusOptions
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Extent, Inputs, Spec, checker_name
from lidar_engine.core import shell
from lidar_engine.core.model import CI_TOOL
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems import node, python
from lidar_engine.planning.ci import built_packages
from lidar_engine.planning.ci.checks import Check
from lidar_engine.planning.ci.formatters import formats, mending_command
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.commands import command_spec
from lidar_engine.planning.scripts.launchers import by_name, past_launchers, step_name
from lidar_engine.planning.scripts.steps import with_variables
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
        return (path for stores in self.each for path in stores(environ))


def name_of(check: Check) -> str:
    """By its program, and not by its step's title, which people change more often."""
    command = check.command
    if not command.text or command.line.pinned or (command.line.is_hook and command.line.files):
        return checker_name(re.sub(r"[^\w.-]+", "-", command.line.name).strip("-"), command.at.folder)
    programs = [by_name(past_launchers(words)) for words in shell.programs_in(command.text)]
    own = with_variables(command.at, command.words)[1]
    if check.target:
        words = [word for word in check.target.words if not word.startswith("--assume-old")]
    elif command.is_plain:
        words = by_name(command.steps[0].words)
    else:
        telling = [each for each in programs if formats(each) or each[0] in registry.BY_PROGRAM]
        words = next(filter(None, [*telling, own, *programs]), ["script"])
    name = "pre-commit" if command.line.prelude else step_name(words)
    arguments = [
        word for word in words[1:] if not word.startswith(("-", "+")) and word not in ("run", "clean")
    ]
    verbs = [word for word in arguments[:1] if re.fullmatch(r"[^\W\d][\w:-]*", word)]
    if verbs and (_NAMED_WITH_VERB.fullmatch(name) or (name in registry.BY_PROGRAM and formats(words))):
        name = f"{name}-{verbs[0].replace(':', '-')}"
    return checker_name(name, command.at.folder)


def label_of(check: Check) -> str:
    return check.command.line.label or one_line(check.command.text.replace("\\\n", " "))


def spec_of(project: Project, check: Check) -> Spec:
    command, line, folder = check.command, check.command.line, check.command.at.folder
    invocation = _invocation(project, check)
    keep_going = check.target.keep_going if check.target else ()
    options = StatusOptions(
        command=invocation,
        config=line.file,
        line=line.number,
        before=tuple(_invocation(project, each) for each in check.before),
        prepares=check.prepares,
        keep_going=_argv(project, check, _with_words(check, keep_going)) if keep_going else (),
        is_hook=line.is_hook,
        files=line.files,
        stages_work=line.stages_work,
        formats_with=_formats_with(project, check),
        packages=_packages(project) if any(step.fanned_from is not None for step in check.steps) else (),
    )
    package = project.nearest(folder, "package.json") or ""
    stays_in_package = bool(command.at.via) and ".." not in command.text and not check.before
    reach = node.with_dependencies(project, package) if stays_in_package else [""]
    spec = command_spec(
        project, name_of(check), folder, invocation.argv, options, reach=reach, reason=line.origin
    )

    is_source_check = bool(command.at.via) and check.purpose is Purpose.CHECKS and not options.formats_with
    is_about_types = any(name.startswith(("type", "tsc")) for name in command.at.via)
    return replace(
        spec,
        tool=CI_TOOL,
        label=invocation.label,
        kind="types" if is_about_types else "lint",
        extent=Extent(node.NODE.source_languages if is_source_check else ()),
        inputs=spec.inputs + _installed(project, check),
        when="stop",
        access=replace(_access(project, check), mirror_group=_mirror_group([*check.before, check][0])),
    )


def _invocation(project: Project, check: Check) -> Invocation:
    command, context = check.command, check.context
    env = {**command.line.env, **dict(command.at.env), **(check.target.env if check.target else {})}
    if command.at.via:
        manifest = node.manifest(project, command.at.package)
        env["npm_lifecycle_event"] = command.at.via[-1]
        env |= {f"npm_package_{key}": str(manifest[key]) for key in ("name", "version") if key in manifest}
    argv = _argv(project, check, _text_to_run(check))
    outputs = built_packages.outputs_of(project, [step for step in check.steps if step.via != command.at.via])
    return Invocation(
        label_of(check), argv, command.at.folder, tuple(sorted(env.items())), context.path, outputs
    )


def _text_to_run(check: Check) -> str:
    """As it is written, but for a task runner's flags, and for a launcher that has nothing to add."""
    command = check.command
    if check.target:
        return _with_words(check, check.target.words)
    if not command.is_plain or command.steps[0].folder != command.at.folder:
        return command.text
    own, started = with_variables(command.at, command.words)[1], command.steps[0].words
    has_flags = any(word.startswith("-") for word in own[: len(own) - len(started)])
    is_needless = check.context.find(started[0]) and not (has_flags and check.context.find(own[0]))
    return _with_words(check, started) if is_needless else command.text


def _with_words(check: Check, words: Iterable[str]) -> str:
    """The command with these words after its variables."""
    command = check.command
    variables = command.words[: len(command.words) - len(with_variables(command.at, command.words)[1])]
    return shell.join([[*variables, *words]])


def _argv(project: Project, check: Check, text: str) -> tuple[str, ...]:
    command, line = check.command, check.command.line
    if line.files and line.files.passes_files and '"$@"' not in text:
        text += ' "$@"'
    if command.at.via and project.exists(".pnp.cjs"):
        text = f"yarn exec {shlex.quote(text)}"  # only Yarn can load these packages
    prelude = [*command.computed.values(), line.prelude, check.target.prelude if check.target else ""]
    return (*line.shell, "\n".join([*filter(None, prelude), text]))


def _formats_with(project: Project, check: Check) -> str:
    programs = [(step.folder, words) for step in check.steps for words in shell.programs_in(step.text)]
    programs += ((check.context.folder, words) for words in shell.programs_in(check.command.text))
    own = [by_name(past_launchers(words)) for folder, words in programs if folder == check.context.folder]
    commands = {mending_command(project, check.context.folder, words): None for words in own}
    return " && ".join(filter(None, commands))


def _mirror_group(first: Check) -> str:
    """Cargo's commands share their build folder, and a job's commands what its builds have made."""
    if any(step.words[:1] == ("cargo",) for step in first.steps):
        return "cargo"
    return f"{first.command.at.folder} {label_of(first)}"


def _installed(project: Project, check: Check) -> Inputs:
    """What changes when a program or a package is installed."""
    sites = python.all_site_folders(project, check.context.folder)
    programs = (check.context.find(step.words[0]) for step in check.steps if step.words)
    outside = (path for path in programs if path and not project.has(project.locate(path) or ""))
    inputs = Inputs(installed=tuple(dict.fromkeys([*sites, *outside])))
    return inputs + python.PYTHON.inputs(project, check.context.folder)


def _access(project: Project, check: Check) -> Access:
    """The network is only for a chain of commands that are all Maven's or Gradle's."""
    programs = (
        posixpath.basename(each.target.words[0]) if each.target else "" for each in (*check.before, check)
    )
    has_network = all(registry.family(program) in _WITH_NETWORK for program in programs)
    return Access(writes=True, stores=stores_of(project), has_network=has_network)


@once_per_plan
def stores_of(project: Project) -> _AllStores:
    """Of the project's toolchains, since any command may start one."""
    used = (tool.access.stores for tool in registry.TOOLS if tool.ecosystem.packages(project))
    return _AllStores(tuple(dict.fromkeys(filter(None, used))))


@once_per_plan
def _packages(project: Project) -> tuple[tuple[str, str], ...]:
    folders = [folder for folder in node.NODE.packages(project) if folder]
    named = {str(node.manifest(project, folder).get("name")): folder for folder in folders}
    return tuple(sorted(({folder: folder for folder in folders} | named).items()))
