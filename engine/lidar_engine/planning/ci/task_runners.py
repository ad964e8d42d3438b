"""What a task runner's command is known to do, and the flags that keep it from installs and tests."""

import glob
import posixpath
import re
import shlex
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.ecosystems.python.managers import managed_environments
from lidar_engine.planning.ci import names, targets
from lidar_engine.planning.ci.context import CommandContext
from lidar_engine.planning.ci.dry_runs import RecipeLine, can_be_asked, dry_run
from lidar_engine.planning.ci.purposes import Purpose, foremost, purpose_of
from lidar_engine.planning.scripts.launchers import real_call
from lidar_engine.planning.scripts.runners import split_flags

_FILES = {
    "make": targets.MAKEFILES,
    "gmake": targets.MAKEFILES,
    "just": targets.JUSTFILES,
    "task": targets.TASKFILES,
    "poe": ("pyproject.toml",),
}
# With one of these, a line of a recipe may mean something else when it is run alone.
_SHAPES_LINES = re.compile(
    r"^[ \t]*(?:export\b|\.?SHELL|\.ONESHELL|\.EXPORT_ALL|\.IGNORE|set (?:dotenv|export|working)"
    r"|\[working|(?:dot)?env(?:file)?\b|dir:|cwd\b|ignore_(?:error|fail))|: export |^[\t ]+@?-(?! )",
    re.MULTILINE,
)
# With one of these, the lines depend on other files than the runner's own.
_READS_THE_TREE = re.compile(r"\$[({](?:shell|wildcard|file|info|MAKE)\b|!=|`|^-?include\b", re.MULTILINE)
_SKIPPING_TESTS = """allprojects { tasks.withType(Test).configureEach { enabled = false } }"""


@dataclass(frozen=True, slots=True)
class TaskTarget:
    """What is known of a task runner's command before it runs."""

    # The command to run in its place, which differs only by flags; and one that goes on past a failure.
    words: tuple[str, ...]
    keep_going: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    prelude: str = ""
    obstacle: str = ""
    # None leaves it to the command's own words.
    purpose: Purpose | None = None
    leaves_out_tests: bool = False
    # The runner's own word on what it would run.
    lines: tuple[RecipeLine, ...] = ()
    # Whether each of those lines means the same when it is run alone, and whether they are all that it does.
    has_plain_lines: bool = False
    is_its_lines: bool = False
    # Where the runner can't be asked: the text that defines the target.
    definition: str = ""
    # The same for two commands that run the same target.
    key: Hashable = None


def target_of(project: Project, context: CommandContext, words: Sequence[str]) -> TaskTarget | None:
    """Returns what is known of a call of a task runner or a build tool, or None for any other command."""
    if words[0] not in ("pdm", "hatch"):
        words = real_call(words)
    program = posixpath.basename(words[0])
    if can_be_asked(program):
        return _asked(project, context, words)
    if reader := _READERS.get(program):
        return reader(project, context, tuple(words))
    return None


def _asked(project: Project, context: CommandContext, words: Sequence[str]) -> TaskTarget:
    """Returns the target of a runner that can say what it would run."""
    program = posixpath.basename(words[0])
    is_make = "make" in program
    lines = dry_run(context, words)
    text = _runners_files(project, context.folder, program, lines or ())
    runner, *arguments = words
    if is_make:
        arguments.insert(0, "--keep-going")
    if lines is None:
        imported = [project.read(path) or "" for path in project.find_below(context.folder, "*.just", "*.mk")]
        return TaskTarget((runner, *arguments), definition="\n".join([text, *imported]))

    if is_make:
        lines = [line for line in lines if line.target]  # the others are what it printed as it read its files
    goals = [word for word in arguments if not word.startswith("-")]
    purposes = _purposes_of_recipes(lines, goals)
    skipped = [name for name, each in purposes.items() if name and each in (Purpose.INSTALLS, Purpose.TESTS)]
    arguments[:0] = [f"--assume-old={name}" for name in skipped]
    keep_going: tuple[str, ...] = ()
    if is_make and len(lines) > 1:
        keep_going = (runner, "--ignore-errors", *arguments)
    has_plain_lines = not _SHAPES_LINES.search(text)
    return TaskTarget(
        (runner, *arguments),
        keep_going=keep_going,
        purpose=_purpose_of_whole(purposes, skipped, goals),
        leaves_out_tests=any(purposes[name] is Purpose.TESTS for name in skipped),
        lines=tuple(line for line in lines if line.target not in skipped),
        has_plain_lines=has_plain_lines,
        key=tuple((line.folder, line.text) for line in lines) or None,
        is_its_lines=is_make and has_plain_lines and not _READS_THE_TREE.search(text),
    )


