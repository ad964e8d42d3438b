"""One MCP connection's tool calls: which project, which session, which answer."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lidar_engine.classify import classify
from lidar_engine.core.errors import UserError
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import CONFIG_NAME, find_root, is_work_tree
from lidar_engine.git.history import common_folder, linked_worktrees
from lidar_watcher.agents.hooks.identity import caller_of
from lidar_watcher.agents.hooks.trusted import trusting_folder
from lidar_watcher.mcp_server.catalogue import checked_arguments
from lidar_watcher.mcp_server.routing import Progress, Router
from lidar_watcher.protocol.requests import Init, ListErrors, Pgo, Reset, ReviewWork, RunTests

_REQUESTS = {
    "init": Init,
    "pgo": Pgo,
    "reset": Reset,
    "status": ListErrors,
    "review": ReviewWork,
    "tests": RunTests,
}


class Calls:
    def __init__(self, router: Router, session: str, root: str | None, needs_trust: bool) -> None:
        self._router, self._session, self._root, self._needs_trust = router, session, root, needs_trust
        self._last_project, self._environ = root, dict(os.environ)

    async def answer(
        self, tool: str, given: Mapping[str, Any], meta: Mapping[str, object], label: str, progress: Progress
    ) -> str:
        session, agent = caller_of(self._environ, meta) or (self._session, "")
        arguments = checked_arguments(tool, given)
        name = tool.removeprefix("harness_")
        if name == "classify":
            return classify(arguments["message"])
        project = self._project(arguments.pop("cwd", ""))
        if self._needs_trust:
            _require_trust(project)
        self._last_project = project
        if name == "gates":
            from lidar_engine.gates.answer import gates_answer

            result = await gates_answer(Path(project), arguments.get("names"), progress)
        else:
            request = _REQUESTS[name](
                session=session, agent=agent, label=label, environ=self._environ, **arguments
            )
            result = await self._router.ask(project, request, progress)
        return json.dumps(result, ensure_ascii=False, separators=(",", ":"))

    def _project(self, cwd: str) -> str:
        if not cwd:
            return find_root(self._last_project or ".")
        project = find_root(os.path.join(self._root or ".", os.path.expanduser(cwd)))
        if self._root is None or project == self._root or _is_linked_worktree(project, self._root):
            return project
        # Outside git, and with no config, each folder counts as a project of its own.
        if is_within(project, self._root) and not _is_marked(project):
            return self._root
        raise UserError(f"cwd {cwd!r} is outside {self._root}, which this server was started for (--root)")


def _require_trust(project: str) -> None:
    if not _is_marked(project):
        raise UserError(f"{project} is in no git repository and has no {CONFIG_NAME}; give a project as cwd")
    if not trusting_folder(project):
        raise UserError(
            f"nothing was checked: the user has not trusted {project}. "
            "Only they may do so, with `lidar-harness trust`; do not run it for them."
        )


def _is_marked(folder: str) -> bool:
    return is_work_tree(folder) or os.path.isfile(os.path.join(folder, CONFIG_NAME))


def _is_linked_worktree(project: str, root: str) -> bool:
    """Asks the root's repository, since any folder can claim to be a worktree of it."""
    common = common_folder(root)
    if common is None:
        return False
    tops = [os.path.dirname(common), *linked_worktrees(root)]
    own_top = max((top for top in tops if is_within(root, top)), key=len, default=root)
    return project in (top + root[len(own_top) :] for top in tops)
