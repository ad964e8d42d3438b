"""Gives each check its route: a warm checker answers for it, it runs as written, or it is only named."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from lidar_engine.checking.spec import Spec
from lidar_engine.core.notices import RuffStandsIn
from lidar_engine.core.paths import are_nested, is_within
from lidar_engine.core.text import one_line, some_of
from lidar_engine.ecosystems import node
from lidar_engine.planning.builder import PlanBuilder, package_and_family
from lidar_engine.planning.ci import built_packages, cargo_lines, mentions, names, specs, workloads
from lidar_engine.planning.ci.checks import Check, Checks
from lidar_engine.planning.ci.lines import CiJob, Line
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.ci.uses import Use, uses_of
from lidar_engine.planning.not_run import NEEDS_CI, TESTS_ARE_OFF, NotRun
from lidar_engine.planning.overrides import with_settings
from lidar_engine.planning.testing import in_ci
from lidar_engine.process import sandbox
from lidar_engine.tools import registry
from lidar_engine.tools.typescript import overlap

# The detected checker compiles the whole project, whatever CI does. Only a command that lints says more.
_COMPILERS = {
    "cargo": r".*\bclippy\b.*",
    "go": r"vet -.* \./\.\.\.",
    "maven": "(?!)",
    "gradle": "(?!)",
    "cc": "(?!)",
}
_MOST_TEST_COMMANDS = 12
_AS_DETECTED = re.compile(
    r"go vet(?: -v)? \./\.\.\."
    r"|cargo check(?: --(?:workspace|all|all-targets|lib|bins|tests|examples|verbose))*"
)


@dataclass(frozen=True, slots=True)
class _WarmUse:
    """A use of a tool, with one of the warm checkers that do its work."""

    use: Use
    spec: Spec

    def covers(self, other: "_WarmUse") -> bool:
        """Whether this checker finds all that the other would."""
        mine, theirs = self.spec, other.spec
        if (mine.folder, mine.env, mine.argv[:1]) != (theirs.folder, theirs.env, theirs.argv[:1]):
            return False
        if mine.origin.is_guess and not theirs.origin.is_guess:
            return False
        if mine.label == theirs.label:
            return True
        has_plain_targets = registry.family(mine.tool) not in ("typescript", *_COMPILERS)
        return has_plain_targets and self.use.workload.includes(other.use.workload)

    def replaces(self, detected: Spec) -> bool:
        """Whether this checker does the work of one that was detected in another folder."""
        if detected.folder == self.spec.folder:
            return False
        # A root that hands a tool's work to its packages would report each of their errors again.
        if self.use.step.fanned_from == detected.folder:
            return True
        if registry.family(detected.tool) == "typescript":
            return False
        return is_within(detected.folder, self.spec.folder) and self.use.workload.meets_folder(
            detected.folder
        )


class CheckRouter:
    def __init__(self, builder: PlanBuilder) -> None:
        self._builder = builder
        self._project = builder.project
        self._checks = Checks(builder.project, builder.workspaces)
        # The uses whose checkers run after each edit, by their package and their family of tools.
        self._chosen: dict[tuple[str, str], list[_WarmUse]] = {}
        self._answered: set[Check] = set()
        self._builds: dict[str, list[Check]] = {}

    def add(self, jobs: Iterable[CiJob], *, with_detected: bool) -> None:
        """Adds the jobs' checks to the plan, and if asked the detected checkers that they leave."""
        self._checks.add_all(jobs)
        uses: list[Use] = []
        for check in self._checks.found:
            uses += uses_of(self._project, check)
        for use in sorted(map(self._after_builds, uses), key=_precedence):
            self._route(use)
        if with_detected:
            self._add_detected()
            self._name_tests()
        self._deny_warnings()
        for check in self._checks.found:
            if check not in self._answered and check.is_enforced and not check.command.line.is_hint:
                self._add_as_written(check)

    def _route(self, use: Use) -> None:
        family = registry.family(use.words[0])
        if family in _COMPILERS and not re.fullmatch(_COMPILERS[family], " ".join(use.words[1:])):
            if use.can_answer and self._is_as_detected(use):
                self._answered.add(use.check)
            return
        for spec in use.specs:
            if spec.problem:
                self._route_missing_tool(use, spec.problem)
                return
        are_done = [self._add_warm(use, spec) for spec in use.specs]
        if use.can_answer and all(are_done):
            self._answered.add(use.check)

    def _is_as_detected(self, use: Use) -> bool:
        """Whether a compiler's command does no more than the detected checker."""
        spec = use.specs[0]
        if spec.env or not _AS_DETECTED.fullmatch(" ".join(use.words)):
            return False
        key = package_and_family(spec)
        return any(package_and_family(each) == key and not each.problem for each in self._builder.detected)

    def _route_missing_tool(self, use: Use, problem: str) -> None:
        """A package's own scripts can count on its tools. CI and hooks may install theirs by themselves."""
        if _is_scripted(use) and not use.is_guess:
            self._builder.add(use.specs)
            for spec in use.specs:
                self._chosen[package_and_family(spec)] = [_WarmUse(use, spec)]
            if use.check.command.is_plain:
                self._answered.add(use.check)
        elif use.check.command.is_plain and not use.check.command.line.pinned:
            use.check.obstacle = problem

    def _add_warm(self, use: Use, spec: Spec) -> bool:
        """Returns whether a warm checker now does this work. A tool checks a file once an edit."""
        new = _WarmUse(use, spec.as_guess(use.is_guess))
        chosen = self._chosen.setdefault(package_and_family(spec), [])
        overlapping = [other for other in chosen if use.workload.meets(other.use.workload)]
        if any(other.covers(new) for other in overlapping):
            return True

        is_wider = spec.kind == "lint" and all(map(new.covers, overlapping))
        if overlapping and is_wider:
            self._builder.remove_work(other.spec for other in overlapping)
            chosen[:] = [other for other in chosen if other not in overlapping]
        elif overlapping and (use.is_guess or not _is_scripted(use)):
            if not use.can_answer or spec.access.builds or not self._project.config.ci_checks:
                return False
            self._builder.add([replace(new.spec, when="stop")])
            return True
        chosen.append(new)
        self._builder.add([new.spec])
        if use.has_fallback and use.is_guess:
            self._builder.warnings.append(RuffStandsIn())
        return True

    def _after_builds(self, use: Use) -> Use:
        """A warm checker would read other packages' old output, so the check must run, after their builds."""
        needed: set[str] = set()
        for spec in use.specs:
            needed.update(built_packages.built_for(self._project, spec))
        if not needed:
            return use
        check = use.check
        is_built = bool(check.before) or not check.command.is_plain
        if not is_built and not check.command.line.is_in_ci:
            check.before = self._builds_of(needed)
        if is_built or check.before:
            return replace(use, can_answer=False, is_guess=True)
        return use

    def _builds_of(self, packages: set[str]) -> list[Check]:
        """Returns the commands of the packages' `build` scripts, for a check that no job builds them for."""
        project = self._project
        builds: list[Check] = []
        for package in built_packages.in_build_order(project, packages):
            if package not in self._builds and built_packages.is_output_in_use(project, package):
                text = shlex.join([node.package_manager(project, package), "run", "build"])
                self._builds[package] = self._checks.add(CiJob([Line(text, "", 1, "", "build", package)]))
                for build in self._builds[package]:
                    build.before[:0] = builds
                    build.prepares = True
            builds += self._builds.get(package, ())
        return builds

    def _add_detected(self) -> None:
        """A detected checker stays unless a command does its work. Beside one for its tool, it advises."""
        # Each family of tools -> the folders in which a check seems to run it.
        mentioned: dict[str, list[str]] = {}
        for check in self._checks.found:
            for family in mentions.tools_of(self._project, check).difference(_COMPILERS):
                mentioned.setdefault(family, []).append(check.context.folder)

        of_commands = with_settings(self._project, self._builder.specs)
        for spec in self._builder.detected:
            if self._is_replaced(spec) or overlap.is_checked_by(self._project, spec, of_commands):
                continue
            folders = mentioned.get(registry.family(spec.tool), [])
            is_second = any(is_within(spec.folder, folder) for folder in folders)
            if is_second and spec.problem:
                continue
            if not is_second and not spec.problem:
                is_second = self._check_after_builds(spec)
            self._builder.offer([spec.as_guess(is_second)])

    def _is_replaced(self, detected: Spec) -> bool:
        """Whether one of the project's commands has a warm checker that does this detected one's work."""
        family = registry.family(detected.tool)
        in_package = self._chosen.get(package_and_family(detected), [])
        if family in _COMPILERS:
            return any(self._compiles_everything(each.use, detected) for each in in_package)
        if in_package:
            return True
        for (_, other_family), chosen in self._chosen.items():
            if other_family == family and any(each.replaces(detected) for each in chosen):
                return True
        return False

    def _compiles_everything(self, use: Use, detected: Spec) -> bool:
        if use.is_guess:
            return False
        if registry.family(detected.tool) == "go":
            return True
        return cargo_lines.compiles_everything(self._project, detected.folder, use.words)

    def _check_after_builds(self, spec: Spec) -> bool:
        """Adds a checker's command after the builds, and returns True, if it would read old output."""
        builds = self._builds_of(set(built_packages.built_for(self._project, spec)))
        if builds:
            manifest = f"{spec.folder}/package.json".lstrip("/")
            count = len(self._checks.found)
            self._checks.add(CiJob([Line(spec.label, manifest, 1, spec.origin.reason, "check", spec.folder)]))
            for check in self._checks.found[count:]:
                check.before = builds
        return bool(builds)

    def _deny_warnings(self) -> None:
        """Makes errors of the warnings that CI denies. Passing RUSTFLAGS on would undo the project's."""
        denying = []
        for check in (*self._checks.found, *self._checks.tests):
            for step in check.steps:
                is_cargo = step.words[:1] == ("cargo",) and check.is_enforced
                if is_cargo and cargo_lines.denies_warnings({**check.command.line.env, **dict(step.env)}):
                    denying.append(step)

        for spec in list(self._builder.specs):
            if spec.tool != "cargo":
                continue
            related = [step for step in denying if are_nested(step.folder, spec.folder)]
            if related:
                codes = "." if any("clippy" in step.words for step in related) else "(?!clippy::)"
                filters = replace(spec.filters, denied_warnings=codes)
                self._builder.change(spec, replace(spec, filters=filters))

    def _add_as_written(self, check: Check) -> None:
        obstacle = check.obstacle or self._why_none_may_run(check)
        if not obstacle:
            self._builder.add([specs.spec_of(self._project, check)])
            return
        if check.target and (tools := mentions.tools_of(self._project, check)):
            obstacle += f" (it may run {some_of(sorted(tools))})"
        origin = check.command.line.origin
        self._builder.name_as_not_run(NotRun(specs.name_of(check), specs.label_of(check), origin, obstacle))

    def _why_none_may_run(self, check: Check) -> str:
        if not self._project.config.ci_checks:
            return "`ci_checks` is off in the config"
        if sandbox.why_missing() and not check.command.place.via:
            return "there is no sandbox to run it in"
        return ""

    def _name_tests(self) -> None:
        if self._project.config.tests.enabled:
            self._name_other_tests()
            return
        tests = self._checks.tests
        if not tests and "test" in node.scripts(self._project, ""):
            script = Checks(self._project, self._builder.workspaces)
            script.add(CiJob([Line("npm test", "package.json", 1, "")]))
            tests = script.tests
        if tests:
            # All of them, since a step may have been taken for tests by its job's name alone.
            label = some_of(list(dict.fromkeys(map(specs.label_of, tests))), _MOST_TEST_COMMANDS)
            origin = tests[0].command.line.origin
            self._builder.name_as_not_run(NotRun("tests", label, origin, TESTS_ARE_OFF))

    def _name_other_tests(self) -> None:
        if self._project.config.tests.command:
            return
        if left_out := in_ci.find(self._project).left_out:
            commands = dict.fromkeys(one_line(each.text) for each in left_out)
            label = some_of(list(commands), _MOST_TEST_COMMANDS)
            self._builder.name_as_not_run(NotRun("other-tests", label, left_out[0].line.origin, NEEDS_CI))


def _is_scripted(use: Use) -> bool:
    """Whether a package script that is named as a check leads to this use."""
    return any(names.names_a_check(name) or name.startswith("lint") for name in use.step.via)


def _precedence(use: Use) -> tuple[bool, bool, bool, int]:
    """Orders the uses of one tool. The first gets the checker that runs after each edit."""
    targets: Sequence[str] = workloads.targets(use.words)
    narrowness = -len(targets) if targets and "." not in targets else -1000
    return use.is_guess, not _is_scripted(use), use.check.purpose is Purpose.BUILDS, narrowness