def _runners_files(project: Project, folder: str, program: str, lines: Sequence[RecipeLine]) -> str:
    """Returns the text of the runner's own files, and of those that its lines come from."""
    paths = [posixpath.join(folder, name) for name in _FILES[program]]
    paths = list(filter(project.has, paths))
    paths += [line.file for line in lines if line.file]
    return "\n".join(project.read(path) or "" for path in dict.fromkeys(paths))


def _purposes_of_recipes(lines: Sequence[RecipeLine], goals: Sequence[str]) -> dict[str, Purpose]:
    recipes: dict[str, list[list[str]]] = {}
    for line in lines:
        recipes.setdefault(line.target, []).extend(shell.programs_in(line.text))
    return {name: purpose_of(programs, [name, *goals]) for name, programs in recipes.items()}


def _purpose_of_whole(
    purposes: Mapping[str, Purpose], skipped: Sequence[str], goals: Sequence[str]
) -> Purpose:
    """The skipped recipes count only where the others do nothing that is worth running."""
    kept = {purpose for name, purpose in purposes.items() if name not in skipped}
    if kept.isdisjoint([Purpose.CHECKS, Purpose.BUILDS, Purpose.DEPLOYS]):
        return foremost(purposes.values()) or Purpose.BUILDS
    purpose = foremost(kept) or Purpose.BUILDS
    if purpose is Purpose.CHECKS and Purpose.BUILDS in kept and not any(map(names.names_a_check, goals)):
        return Purpose.BUILDS
    return purpose


def _tox(project: Project, context: CommandContext, words: tuple[str, ...]) -> TaskTarget:
    flags, _, _ = split_flags(words[1:], ("-e",))
    chosen = ",".join(value for flag, value in flags if flag == "-e") or context.env.get("TOXENV", "")
    target = _in_environments(project, context, words, chosen.split(","), ".tox", targets.TOX_FILES)
    return replace(target, env={"TOX_SKIP_PKG_INSTALL": "true"})


def _nox(project: Project, context: CommandContext, words: tuple[str, ...]) -> TaskTarget:
    listed = re.search(r" (?:-[se]|--sessions?)[ =](.*?)(?= -|$)", " ".join(words))
    sessions = listed[1].split() if listed else [context.env.get("NOXSESSION", "")]
    target = _in_environments(project, context, words, sessions, ".nox", ("noxfile.py",))
    if re.search(r"""python=False|venv_backend ?= ?["']none""", target.definition):
        target = replace(target, obstacle="")  # it needs no environment
    return replace(target, words=(words[0], "-R", *words[1:]))


def _in_environments(
    project: Project,
    context: CommandContext,
    words: tuple[str, ...],
    chosen: Sequence[str],
    home: str,
    files: Sequence[str],
) -> TaskTarget:
    """Reads a call of tox or nox, which keep an environment for each target. Most targets are tests."""
    is_check = all(map(names.names_a_check, chosen))
    is_other_work = all(re.match(r"docs?\b|build|packag", name) for name in chosen)
    if not (is_check or is_other_work) or "--notest" in words or "--install-only" in words:
        return TaskTarget(words, purpose=Purpose.TESTS)

    obstacle = ""
    for name in chosen:
        if not _has_environment(project, f"{project.absolute(context.folder, home)}/{name}"):
            obstacle = f"it has no environment yet; run `{shlex.join(words)}` once"
    definitions = []
    for name in files:
        text = project.read(posixpath.join(context.folder, name)) or ""
        if words[0] in text or "[testenv" in text or "[env" in text:
            definitions.append(text)
    return TaskTarget(
        words,
        obstacle=obstacle,
        purpose=Purpose.CHECKS,
        definition="\n".join(definitions),
        key=(context.folder, words[0], *chosen),
    )


