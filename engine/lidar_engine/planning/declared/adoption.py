"""Which of the declared checks run, each tool once, and which are only named."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from lidar_engine.checking.spec import Spec, checker_name
from lidar_engine.core import shell
from lidar_engine.core.notices import (
    CannotStart,
    Cause,
    FormattingAtStop,
    RuffStandsIn,
    StepReplaced,
    Unusable,
    Why,
)
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import one_line
from lidar_engine.ecosystems import python
from lidar_engine.ecosystems.python.checker import PythonOptions
from lidar_engine.planning import built_in, detection
from lidar_engine.planning.builder import PlanBuilder, duty
from lidar_engine.planning.declared import build_plugins, cargo_lines, claims, hook_files
from lidar_engine.planning.declared.claims import Claim, claim_of
from lidar_engine.planning.declared.following import Declared, Follower
from lidar_engine.planning.declared.lines import UNKNOWN
from lidar_engine.planning.declared.programs import is_check, is_recognised
from lidar_engine.planning.formatting import Formatting, formats
from lidar_engine.planning.not_run import NotRun, how_to_add
from lidar_engine.planning.scripts.launchers import step_name
from lidar_engine.planning.scripts.steps import Splitter, Step
from lidar_engine.tools import registry
from lidar_engine.tools.formatters import FORMATTERS

# CI runs a compiler in many ways, of which detection's is the widest. Only one that lints says more.
_COMPILERS = {
    "cargo": r".*\bclippy\b.*",
    "go": r"vet -.* \./\.\.\.",
    "maven": "(?!)",
    "gradle": "(?!)",
}
# The variables of a workflow that say where code is, or how much memory a tool may take.
_INHERITED = ("PYTHONPATH", "MYPYPATH", "DJANGO_SETTINGS_MODULE", "NODE_OPTIONS")


class _Unfit(Exception):
    """Why a known tool can't run as the project wrote it."""

    def __init__(self, why: Why) -> None:
        self.why = why


