"""How tests that fail now fare on an earlier tree, such as a session's start. They run in a mirror of it."""

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.checking.confinement import Confinement
from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.core.model import SavedTree
from lidar_engine.core.places import make_private
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.text import read_source
from lidar_engine.source.tree import list_files
from lidar_engine.suites.detection import find_suites
from lidar_engine.suites.model import Failure, Job, Suite, SuiteRun
from lidar_engine.suites.running import run_suite
from lidar_engine.suites.state import State
from lidar_engine.tools import registry
from lidar_engine.tree.earlier import EarlierTree
from lidar_engine.tree.mirror import Mirror
from lidar_engine.tree.pool import MirrorPool

_RESULTS_KEPT = 64


@dataclass(frozen=True, slots=True)
class Outcomes:
    # By id: for a test that failed there, how; "" for one that passed or was not there.
    known: Mapping[str, str]
    # Why nothing is known of the others.
    why_unknown: str = ""


def manner_of(failure: Failure, root: Path) -> str:
    """The kind of fault and the line that has it, without the values."""
    lines = (read_source(root / failure.file) or "").split("\n")[failure.line - 1 : failure.line]
    kinds = re.findall(r"[A-Za-z]*(?:Error|Exception)", failure.reason)
    return f"{''.join(kinds[:1])}: {''.join(lines).strip()}"


class EarlierTrees:
    """No other process may be using `caches`."""

    def __init__(self, root: Path, caches: Path, config: Config, state: State) -> None:
        self._root, self._caches, self._config, self._state = root, caches, config, state

    async def outcomes(
        self,
        saved: SavedTree,
        contents: Path,
        changed: Collection[str],
        suite: Suite,
        failures: Sequence[Failure],
    ) -> Outcomes:
        """Raises GitError, UserError or OSError if there can be no mirror."""
        base = await EarlierTree.of(self._root, saved, changed, contents)
        kept = Path(make_private(str(self._caches / "earlier"))) / self._key(base, suite)
        known: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            known = dict(json.loads(kept.read_text()))
        if not (due := [failure for failure in failures if failure.id not in known]):
            return Outcomes(known)
        async with MirrorPool.of_earlier(base, self._caches) as (_, mirror):
            found = await self._run_in(mirror, suite, due)
        known |= found.known
        with suppress(OSError):
            kept.write_text(json.dumps(known))
            for old in sorted(kept.parent.iterdir(), key=os.path.getmtime, reverse=True)[_RESULTS_KEPT:]:
                old.unlink()
        return Outcomes(known, mirror.paths.as_in_project(found.why_unknown))

    def _key(self, base: EarlierTree, suite: Suite) -> str:
        """Of the tree, the suite, and all that the mirror takes from the present: what git does not hold."""
        state, ignored = self._state, tuple(f"{path}/" for path in base.ignored)
        unversioned = [
            each for each in state.stamps.items() if f"{self._root / each[0]}/".startswith(ignored)
        ]
        installed = [(path, state.stamps.get(path)) for path in suite.installed]
        tree = base.saved.commit, sorted(base.saved.files.items()), base.withheld
        facts = tree, suite, state.settings, sorted(state.environ.items()), sorted(unversioned), installed
        return digest_of(ascii(facts).encode())

    async def _run_in(self, mirror: Mirror, now: Suite, due: Sequence[Failure]) -> Outcomes:
        root, environ = Path(mirror.paths.in_mirror(self._root)), mirror.redirected(self._state.environ)
        files = await run_sync(list_files, str(root)) if root.is_dir() else []
        suites = await run_sync(find_suites, Project(root, set(files), self._config, environ, self._root))
        suite = next((each for each in suites if each.name == now.name), None)
        present = [failure for failure in due if (root / failure.file).exists()] if suite else []
        known = dict.fromkeys({failure.id for failure in due} - {failure.id for failure in present}, "")
        if suite is None or not present:
            return Outcomes(known)
        cache = Path(make_private(f"{self._caches}/earlier-{digest_of(ascii(suite.name).encode())}"))
        confinement = await run_sync(self._confinement, mirror, root, suite, cache)
        given = environ | dict(confinement.variables) | dict(suite.env)
        env = mirror.environment(given, suite.installed)
        job = Job(root, files, env, self._state.settings.timeout, cache, present, original=self._root)
        argv, own = tuple(map(mirror.paths.redirect, suite.argv)), tuple((n, env[n]) for n, _ in suite.env)
        runner = suite.runner(replace(suite, argv=argv, env=own), job)
        with confinement.enforced():
            await run_suite(runner)
        return _read(runner.run, present, known, root)

    def _confinement(self, mirror: Mirror, root: Path, suite: Suite, cache: Path) -> Confinement:
        """Tests keep the network, and so may fetch what they build with."""
        environ = self._state.environ
        tool = registry.BY_NAME.get(suite.runner.name)
        return Confinement.of(
            root,
            environ,
            own=[cache, *mirror.writable],
            installed=[*suite.installed, *suite.argv[:1]],
            stores=tool.access.stores(environ) if tool and tool.access.stores else (),
            has_network=True,
            earlier=mirror,
        )


def _read(run: SuiteRun, asked: Sequence[Failure], known: dict[str, str], root: Path) -> Outcomes:
    if run.read_the_present:
        return Outcomes(known, run.gap)
    unloaded = [each for each in run.failures.values() if each.is_load]
    # A test that is not reported may have been kept from running.
    doubt = run.gap or (unloaded and f"{unloaded[0].title} did not load there: {unloaded[0].reason}") or ""
    for name in (failure.id for failure in asked):
        if name in run.failures:
            known[name] = manner_of(run.failures[name], root)
        elif name in run.passed or name in run.skipped or not doubt:
            known[name] = ""
    return Outcomes(known, doubt)