def _has_environment(project: Project, folder: str) -> bool:
    """An environment's folder may have a Python version after its name."""
    variants = glob.glob(f"{glob.escape(folder)}-[0-9]*")
    return any(project.exists(f"{each}/pyvenv.cfg") for each in (folder, *variants))


def _python_script(project: Project, context: CommandContext, words: tuple[str, ...]) -> TaskTarget | None:
    """Reads a call of PDM or Hatch, whose `run` takes a script of theirs or any program."""
    scripts = {}
    for file in ("pyproject.toml", "hatch.toml"):
        if project.has(path := posixpath.join(context.folder, file)):
            scripts.update(targets.python_scripts(project, path))
    command = " ".join(words[:3]).replace("default:", "")
    is_hatch = words[0] == "hatch" and words[1:2] in (("run",), ("fmt",))
    if command not in scripts and not is_hatch:
        return None
    # One script may call another.
    related = [str(task) for name, task in scripts.items() if name.split()[0] == words[0]]
    target = TaskTarget(words, definition="\n".join(related), key=(context.folder, command, *words[3:]))
    if words[0] == "pdm":
        return replace(target, env={"PDM_IGNORE_SAVED_PYTHON": "1", "PDM_CHECK_UPDATE": "false"})
    return _in_hatch_environment(project, context, target)


def _in_hatch_environment(project: Project, context: CommandContext, target: TaskTarget) -> TaskTarget:
    """Hatch finds an environment by the project's path, and would make a new one for a mirror."""
    name = "".join(target.words[2:3]).rpartition(":")[0] or "default"
    manifest = project.read_toml(posixpath.join(context.folder, "pyproject.toml")) or {}
    own = re.sub(r"[-_.]+", "-", str(manifest.get("project", {}).get("name"))).lower()
    wanted = (own, ".venv") if name == "default" else (name,)
    found = [
        path for path in managed_environments(project, context.folder) if posixpath.basename(path) in wanted
    ]
    if not found or target.words[1] == "fmt":
        return replace(target, obstacle=f"its environment is not found; run `hatch env create {name}`")
    prelude = (
        """HATCH_DATA_DIR=$(mktemp -d) && export HATCH_DATA_DIR && trap 'rm -rf "$HATCH_DATA_DIR"' EXIT"""
    )
    return replace(target, env={"HATCH_ENV_TYPE_VIRTUAL_PATH": found[0]}, prelude=prelude)


def _maven(project: Project, context: CommandContext, words: tuple[str, ...]) -> TaskTarget:
    """`install` would put the mirror's build into the user's own repository."""
    goals = ("verify" if word == "install" else word for word in words[1:])
    runs_tests = bool({"test", "package", "verify", "install"}.intersection(words)) or len(words) == 1
    program = "./mvnw" if words[0] == "mvnw" else words[0]
    command = (program, "--batch-mode", "--fail-at-end", *goals, "-DskipTests", "-DskipITs")
    return TaskTarget(command, leaves_out_tests=runs_tests and "skip" not in " ".join(words))


def _gradle(project: Project, context: CommandContext, words: tuple[str, ...]) -> TaskTarget:
    """A daemon that the user started would run the build outside the sandbox."""
    program = "./gradlew" if words[0] == "gradlew" else words[0]
    script = shell.Word.spelled('"$script"')
    prelude = f"""script=$(mktemp) && trap 'rm -f "$script"' EXIT && echo '{_SKIPPING_TESTS}' > "$script\""""
    command = (program, *words[1:], "--no-daemon", "--continue", "--console=plain", "--init-script", script)
    return TaskTarget(
        command, prelude=prelude, leaves_out_tests=bool({"test", "check", "build"}.intersection(words))
    )


def _turbo(project: Project, context: CommandContext, words: tuple[str, ...]) -> TaskTarget:
    if any(word.startswith("--continue") for word in words):
        return TaskTarget(words)
    end = words.index("--") if "--" in words else len(words)
    return TaskTarget((*words[:end], "--continue", *words[end:]))


_READERS = {
    "tox": _tox,
    "nox": _nox,
    "pdm": _python_script,
    "hatch": _python_script,
    "mvn": _maven,
    "mvnw": _maven,
    "gradle": _gradle,
    "gradlew": _gradle,
    "turbo": _turbo,
}