class Adoption:
    """Adds to a plan that has the checkers of the lint and type scripts, and not yet the detected ones."""

    def __init__(self, builder: PlanBuilder) -> None:
        self._builder, self._project = builder, builder.project
        self._scripted = set(map(duty, builder.specs))
        # For each duty, what its adopted commands do, each with its checker's label.
        self._claims: dict[tuple[str, str], list[tuple[Claim, str]]] = {}
        self._source = 0
        # The cargo commands that CI runs with warnings denied.
        self._denying: list[Step] = []
        self._unfit: list[tuple[Declared, Why]] = []
        self._unknown: list[Declared] = []
        self._with_features: list[Declared] = []
        # pre-commit keeps its ruff to itself, so the project may well have none.
        self._lends_ruff = False
        self._unreadable: dict[str, str] = {}
        # The duties of detected checkers that stay, since a command names them or compiles less.
        self.kept: set[tuple[str, str]] = set()
        # And of those that go, since a command uses their config from another folder.
        self.replaced: set[tuple[str, str]] = set()

    def adopt(self, splitter: Splitter) -> None:
        follower = Follower(self._project, splitter)
        everything = list(follower.everything())
        self._lends_ruff = any(
            e.line.hook and e.step.words[0] == "ruff" for found in everything for e in found
        )
        for source, found in enumerate(everything):
            self._source = source
            for each in sorted(found, key=lambda each: _narrowness(each.step.words)):
                self._consider(each)
        self._unreadable = follower.unreadable

    def with_stand_ins(self, detected: list[Spec]) -> list[Spec]:
        lacking = [spec for spec in detected if self._lends_ruff and spec.tool == "ruff" and spec.problem]
        ours = (
            {s.name: s for s in detection.detect_with(self._project, built_in.ruff_path())} if lacking else {}
        )
        if lacking:
            self._builder.warnings.append(RuffStandsIn())
        return [ours.get(spec.name, spec) if spec in lacking else spec for spec in detected]

    def deny_warnings(self) -> None:
        """Once the plan has its detected checkers too. Passing RUSTFLAGS on would undo the project's own."""
        for spec in [s for s in self._builder.specs if s.tool == "cargo"]:
            if steps := [step for step in self._denying if _overlap([spec.folder], [step.folder])]:
                codes = "." if any("clippy" in step.words for step in steps) else "(?!clippy::)"
                self._builder.change(spec, replace(spec, denied_warnings=codes))

    def name_the_rest(self) -> None:
        """Once the plan has its detected checkers too."""
        builder = self._builder
        for each, why in self._unfit:
            family = registry.family(each.step.words[0])
            related = (spec for spec in builder.specs if _overlap([spec.folder], [each.step.folder]))
            if usual := next((spec for spec in related if registry.family(spec.tool) == family), None):
                if not each.line.is_plain and not isinstance(why, CannotStart):
                    builder.notes.append(StepReplaced(_text(each, 60), usual.name, why))
            else:
                self._name(each, each.step.words[0], why)
        for path, fault in self._unreadable.items():
            builder.name_as_not_run(NotRun(posixpath.basename(path), "", path, f"{fault}; correct it"))
        taken = {spec.name for spec in builder.specs} | builder.left_out
        # Few are explained in an answer, so the many small hooks come last.
        for each in sorted(
            self._unknown, key=lambda e: bool(e.line.hook) and not is_recognised(e.step.words)
        ):
            name = _name_of(each)
            if checker_name(name, each.step.folder) not in taken:
                self._name(each, name, None)
        compiling = [spec.argv for spec in builder.specs if spec.tool == "cargo"]
        for each in self._with_features:
            if not any(cargo_lines.has_features_of(argv, each.step.words) for argv in compiling):
                self._name(each, "cargo-features", Cause.OTHER_FEATURES)
        builds = [name for name in builder.not_run if name.startswith(("mvn", "gradle"))]
        for spec in builder.specs:
            for linter in build_plugins.linters(self._project, spec):
                if not any(linter.name in name for name in builds):
                    builder.name_as_not_run(linter)

    def _consider(self, each: Declared) -> None:
        words, line = each.step.words, each.line
        is_enforced = line.is_enforced and "--exit-zero" not in words
        if is_formatter := formats(words):
            is_strict = line.is_check or {"--check", "--diff", "--dry-run", "-l", "-d"}.intersection(words)
            if not (is_strict and is_enforced) or "--version" in words:
                return
            folder = each.step.folder
            is_lent = (
                self._lends_ruff
                and words[0] == "ruff"
                and not python.find_program(self._project, folder, "ruff")
            )
            self._builder.warnings += [RuffStandsIn()] * is_lent
            self._builder.formatting.append(
                Formatting(folder, words, line.hook, built_in.ruff_path() * is_lent)
            )
            if words[0] in FORMATTERS:
                program = FORMATTERS[words[0]].program
                self._builder.notes.append(FormattingAtStop(program))
            else:
                self._unknown.append(each)
        if words[0] in registry.BY_PROGRAM and not (is_formatter and words[0] != "biome"):
            try:
                self._known_tool(each, is_enforced)
            except _Unfit as unfit:
                self._unfit.append((each, unfit.why))
        elif not is_formatter and is_enforced and (line.hook or is_check(words, line.is_check)):
            self._unknown.append(each)

    def _known_tool(self, each: Declared, is_enforced: bool) -> None:
        step, tool = each.step, registry.BY_PROGRAM[each.step.words[0]]
        # A toolchain is never downloaded, so the project's usual one stands in.
        words = [word for word in step.words if not (tool.name == "cargo" and word.startswith("+"))]
        if {"--version", "-version", "-V", "version", "--help", "--init"}.intersection(words):
            return
        variables = {**each.line.variables, **dict(step.env)}
        if tool.name == "cargo" and is_enforced:
            self._denying += [step] * cargo_lines.denies_warnings(variables)
            if cargo_lines.chooses_features(words):
                self._with_features.append(each)
                return
            if cargo_lines.lints_documentation(words, variables):
                self._unknown.append(replace(each, step=replace(step, words=tuple(words))))
                return
        if (lints := _COMPILERS.get(tool.name)) and not re.fullmatch(lints, " ".join(words[1:])):
            verb = "".join(words[1:2])
            if verb not in tool.flags.verbs and is_enforced and is_check(words, each.line.is_check):
                self._unknown.append(each)
            return
        is_checking = each.line.is_check or tool.kind == "lint" or "--noEmit" in words
        if tool.ecosystem.language == "script" and not is_checking:  # a build
            return
        if tool.flags.verbs and tool.flags.verbs.keys().isdisjoint(words) and "" not in tool.flags.verbs:
            if is_enforced and is_check(words, each.line.is_check):
                self._unknown.append(each)
            return
        if step.problem:
            raise _Unfit(Unusable(step.problem.replace(UNKNOWN, "…")))
        if not is_enforced:
            raise _Unfit(Cause.FAILURE_IGNORED)
        targets = self._files_of_hook(each)
        if targets == []:
            return
        detected = [
            spec
            for spec in self._builder.detected
            if registry.family(spec.tool) == tool.name and is_within(spec.folder, step.folder)
        ]
        if each.line.is_plain and targets is None and detected and not lints:
            self.kept.update(map(duty, self._unclaimed(each, Claim(self._source), detected)))
        else:
            self._add(each, [*words, *(targets or ())])

    def _files_of_hook(self, each: Declared) -> list[str] | None:
        tool, hook = registry.BY_PROGRAM[each.step.words[0]], each.line.hook
        try:
            return hook_files.targets(self._project, tool, hook) if hook and not each.step.folder else None
        except re.error as error:
            raise _Unfit(Unusable(f"its `files` or `exclude` is no regular expression ({error})")) from None

    def _add(self, each: Declared, words: Sequence[str]) -> None:
        step, project = each.step, self._project
        if any(map(shell.is_computed, words)):
            raise _Unfit(Cause.NEEDS_SHELL)
        if words[0] == "cargo" and any(re.match(r"--target(?:=|$)", word) for word in words):
            raise _Unfit(Cause.OTHER_PLATFORM)
        claim = claim_of(project, self._source, step.folder, words)
        for path in (step.folder, *claim.paths):
            if path is None or not (project.has(path) or project.exists(path)):
                raise _Unfit(Unusable(f"`{path or 'its target'}` is not in the project"))
        specs = detection.from_command(project, step.folder, words)
        if not specs:
            raise _Unfit(Cause.UNKNOWN_FLAGS)
        if is_lent := self._lends_ruff and words[0] == "ruff" and bool(specs[0].problem):
            specs = detection.from_command(project, step.folder, [built_in.ruff_path(), *words[1:]]) or specs
        if problem := next((spec.problem for spec in specs if spec.problem), ""):
            raise _Unfit(CannotStart(problem))
        env = {k: v for k, v in each.line.variables.items() if k in _INHERITED and "$" not in v}
        specs = [replace(spec.with_env(env | dict(step.env)), reason=each.line.origin) for spec in specs]
        fresh = self._unclaimed(each, claim, specs)
        for spec in fresh:
            self._builder.warnings += [RuffStandsIn()] * is_lent
            self.replaced.update(
                duty(other) for other in self._builder.detected if _takes_config_of(spec, other)
            )
            if words[0] == "cargo" and not cargo_lines.compiles_everything(project, spec.folder, words):
                self.kept.add(duty(spec))
        self._builder.add_from(step, fresh)

    def _unclaimed(self, each: Declared, claim: Claim, specs: Sequence[Spec]) -> list[Spec]:
        """Those whose work no earlier command does. A linter's wider command takes a narrower one's place."""
        fresh, rivals = [], []
        for spec in specs:
            taken = self._claims.get(duty(spec), [])
            met = [(other, label) for other, label in taken if claim.meets(other)]
            is_wider = all(claim.includes(other) and not other.includes(claim) for other, _ in met)
            if duty(spec) not in self._scripted and (not met or (is_wider and spec.kind == "lint")):
                narrower = {(duty(spec), label) for _, label in met}
                self._builder.remove([s for s in self._builder.specs if (duty(s), s.label) in narrower])
                fresh.append(spec)
            rivals += [other for other, _ in met]
        for spec in fresh:
            self._claims.setdefault(duty(spec), []).append((claim, spec.label))
        if fresh or each.line.is_plain or any(other.includes(claim) for other in rivals):
            return fresh
        if rivals and rivals[0].source == claim.source:  # the project runs both
            self._name(each, f"{each.step.words[0]}-{claim.beyond(rivals[0])}", Cause.TOOL_RUNS_ONCE)
        elif not {spec.label for spec in specs} <= {spec.label for spec in self._builder.specs}:
            raise _Unfit(Cause.TOOL_RUNS_ONCE)
        return []

    def _name(self, each: Declared, name: str, why: Why | None) -> None:
        name = checker_name(name, each.step.folder)
        advice = how_to_add(name) if why is None else why.value
        if isinstance(why, Cause | Unusable):
            advice += f"; {how_to_add(name)}"
        self._builder.name_as_not_run(NotRun(name, _text(each, 200), each.line.origin, advice))


