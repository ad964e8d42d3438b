"""Learns a program's new structure from the API, which saves a run of the command.

It serves for edited import statements and for new modules. Anything else raises Declined.
"""

import os
from dataclasses import replace

from anyio.to_thread import run_sync

from lidar_engine.tools.typescript.analysis.edits import loaded_modules, may_load_from_code
from lidar_engine.tools.typescript.analysis.graph import IMPORTED_UNSEEN, UNNAMED_LINK
from lidar_engine.tools.typescript.analysis.modules import Module, parse_edited
from lidar_engine.tools.typescript.change import ProgramChange
from lidar_engine.tools.typescript.program import Program, declares_for_others
from lidar_engine.tools.typescript.resident_native import Declined, ResidentNative
from lidar_engine.tools.typescript.structure import Structure, Traits


async def survey_by_api(api: ResidentNative, change: ProgramChange) -> Program:
    """The API must have been told of the change."""
    before = change.before.structure
    if change.has_other_events or change.may_load_from_code or not all(change.edits.values()):
        raise Declined
    if any(_may_redirect_an_import(path, before) for path in change.created):
        raise Declined
    added = {path: source for path, source in change.created.items() if path in api.versions}
    if api.versions.keys() != before.files.keys() | added.keys():
        raise Declined

    survey = _Survey(api, before)
    for edit in change.edits.values():
        if edit and edit.changes_loaded_modules:
            await survey.link_edited(edit.old, edit.new)
    for path, source in added.items():
        await survey.link_new(await run_sync(parse_edited, path, source.text))
    return change.before.with_sources(change.sources | added, survey.structure())


def _may_redirect_an_import(created: str, structure: Structure) -> bool:
    """The trace names each file that tsc looked for, but only in the folders that were there."""
    folder = os.path.dirname(created)
    is_known_folder = any(os.path.dirname(path) == folder for path in structure.own)
    is_link = os.path.realpath(created) != created
    return is_link or not is_known_folder or created in structure.trace.failed_lookups


class _Survey:
    def __init__(self, api: ResidentNative, before: Structure) -> None:
        self._api, self._before = api, before
        self._files, self._links = dict(before.files), dict(before.links)
        self._traces = [before.trace]

    async def link_edited(self, old: Module, new: Module) -> None:
        if new.is_javascript:  # its comments and `require` calls import too
            raise Declined
        links = dict(self._before.links[new.path])
        was, now = set(loaded_modules(old)), set(loaded_modules(new))
        for specifier, _ in was ^ now:
            # Even where no statement names it any more, an `import()` may.
            if any(specifier == each for each, _ in now) or await self._api.targets_of(new.path, specifier):
                links[specifier] = await self._resolve(new.path, specifier)
            else:
                links.pop(specifier, None)
        self._links[new.path] = links

    async def link_new(self, module: Module | None) -> None:
        if module is None or module.directives or declares_for_others(module.text):
            raise Declined
        if any(may_load_from_code(" ".join(each.around(()))) for each in module.statements):
            raise Declined
        links = {}
        for specifier, _ in loaded_modules(module):
            links[specifier] = await self._resolve(module.path, specifier)
        known = set().union(*self._before.links.values())
        for specifier in known - links.keys():
            if specifier.endswith(IMPORTED_UNSEEN) and await self._api.targets_of(module.path, specifier):
                links[specifier] = await self._resolve(module.path, specifier)
        if module.takes_jsx and not any(specifier.endswith(IMPORTED_UNSEEN) for specifier in links):
            raise Declined  # it may be the first to import a JSX runtime
        self._links[module.path] = links
        self._files[module.path] = Traits(await self._api.module_format(module.path), declares_globals=False)

    def structure(self) -> Structure:
        failed: dict[str, None] = {}
        found: dict[str, None] = {}
        for trace in self._traces:
            failed.update(dict.fromkeys(trace.failed_lookups))
            found.update(dict.fromkeys(trace.found))
        trace = replace(self._before.trace, failed_lookups=list(failed), found=list(found))
        files = {path: self._files[path] for path in self._api.versions}
        return Structure(self._before.info, trace, files, self._links, is_ahead_of_state=True)

    async def _resolve(self, path: str, specifier: str) -> tuple[str, ...]:
        if "\\" in specifier or specifier == UNNAMED_LINK:
            raise Declined
        targets, traces = await self._api.resolve(path, specifier)
        self._traces += traces
        return targets
