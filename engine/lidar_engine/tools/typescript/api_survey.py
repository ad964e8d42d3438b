"""Learns a program's new structure from the API, which saves a run of the command.

It serves for edited import statements, and for modules that come or go. Anything else raises Declined.
"""

import os
from collections.abc import Collection
from dataclasses import replace

from anyio.to_thread import run_sync

from lidar_engine.core.paths import upward
from lidar_engine.tools.typescript.analysis.ambience import declares_for_others
from lidar_engine.tools.typescript.analysis.edits import loaded_modules
from lidar_engine.tools.typescript.analysis.graph import IMPORTED_UNSEEN, UNNAMED_LINK
from lidar_engine.tools.typescript.analysis.loads import loads_in
from lidar_engine.tools.typescript.analysis.modules import Module, parse_edited
from lidar_engine.tools.typescript.change import ProgramChange
from lidar_engine.tools.typescript.output import SOME_OTHER_IMPORT, Import
from lidar_engine.tools.typescript.program import Program
from lidar_engine.tools.typescript.resident_native import Declined, ResidentNative
from lidar_engine.tools.typescript.structure import Structure, Traits


async def survey_by_api(api: ResidentNative, change: ProgramChange) -> Program:
    """The API must have been told of the change."""
    before = change.before.structure
    if change.has_other_events or change.may_load_from_code or not all(change.edits.values()):
        raise Declined
    if any(os.path.realpath(path) != path for path in change.created):
        raise Declined
    added = {path: source for path, source in change.created.items() if path in api.versions}
    if api.versions.keys() != (before.files.keys() - change.deleted) | added.keys():
        raise Declined

    survey = _Survey(api, before, change.deleted)
    for edit in change.edits.values():
        if edit and edit.changes_loaded_modules:
            await survey.link_edited(edit.old, edit.new)
    await survey.redirect(change.created)
    for path, source in added.items():
        await survey.link_new(await run_sync(parse_edited, path, source.text))
    return change.before.with_sources(change.sources | added, survey.structure())


class _Survey:
    def __init__(self, api: ResidentNative, before: Structure, deleted: Collection[str]) -> None:
        self._api, self._before, self._deleted = api, before, deleted
        self._files = dict(before.files)
        self._links = {path: links for path, links in before.links.items() if path not in deleted}
        failed_lookups, found = dict(before.trace.failed_lookups), before.trace.found.difference(deleted)
        self._trace = replace(before.trace, failed_lookups=failed_lookups, found=found)

    async def link_edited(self, old: Module, new: Module) -> None:
        if new.is_javascript:  # its comments and `require` calls import too
            raise Declined
        links = dict(self._links[new.path])
        was, now = set(loaded_modules(old)), set(loaded_modules(new))
        for specifier, _ in was ^ now:
            # Even where no statement names it any more, an `import()` may.
            if any(specifier == each for each, _ in now) or await self._api.targets_of(new.path, specifier):
                links[specifier] = await self._resolve(new.path, specifier)
            else:
                links.pop(specifier, None)
        self._links[new.path] = links

    async def redirect(self, created: Collection[str]) -> None:
        """Resolves each import again that looked for a new file or folder, or led to a deleted file."""
        failed = self._trace.failed_lookups
        appeared = {place for path in created for place in upward(path) if place in failed}
        inside = tuple(f"{place}/" for place in appeared)
        waiting: set[Import] = set()
        for place in list(failed) if appeared else ():
            if place in appeared or place.startswith(inside):
                waiting.update(failed.pop(place))
        if SOME_OTHER_IMPORT in waiting:
            raise Declined
        if not waiting and not self._deleted:
            return
        for path, links in self._links.items():
            folder = os.path.dirname(path)
            for specifier, targets in links.items():
                if (folder, specifier) in waiting or any(target in self._deleted for target in targets):
                    self._links[path] = {**self._links[path], specifier: await self._resolve(path, specifier)}

    async def link_new(self, module: Module | None) -> None:
        if module is None or module.directives or declares_for_others(module.path, module.text):
            raise Declined
        if loads_in(module):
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
        files = {path: self._files[path] for path in self._api.versions}
        return Structure(self._before.info, self._trace, files, self._links, is_ahead_of_state=True)

    async def _resolve(self, path: str, specifier: str) -> tuple[str, ...]:
        if "\\" in specifier or specifier == UNNAMED_LINK:
            raise Declined
        targets, traces = await self._api.resolve(path, specifier)
        for trace in traces:
            self._trace.add_lookups(trace, (os.path.dirname(path), specifier))
        return targets
