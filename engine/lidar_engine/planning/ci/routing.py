"""Gives each check its route: a warm checker answers for it, it runs as written, or it is only named."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lidar_engine.checking.spec import Spec
from lidar_engine.core.notices import RuffStandsIn
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import one_line, some_of
from lidar_engine.ecosystems import node
from lidar_engine.planning.builder import PlanBuilder, package_and_family
from lidar_engine.planning.ci import built_packages, cargo_lines, mentions, names, specs, workloads
from lidar_engine.planning.ci.checks import Check, Checks
from lidar_engine.planning.ci.lines import CiJob, Line
from lidar_engine.planning.ci.purposes import Purpose
from lidar_engine.planning.ci.uses import Use, uses_of
from lidar_engine.planning.not_run import NEEDS_CI, TESTS_ARE_OFF, NotRun
from lidar_engine.planning.testing import in_ci
from lidar_engine.process import sandbox
from lidar_engine.tools import registry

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


class CheckRouter:
    def __init__(self, builder: PlanBuilder) -> None:
        self._builder, self._project = builder, builder.project
        self._checks = Checks(builder.project, builder.workspaces)
        # The uses whose checkers run after each edit, by their duty.
        self._chosen: dict[tuple[str, str], list[tuple[Use, Spec]]] = {}
        self._answered: set[Check] = set()
        self._builds: dict[str, list[Check]] = {}

    def add(self, jobs: Iterable[CiJob], *, with_detected: bool) -> None:
        self._checks.add_all(jobs)
        uses = [use for check in self._checks.found for use in uses_of(self._project, check)]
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
        elif problem := next((spec.problem for spec in use.specs if spec.problem), ""):
            self._route_missing_tool(use, problem)
        else:
            are_done = [self._add_warm(use, spec) for spec in use.specs]
            if use.can_answer and all(are_done):
                self._answered.add(use.check)

    def _is_as_detected(self, use: Use) -> bool:
        spec = use.specs[0]
        has_detected = any(
            package_and_family(each) == package_and_family(spec) and not each.problem
            for each in self._builder.detected
        )
        return has_detected and not spec.env and bool(_AS_DETECTED.fullmatch(" ".join(use.words)))

    def _route_missing_tool(self, use: Use, problem: str) -> None:
        """A package's own scripts can count on its tools. CI and hooks may install theirs by themselves."""
        if _is_scripted(use) and not use.is_guess:
            self._builder.add(use.specs)
            self._chosen.update((package_and_family(spec), [(use, spec)]) for spec in use.specs)
            if use.check.command.is_plain:
                self._answered.add(use.check)
        elif use.check.command.is_plain and not use.check.command.line.pinned:
            use.check.obstacle = problem

    def _add_warm(self, use: Use, spec: Spec) -> bool:
        """Whether a warm checker now does this work. A tool runs only once on a file after each edit."""
        spec = spec.as_guess(use.is_guess)
        chosen = self._chosen.setdefault(package_and_family(spec), [])
        rivals = [(other, its) for other, its in chosen if use.workload.meets(other.workload)]
        if any(_covers(other, its, use, spec) for other, its in rivals):
            return True
        is_wider = spec.kind == "lint" and all(_covers(use, spec, other, its) for other, its in rivals)
        if rivals and is_wider:
            self._builder.remove_work(its for _, its in rivals)
            chosen[:] = [each for each in chosen if each not in rivals]
        elif rivals and (use.is_guess or not _is_scripted(use)):
            is_worth_keeping = use.can_answer and not spec.access.builds and self._project.config.ci_checks
            self._builder.add([replace(spec, when="stop")] if is_worth_keeping else [])
            return is_worth_keeping
        chosen.append((use, spec))
        self._builder.add([spec])
        if use.has_fallback and use.is_guess:
            self._builder.warnings.append(RuffStandsIn())
        return True

    def _after_builds(self, use: Use) -> Use:
        """A warm checker would read other packages' old output, so the check must run, after their builds."""
        check = use.check
        needed = {package for spec in use.specs for package in built_packages.built_for(self._project, spec)}
        if not needed:
            return use
        is_built = bool(check.before) or not check.command.is_plain
        if not is_built and not check.command.line.is_in_ci:
            check.before = self._builds_of(needed)
        return replace(use, can_answer=False, is_guess=True) if is_built or check.before else use

    def _builds_of(self, packages: set[str]) -> list[Check]:
        """The commands of their `build` scripts, for a check that no job builds them for."""
        project, builds = self._project, list[Check]()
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
        own = [(check, mentions.tools_of(self._project, check)) for check in self._checks.found]
        for spec in self._builder.detected:
            family = registry.family(spec.tool)
            if self._is_replaced(spec):
                continue
            places = (check.context.folder for check, tools in own if family in tools)
            is_second = family not in _COMPILERS and any(is_within(spec.folder, place) for place in places)
            if not is_second and not spec.problem:
                is_second = self._check_after_builds(spec)
            if not (is_second and spec.problem):
                self._builder.offer([spec.as_guess(is_second)])

    def _is_replaced(self, detected: Spec) -> bool:
        family = registry.family(detected.tool)
        if family in _COMPILERS:
            uses = (use for use, _ in self._chosen.get(package_and_family(detected), ()) if not use.is_guess)
            return any(
                family == "go" or cargo_lines.compiles_everything(self._project, detected.folder, use.words)
                for use in uses
            )
        if self._chosen.get(package_and_family(detected)):
            return True
        for (_, other), chosen in self._chosen.items():
            for use, spec in chosen if other == family else ():
                # A root that hands a tool's work to its packages would report each of their errors again.
                is_handed_on = use.step.fanned_from == detected.folder != spec.folder
                is_inside = family != "typescript" and detected.folder != spec.folder
                if is_handed_on or (
                    is_inside
                    and is_within(detected.folder, spec.folder)
                    and use.workload.meets_folder(detected.folder)
                ):
                    return True
        return False

    def _check_after_builds(self, spec: Spec) -> bool:
        """Where a detected checker would read old output, its command runs after the builds. Says whether."""
        builds = self._builds_of(set(built_packages.built_for(self._project, spec)))
        if builds:
            manifest = f"{spec.folder}/package.json".lstrip("/")
            count = len(self._checks.found)
            self._checks.add(CiJob([Line(spec.label, manifest, 1, spec.origin.reason, "check", spec.folder)]))
            for check in self._checks.found[count:]:
                check.before = builds
        return bool(builds)

    def _deny_warnings(self) -> None:
        """Passing RUSTFLAGS on would undo the project's own."""
        denying = [
            step
            for check in (*self._checks.found, *self._checks.tests)
            for step in check.steps
            if step.words[:1] == ("cargo",) and check.is_enforced
            if cargo_lines.denies_warnings({**check.command.line.env, **dict(step.env)})
        ]
        for spec in [each for each in self._builder.specs if each.tool == "cargo"]:
            related = [
                s for s in denying if is_within(s.folder, spec.folder) or is_within(spec.folder, s.folder)
            ]
            if related:
                codes = "." if any("clippy" in step.words for step in related) else "(?!clippy::)"
                self._builder.change(
                    spec, replace(spec, filters=replace(spec.filters, denied_warnings=codes))
                )

    def _add_as_written(self, check: Check) -> None:
        obstacle = check.obstacle
        if not self._project.config.ci_checks:
            obstacle = obstacle or "`ci_checks` is off in the config"
        elif sandbox.why_missing() and not check.command.at.via:
            obstacle = obstacle or "there is no sandbox to run it in"
        if obstacle:
            if check.target and (tools := mentions.tools_of(self._project, check)):
                obstacle += f" (it may run {some_of(sorted(tools))})"
            name, label = specs.name_of(check), specs.label_of(check)
            self._builder.name_as_not_run(NotRun(name, label, check.command.line.origin, obstacle))
        else:
            self._builder.add([specs.spec_of(self._project, check)])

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
        left_out = [] if self._project.config.tests.command else in_ci.find(self._project).left_out
        if left_out:
            label = some_of(
                list(dict.fromkeys(one_line(each.text) for each in left_out)), _MOST_TEST_COMMANDS
            )
            self._builder.name_as_not_run(NotRun("other-tests", label, left_out[0].line.origin, NEEDS_CI))


def _is_scripted(use: Use) -> bool:
    return any(names.names_a_check(name) or name.startswith("lint") for name in use.step.via)


def _precedence(use: Use) -> tuple[bool, bool, bool, int]:
    """Of several commands for one tool, the first gets the checker that runs after each edit."""
    targets: Sequence[str] = workloads.targets(use.words)
    narrowness = -len(targets) if targets and "." not in targets else -1000
    return use.is_guess, not _is_scripted(use), use.check.purpose is Purpose.BUILDS, narrowness


def _covers(use: Use, spec: Spec, other: Use, other_spec: Spec) -> bool:
    """Whether the first checker finds all that the second would."""
    is_alike = (spec.folder, spec.env, spec.argv[:1]) == (
        other_spec.folder,
        other_spec.env,
        other_spec.argv[:1],
    )
    if not is_alike or spec.origin.is_guess > other_spec.origin.is_guess:
        return False
    has_plain_targets = registry.family(spec.tool) not in ("typescript", *_COMPILERS)
    return spec.label == other_spec.label or (has_plain_targets and use.workload.includes(other.workload))
