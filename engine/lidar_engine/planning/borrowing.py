"""Plans for a fresh worktree, as if the main tree's packages were installed in it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.core.loan import Loan
from lidar_engine.core.notices import NeedsInstall, Notice, PackagesBorrowed
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import work_tree_of
from lidar_engine.ecosystems import node
from lidar_engine.ecosystems.python.installing import sync_command
from lidar_engine.planning.plan import Plan, make_plan
from lidar_engine.tree.lending import loan_of
from lidar_engine.tree.pool import MirrorPool
from lidar_engine.tree.relocation import relocated


def planning_mirror(root: Path, caches: Path) -> MirrorPool:
    """Returns the pool of the mirror to plan in, which is made only if there is something to borrow."""
    return MirrorPool.of_present(root, caches / "planning", size=1)


async def plan_once(project: Project, commands: Sequence[str] | None, caches: Path) -> Plan:
    mirrors = planning_mirror(project.root, caches)
    try:
        return await plan_with_loan(project, commands, mirrors)
    finally:
        await mirrors.close()


async def plan_with_loan(project: Project, commands: Sequence[str] | None, mirrors: MirrorPool) -> Plan:
    """Runs `make_plan` on a thread. Where packages are borrowed, it looks at a mirror that has them."""
    root = project.root
    loan = await run_sync(loan_of, work_tree_of(str(root)))
    try:
        if loan:
            plan = await _plan_in_mirror(project, commands, mirrors, loan)
        else:
            plan = await run_sync(make_plan, project, commands, abandon_on_cancel=True)
    finally:
        # A change to any of these makes a new plan.
        for path, _ in loan.basis:
            project.exists(path)

    notices: list[Notice] = []
    if any(spec.access.loan for spec in plan.specs):
        notices.append(PackagesBorrowed())
    if installs := _install_commands(project, loan):
        notices.append(NeedsInstall(installs))
    return replace(plan, warnings=(*notices, *plan.warnings))


async def _plan_in_mirror(
    project: Project, commands: Sequence[str] | None, mirrors: MirrorPool, loan: Loan
) -> Plan:
    root = project.root
    async with mirrors.borrow("planning") as mirror:
        as_in_project = mirror.paths.as_in_project
        project.move_to(Path(mirror.paths.in_mirror(root)), mirror.paths.in_mirror)
        try:
            plan = await run_sync(make_plan, project, commands, abandon_on_cancel=True)
        finally:
            await run_sync(project.move_to, root, lambda path: loan.real(as_in_project(path)))
    plan = await run_sync(relocated, plan, as_in_project)
    return replace(plan, specs=tuple(_with_loan(spec, loan) for spec in plan.specs))


def _with_loan(spec: Spec, loan: Loan) -> Spec:
    """A checker that uses none of the borrowed packages runs in the worktree itself."""
    used = (spec.argv, spec.options, spec.inputs.installed)
    if relocated(used, loan.real) is used:
        return spec
    fix_argv = relocated(spec.fix_argv, loan.real)
    version = replace(spec.version, argv=relocated(spec.version.argv, loan.real))
    return replace(spec, access=replace(spec.access, loan=loan), fix_argv=fix_argv, version=version)


def _install_commands(project: Project, loan: Loan) -> tuple[str, ...]:
    commands = []
    for path in loan.refused:
        home, name = os.path.split(f"{loan.top}/{path}")
        # A workspace at the repository's top may hold the project.
        folder = "" if is_within(project.root, home) else project.locate(home)
        if folder is None:
            continue
        if name == "node_modules":
            commands.append(node.install_command(project, folder))
        else:
            commands.append(sync_command(project, folder))
    return tuple(dict.fromkeys(commands))
