"""ESLint's own command line, kept in a Node process that lints again only what an edit can affect."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lidar_engine.checking.arguments import Arguments
from lidar_engine.checking.checker import Checker, Job, Setup, run_of
from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within
from lidar_engine.ecosystems.node.reads import AccessedPaths, Reads
from lidar_engine.process import Child, ProcessError
from lidar_engine.process.worker import Worker
from lidar_engine.source.tree import USUALLY_BUILT

_SCRIPT = str(Path(__file__).with_name("worker") / "main.cjs")
# A config that asks a question meets end of input, and nothing that it prints can pass for a reply.
_ON_OTHER_DESCRIPTORS = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh")
# Its rules judge a file by that file and its imports, which the worker follows.
_TRACKED_PLUGIN = "@typescript-eslint/"


@dataclass(frozen=True, slots=True)
class EslintOptions:
    package: str
    install: str  # under Plug'n'Play, so that each install makes another spec
    arguments: Arguments
    module_path: str  # what its launcher puts before NODE_PATH


class ResidentEslint(Checker[EslintOptions]):
    worker: Worker

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._reads = Reads(setup, unchanging=self.options.package)
        self._accessed = AccessedPaths()
        self._listed: frozenset[str] = frozenset()
        self._linted: list[str] = []
        self._inputs: set[str] = set()
        self._variables: frozenset[str] = frozenset()
        self._has_hidden_inputs = False

    async def check(self, job: Job) -> Run:
        if job.environment_changed:
            await self.close()
        root, changed = self.setup.root, job.changed or ()
        edited = [path for path in changed if path in self._inputs and path in job.snapshot]
        self._inputs = set(job.snapshot)
        request = {"changed": [str(root / p) for p in changed], "edited": [str(root / p) for p in edited]}
        reply = await self.worker.ask(lambda: self._launch(job), request)
        if "failure" in reply:
            raise ProcessError(reply["failure"])
        if "paths" in reply:
            self._linted = reply["linted"]
            self._take_paths(reply["paths"])
        reads = self._reads.beyond_inputs([self._accessed], job.snapshot, job.changed)
        reads = reads | self._listed if self._listed else reads
        found = [self._read(raw) for raw in reply["messages"]]
        run = run_of(found, reads, "a file that does not parse is not linted")
        return replace(
            run,
            checked=self.checked.among(self._linted),
            variables=self._variables,
            has_hidden_inputs=self._has_hidden_inputs,
        )

    def _take_paths(self, paths: Mapping[str, Any]) -> None:
        self._variables = frozenset(paths["variables"])
        has_unknown_rule = not all(rule.startswith(_TRACKED_PLUGIN) for rule in paths["foreignRules"])
        self._has_hidden_inputs = has_unknown_rule or paths["native"] or paths["blind"]

        root, searched = str(self.setup.root), paths["searched"]
        packages = {root, str(self.setup.cwd)} | {
            up for up in searched if os.path.exists(f"{up}/package.json")
        }
        # These may appear with no word from the index.
        built = (f"{up}/{name}" for up in packages.intersection(searched) for name in USUALLY_BUILT)
        probed = [path for path in paths["probed"] if is_within(path, root) and "/node_modules" not in path]
        self._accessed = AccessedPaths(
            files=paths["files"],
            folders=[*searched, *paths["folders"], *probed],
            missing=[*paths["missing"], *(path for path in built if not os.path.lexists(path))],
        )
        # In these folders a file of any name matters, not only one that would be an input.
        listed = set(paths["listed"])
        if not all(self.spec.inputs.includes(self.setup.relative(path)) for path in self._linted):
            listed.update(searched)
        elif paths["native"]:
            # Not a package's own folder: each install changes it, and would pass for an edit.
            listed.update(set(searched) - packages)
        own = (self.options.package, str(self.setup.cache.parent))
        self._listed = frozenset(path for path in listed if not any(is_within(path, up) for up in own))

    def _launch(self, job: Job) -> Child:
        # Without --cache, ESLint deletes the file at this location, by default the user's .eslintcache.
        unused_cache = ("--cache-location", str(self.setup.cache / "unused"))
        # Claude Code makes worktrees there at any time, and a flat config does not skip dot folders.
        worktrees = [".claude/worktrees", *map(globs.escape, self.setup.nested_worktrees(self.setup.cwd))]
        ours = [*unused_cache, *(f"--ignore-pattern={folder}/" for folder in worktrees)]
        argv = [*self.spec.argv, _SCRIPT, self.options.package, *ours, *self.options.arguments.words]
        env = self.environment(
            job, JITI_FS_CACHE="false", LIDAR_ACCESS_LOG=str(self.setup.cache / "access.log")
        )
        if self.options.module_path:
            env["NODE_PATH"] = os.pathsep.join(filter(None, (self.options.module_path, env.get("NODE_PATH"))))
        return Child([*_ON_OTHER_DESCRIPTORS, *argv], cwd=self.setup.cwd, env=env)

    def _read(self, raw: Mapping[str, Any]) -> Diagnostic:
        # With --max-warnings 0 a warning fails the project's command, as an error does.
        is_error = raw["severity"] == 2 or self.options.arguments.last("--max-warnings") == "0"
        return Diagnostic(
            self.setup.relative(raw["file"]),
            max(raw.get("line") or 1, 1),
            max(raw.get("column") or 1, 1),
            raw.get("ruleId") or ("parse-error" if raw.get("fatal") else "eslint"),
            raw["message"],
            "error" if is_error else "warning",
            is_first_stage=bool(raw.get("fatal")),
            is_fixable="fixable" in raw,
            allowance=int(raw.get("allowance", 0)),
            is_suppressed=bool(raw.get("suppressed")),
        )