def _narrowness(words: Sequence[str]) -> int:
    """Of one file's commands for a tool, that with no target or with the most comes first."""
    targets = claims.targets(words) if words[0] in registry.BY_PROGRAM else []
    return -len(targets) if targets and "." not in targets else -1000


def _takes_config_of(spec: Spec, below: Spec) -> bool:
    """As in `mypy --config-file api/mypy.ini api/app`, run at the top."""
    if not (isinstance(spec.options, PythonOptions) and spec.tool == below.tool):
        return False
    home = posixpath.dirname(spec.options.config)
    return home == below.folder != spec.folder and is_within(home, spec.folder)


def _overlap(some: Sequence[str], others: Sequence[str]) -> bool:
    return any(is_within(one, other) or is_within(other, one) for one in some for other in others)


def _name_of(each: Declared) -> str:
    words, hook = each.step.words, each.line.hook
    name = step_name([hook.name] if hook else words)
    verbs = [word for word in words[1:] if not word.startswith(("-", "+"))]
    if name in registry.BY_PROGRAM and verbs:
        return f"{name}-{step_name(verbs)}"
    return "clang-tidy" if name == "run-clang-tidy" else name


def _text(each: Declared, limit: int) -> str:
    return one_line(each.step.text.replace(UNKNOWN, "…"), limit)
