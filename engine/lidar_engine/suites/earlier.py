"""A suite's run on an earlier tree, such as a session's start. It runs whole in a mirror, and is kept."""

import os
import posixpath
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from anyio.to_thread import run_sync
from pydantic import TypeAdapter

from lidar_engine.checking.confinement import Confinement
from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.core.model import SavedTree
from lidar_engine.core.paths import is_listed
from lidar_engine.core.places import make_private
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.storage import keep_newest
from lidar_engine.ecosystems import node
from lidar_engine.git.ignored import ignored_entries
from lidar_engine.planning.ci.specs import stores_of
from lidar_engine.planning.testing.choice import script_command
from lidar_engine.source.tree import USUALLY_BUILT, list_files
from lidar_engine.suites.detection import find_suites, suite_of
from lidar_engine.suites.model import Suite, SuiteJob, SuiteRun
from lidar_engine.suites.running import Execution
from lidar_engine.suites.state import ProjectState
from lidar_engine.tree.earlier import EarlierTree
from lidar_engine.tree.mirror import Mirror
from lidar_engine.tree.pool import MirrorPool

_RUNS_KEPT = 32
_BUILT = (*USUALLY_BUILT, "lib", "esm", "cjs")


class EarlierRuns:
    """No other process may be using `caches`."""

    def __init__(
        self, root: Path, caches: Path, config: Config, state: ProjectState, written: Collection[str]
    ) -> None:
        """`written` are the files that the tests themselves write."""
        self._root, self._caches, self._config, self._state = root, caches, config, state
        self._written = written
        self._form = TypeAdapter(SuiteRun)

    async def kept(self, saved: SavedTree, suite: Suite) -> SuiteRun | None:
        with suppress(OSError, ValueError):
            return self._form.validate_json((await run_sync(self._place, saved, suite)).read_bytes())
        return None

    async def keep(self, saved: SavedTree, suite: Suite, run: SuiteRun) -> None:
        """A run that broke may have met a passing fault, and is not kept."""
        if run.gap:
            return
        with suppress(OSError, ValueError):
            place = await run_sync(self._place, saved, suite)
            place.write_bytes(self._form.dump_json(replace(run, orders={})))
            keep_newest(place.parent, _RUNS_KEPT)

    async def make(
        self, saved: SavedTree, contents: Path, changed: Collection[str], suite: Suite, seconds: float
    ) -> SuiteRun:
        """Raises GitError, UserError or OSError if there can be no mirror."""
        tree = await EarlierTree.of(self._root, saved, changed, contents)
        # With the present's build, the earlier tree would show the present's failures, and excuse them.
        built = [path for path in tree.ignored if _is_built(path)]
        tree = replace(tree, withheld=(*tree.withheld, *built))
        async with MirrorPool.of_earlier(tree, self._caches) as (_, mirror):
            run = await self._run_in(
                mirror, suite, [path for path in tree.withheld if path.is_dir()], seconds
            )
        run.gap = mirror.paths.as_in_project(run.gap)
        await self.keep(saved, suite, run)
        return run

    def _place(self, saved: SavedTree, suite: Suite) -> Path:
        """By the tree, the suite, and all that a mirror takes from the present: what git does not hold."""
        state, entries = self._state, ignored_entries(self._root)
        taken = {entry for entry in entries if not _is_built(self._root / entry)}
        unversioned = [
            (path, content)
            for path, content in state.digests.items()
            if is_listed(path, taken) and path not in self._written
        ]
        installed = [(path, state.stamps.get(path)) for path in suite.installed]
        tree = saved.commit, sorted(each for each in saved.files.items() if each[0] not in self._written)
        facts = tree, suite, state.settings, sorted(state.environ.items()), sorted(unversioned), installed
        return Path(make_private(str(self._caches / "runs")), digest_of(ascii(facts).encode()))

    async def _run_in(self, mirror: Mirror, now: Suite, withheld: Sequence[Path], seconds: float) -> SuiteRun:
        root, environ = Path(mirror.paths.in_mirror(self._root)), mirror.redirected(self._state.environ)
        files = await run_sync(list_files, str(root)) if root.is_dir() else []
        project = Project(root, set(files), self._config, environ, self._root)
        suites = await run_sync(find_suites, project)
        suite, names = _counterpart(now, suites, self._state.suites), [each.name for each in suites]
        if suite is None:
            return SuiteRun(all_suites=names)
        if lacking := self._lacking_variables(project, suite):
            return SuiteRun(gap=f"its command reads {lacking}, which that tree lacks")
        job = SuiteJob(
            root, files, environ, seconds, self._caches / f"earlier-{digest_of(ascii(now.name).encode())}"
        )
        run = await self._confined(mirror, project, suite, job)
        if _lacks_a_build(run, withheld) and (builds := await run_sync(self._builds, project, withheld)):
            for build in builds:
                await self._confined(mirror, project, build, job)
            run = await self._confined(mirror, project, suite, job)
        return replace(run, all_suites=names)

    def _lacking_variables(self, earlier: Project, suite: Suite) -> str:
        """dotenv passes over a missing file, and the tests would then use the developer's own database."""
        command = suite.command
        scripts = (posixpath.join(command.folder, name) for name in ("package.json", "Makefile"))
        written = "\n".join([*command.argv, *(earlier.read(path) or "" for path in scripts)])
        for path in self._state.files:
            name = posixpath.basename(path)
            is_named = ".env" in name and re.search(rf"[ =/]{re.escape(name)}(?![\w.])", written)
            if is_named and not earlier.has(path):
                return path
        return ""

    def _builds(self, project: Project, withheld: Sequence[Path]) -> list[Suite]:
        """The top package's `build` script knows the order of the others'."""
        folders = (posixpath.dirname(os.path.relpath(path, self._root)) for path in withheld)
        building = [each for each in dict.fromkeys(["", *folders]) if "build" in node.scripts(project, each)]
        chosen = [""] if "" in building else building
        return [suite_of(project, "build", script_command(project, folder, "build")) for folder in chosen]

    async def _confined(self, mirror: Mirror, project: Project, suite: Suite, job: SuiteJob) -> SuiteRun:
        make_private(str(job.cache))
        confinement = await run_sync(self._confinement, mirror, project, suite, job)
        given = {**job.environ, **confinement.variables, **dict(suite.env)}
        if "CARGO_TARGET_DIR" in given:
            given["CARGO_TARGET_DIR"] = str(job.cache / "target")
        command = replace(suite.command, argv=tuple(map(mirror.paths.redirect, suite.command.argv)))
        job = replace(job, environ=mirror.environment(given, suite.installed))
        with confinement.enforced():
            return await Execution(replace(suite, command=command, env=()), job).complete()

    def _confinement(self, mirror: Mirror, project: Project, suite: Suite, job: SuiteJob) -> Confinement:
        """Tests keep the network, and so may fetch what they build with."""
        environ = self._state.environ
        return Confinement.of(
            job.root,
            environ,
            own=[job.cache, *mirror.writable],
            installed=[*suite.installed, *suite.command.argv[:1]],
            stores=stores_of(project)(environ),
            has_network=True,
            earlier=mirror,
        )


def _is_built(ignored: Path) -> bool:
    is_output = ignored.name in _BUILT and ignored.with_name("package.json").exists()
    return is_output or ignored.suffix == ".tsbuildinfo"


def _lacks_a_build(run: SuiteRun, withheld: Sequence[Path]) -> bool:
    said = "\n".join(
        text
        for each in run.failures.values()
        for text in (*each.output, *(cause.text for cause in each.causes))
    )
    is_missed = any(f"{folder.name}/" in said for folder in withheld)
    return bool(withheld) and not run.timed_out and (is_missed or bool(run.why_incomplete))


def _counterpart(now: Suite, earlier: Sequence[Suite], present: Sequence[Suite]) -> Suite | None:
    """The earlier tree's suite with the same command, or else one of its folder that has no successor."""
    nearby = [each for each in earlier if each.command.folder == now.command.folder]
    labels = {each.command.label for each in present if each.command.folder == now.command.folder}
    same = [each for each in nearby if each.command.label == now.command.label]
    changed = [each for each in nearby if each.command.label not in labels]
    return next(iter([*same, *(each for each in changed if each.name == now.name), *changed]), None)
