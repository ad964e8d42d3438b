"""vitest, jest and `node --test`."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lidar_engine.checking.programs import project_path
from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.ecosystems import node
from lidar_engine.planning.scripts.launchers import by_name
from lidar_engine.planning.scripts.steps import Splitter, Step
from lidar_engine.planning.scripts.workspaces import Workspaces
from lidar_engine.suites.model import Suite
from lidar_engine.suites.runners.junit import Command
from lidar_engine.suites.runners.reporting import REPORTERS, ReportingRunner

_SCRIPTS = ("test", "test:unit", "test:run")
_TEST_FILES = "*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
# Flags that watch, write, stop early, leave tests out by what changed, or shape the output.
_DROPPED = re.compile(
    r"-[uwob]|--(?:watch.*|ui|update.*|(?:collect-?)?[cC]overage.*|changed.*|only-?(?:Changed|Failures)|bail.*|run"
    r"|json|experimental-test-coverage|test-update-snapshots)"
)
_DROPPED_WITH_VALUE = re.compile(r"--(?:reporters?|outputFile[.\w]*|test-reporter[\w-]*|bail)(?P<value>=.*)?")
_MEASURING_COVERAGE = ("c8", "nyc")


class _NodeRunner(ReportingRunner):
    def title_pattern(self) -> str:
        """Empty where whole files are wanted. Runners differ in how they join a test's names."""
        if not self.job.only or any(failure.is_load for failure in self.job.only):
            return ""
        titles = sorted({failure.title.rpartition(" > ")[2] for failure in self.job.only})
        return "|".join(re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", title) for title in titles)


class Vitest(_NodeRunner):
    name = "vitest"

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        ours = ["--run", "--no-cache", "--bail=0", "--coverage.enabled=false"]
        ours += [f"--testNamePattern={pattern}" for pattern in filter(None, [self.title_pattern()])]
        reporter = f"--reporter={REPORTERS / 'vitest.mjs'}"
        return [*self.suite.argv, *ours, reporter, *self.wanted_files()], self.reporter_variables()


class Jest(_NodeRunner):
    name = "jest"

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        ours = ["--ci", "--bail=0", "--coverage=false", "--watchman=false"]
        ours += [f"--reporters={REPORTERS / 'jest.cjs'}", f"--testSequencer={REPORTERS / 'jest_order.cjs'}"]
        ours += [f"--testNamePattern={pattern}" for pattern in filter(None, [self.title_pattern()])]
        ours += [f"--cacheDirectory={self.job.cache / 'jest'}"]
        files = ["--runTestsByPath", *self.wanted_files()] if self.job.only else []
        return [*self.suite.argv, *ours, *files], self.reporter_variables()


class NodeTest(_NodeRunner):
    name = "node-test"

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        """It takes no flag after a file, and a pattern would skip the groups around a test."""
        words = list(self.suite.argv)
        at = words.index("--test") + 1
        while (
            self.job.only
            and len(words) > at
            and not words[-1].startswith("-")
            and not _takes_value(words[-2])
        ):
            words.pop()
        words.insert(at, f"--test-reporter={REPORTERS / 'node_test.mjs'}")
        return [*words, *self.wanted_files()], self.reporter_variables()


def detect(project: Project) -> Iterator[Suite]:
    workspaces = Workspaces(project)
    for folder in node.NODE.packages(project):
        script = next((name for name in _SCRIPTS if name in node.scripts(project, folder)), None)
        steps = list(Splitter(project, workspaces).script(Step(folder), script)) if script else []
        suites = [suite for step in steps if (suite := from_step(project, step))]
        yield from suites
        if suites:
            continue
        named = (name for name in ("vitest", "jest") if name in node.dependencies(project, folder))
        if own := [step for step in steps if step.words and step.fanned_from is None]:
            advice = "give `[tests]` a `command` that writes JUnit XML"
            yield Suite(Command, folder, problem=f"`{own[-1].text}` is no runner that we know; {advice}")
        elif not steps and project.find_below(folder, _TEST_FILES) and (runner := next(named, None)):
            yield from filter(None, [from_step(project, Step(folder, (runner,)))])


def from_step(project: Project, step: Step) -> Suite | None:
    words = list(step.words)
    if words and words[0] in _MEASURING_COVERAGE:
        words = words[next((at for at, word in enumerate(words) if word in ("node", "jest", "vitest")), 0) :]
    if not words or step.problem or any(map(shell.is_computed, words)):
        return None
    program, *rest = by_name(words)
    # `node --experimental-vm-modules node_modules/jest/bin/jest.js`
    for_node = words[1 : len(words) - len(rest) - 1] if words[0] == "node" and program != "node" else []
    if program in ("vitest", "jest"):
        if program == "vitest" and rest[:1] in (["bench"], ["typecheck"]):
            return None
        rest = rest[rest[:1] in (["run"], ["watch"], ["dev"]) :]
        runner: type[_NodeRunner] = Vitest if program == "vitest" else Jest
    elif program in ("node", "tsx") and "--test" in rest:
        runner = NodeTest
    else:
        return None
    folder = step.folder
    found = node.find_bin(project, folder, program)
    search = os.pathsep.join([*project_path(project, folder), project.environ.get("PATH", os.defpath)])
    env = {"PATH": search, **({"NODE_OPTIONS": " ".join(for_node)} if for_node else {}), **dict(step.env)}
    expanded = [path for word in _kept(rest) for path in _expanded(project, folder, word)]
    suite = Suite(runner, folder, (found or program, *expanded), tuple(env.items()))
    problem = "" if found else f"{program} is {node.not_installed(project, folder, program)}"
    return replace(suite, installed=node.inputs(project, folder).installed, problem=problem)


def _kept(words: Sequence[str]) -> Iterator[str]:
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if (valued := _DROPPED_WITH_VALUE.fullmatch(word)) and not valued["value"]:
            del rest[: bool(rest) and (word != "--bail" or rest[0].isdigit())]
        elif not valued and not _DROPPED.fullmatch(word):
            yield word


def _expanded(project: Project, folder: str, word: str) -> list[str]:
    """As the shell that runs a script would."""
    found = sorted(glob.glob(word, root_dir=project.root / folder)) if shell.is_glob(word) else []
    return found or [str(word)]


def _takes_value(flag: str) -> bool:
    return flag in ("--import", "--require", "-r", "--loader", "--conditions", "-C", "--env-file")
