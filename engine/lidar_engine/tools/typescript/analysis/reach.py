"""Follows changed names from module to module, and collects the files that mention one."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from lidar_engine.core.graphs import reachable
from lidar_engine.tools.typescript.analysis.aliases import Alias, NotUnderstood, aliases_of
from lidar_engine.tools.typescript.analysis.doubts import Doubt, NamedType, Verdict, type_declarations
from lidar_engine.tools.typescript.analysis.edits import Inference, ModuleEdit
from lidar_engine.tools.typescript.analysis.graph import (
    IMPORTED_UNSEEN,
    UNNAMED_LINK,
    Links,
    ModuleGraph,
    Outlines,
)
from lidar_engine.tools.typescript.analysis.modules import is_declaration_file
from lidar_engine.tools.typescript.analysis.names import EVERYTHING, by_first_part
from lidar_engine.tools.typescript.analysis.outline import ModuleOutline, declaration_of, implied_names
from lidar_engine.tools.typescript.analysis.spread import Spread
from lidar_engine.tools.typescript.analysis.wording import Worded, tells_of_a_module

# Making outlines may take this share of a cold run's time. What is made is kept for the next edit.
_SHARE_OF_A_COLD_RUN = 1 / 4
_LEAST_SECONDS = 0.25
# With more changed exports than this, following each one costs more than it saves.
_MOST_NAMES = 300
# The same goes for asking the compiler about more functions than this.
_MOST_DOUBTS = 100


class Reach:
    """Add what has happened to the program. Then `follow` it and `settle` its doubts, until it has none."""

    def __init__(self, graph: ModuleGraph, outlines: Outlines, cold_seconds: float) -> None:
        self._graph, self._outlines = graph, outlines
        self._deadline = time.monotonic() + max(_LEAST_SECONDS, _SHARE_OF_A_COLD_RUN * cold_seconds)
        self._edits: dict[str, ModuleEdit | None] = {}
        # The functions that return what they did, as long as the types that they name stay as they are.
        self._settled: dict[Doubt, Collection[NamedType]] = {}
        self._doubts: list[Doubt] = []
        self._doubts_left = _MOST_DOUBTS
        self._spreads: dict[str, Spread] = {}
        # For each module, the exports that are known to have changed, and those still to be passed on.
        self._changed: dict[str, set[str]] = defaultdict(set)
        self._waiting: dict[str, set[str]] = {}
        self._unknown: set[str] = set()
        # The files with a changed declaration, and those that may have lost or redirected a re-export.
        self._reworded_by: list[str] = []
        self._renamed_by: list[str] = []
        # The files to check, nearest to the edits first.
        self.files: dict[str, None] = {}
        # Whether any file at all may be affected.
        self.is_global = False

    def add_edit(
        self, path: str, edit: ModuleEdit | None, retyped: Collection[Inference], *, was_ambient: bool
    ) -> None:
        """`edit` is None for a file that can't be parsed. `retyped` may give other types than before."""
        self.files[path] = None
        self._edits[path] = edit
        if edit is not None and edit.stays_in_bodies(retyped):
            return
        try:
            self._start_from(path, edit, retyped)
        except NotUnderstood:
            self.add_unknown_change(path, was_ambient=was_ambient)

    def add_unknown_change(self, path: str, *, was_ambient: bool = False) -> None:
        """For a file of which anything may have changed."""
        self.files[path] = None
        self._unknown.add(path)
        self.is_global |= was_ambient or self._graph.is_ambient(path)
        self._renamed_by.append(path)
        self._export(path, {EVERYTHING})

    def add_redirections(self, path: str, old_links: Links, *, is_edited: bool) -> None:
        """Takes in each of a file's specifiers that leads to other files than it did."""
        links = self._graph.links_of(path)
        specifiers = old_links.keys() | links.keys()
        if is_edited:  # the edit itself accounts for the links that came and went
            specifiers = (old_links.keys() & links.keys()) - {UNNAMED_LINK}
        for specifier in sorted(specifiers):
            if set(old_links.get(specifier, ())) != set(links.get(specifier, ())):
                self._renamed_by.append(path)
                self._import(path, specifier, by_first_part([EVERYTHING]))

    def follow(self) -> bool:
        """Returns whether there are `doubts`, which decide whether the change goes further."""
        while True:
            self._follow_exports()
            if self.is_global:
                return False
            self._doubts = list(filter(self._is_open, [*self._doubts, *self._new_doubts()]))
            refuted = [each for each, named in self._settled.items() if any(map(self._may_differ, named))]
            if len(self._doubts) > self._doubts_left:
                refuted += self._doubts
            for doubt in refuted:
                self.settle(doubt, None)
            if not refuted and not self._waiting and not self.is_global:
                return bool(self._doubts)

    def doubts(self) -> Iterator[Doubt]:
        """Hands out each doubt that still matters. All have to be settled."""
        doubts, self._doubts = self._doubts, []
        for doubt in doubts:
            if self._is_open(doubt) and not self.is_global:
                self._doubts_left -= 1
                yield doubt

    def settle(self, doubt: Doubt, verdict: Verdict) -> None:
        if verdict is not None:
            self._settled[doubt] = verdict
            return
        self._settled.pop(doubt, None)
        self._change_statement(doubt.path, doubt.statement)

    def _is_open(self, doubt: Doubt) -> bool:
        return doubt.path not in self._unknown and self._spreads[doubt.path].is_unchanged(doubt.statement)

    def _change_statement(self, path: str, number: int) -> None:
        if (spread := self._spreads[path]).is_unchanged(number):
            spread.change_statement(number)
            self._finish(path, spread)

    def _new_doubts(self) -> Iterator[Doubt]:
        for path, spread in self._spreads.items():
            is_seen = self._graph.importers_of(path) or self._graph.is_ambient(path)
            while is_seen and (bodies := spread.take_doubts()):
                for number, body in bodies:
                    start = spread.outline.starts[number]
                    new = body.place.moved(start)
                    if path not in self._edits:
                        yield Doubt(path, number, new, new)
                    elif (edit := self._edits[path]) and (was := edit.old_place(start, body.hole)):
                        yield Doubt(path, number, was, new)
                    else:
                        self._change_statement(path, number)

    def _may_differ(self, named: NamedType) -> bool:
        path, name = named
        if path in self._unknown or path not in self._spreads:
            return path in self._unknown
        is_only_one = len(type_declarations(name, self._graph.text_of(path) or "")) == 1
        return not is_only_one or self._spreads[path].may_have_changed(name)

    def _follow_exports(self) -> None:
        while self._waiting and not self.is_global:
            path = next(iter(self._waiting))
            names = self._waiting.pop(path)
            if is_declaration_file(path) or self._graph.is_commonjs(path):
                names.add("default")  # the default import of such a module may be the whole of it
            grouped = by_first_part(names)
            for importer in self._graph.importers_of(path):
                for specifier, targets in self._graph.links_of(importer).items():
                    if path in targets and not self._only_augments(path, importer, specifier):
                        self._import(importer, specifier, grouped)

    @property
    def has_changed_declarations(self) -> bool:
        return bool(self._reworded_by or self._renamed_by)

    def may_reword(self, failing: Mapping[str, Iterable[Worded]]) -> list[str]:
        """Takes each failing file's errors. Returns the files in which those may be worded anew."""
        modules = {*self._reworded_by, *self._renamed_by}
        modules.update(path for path, names in self._changed.items() if names)
        if not modules:
            return []
        reworded = []
        for path, errors in failing.items():
            if tells_of_a_module(errors, self._graph.links_of(path), modules):
                reworded.append(path)
        return reworded

    def may_lose_a_type_name(self) -> list[str]:
        """Returns the files whose `.d.ts` may have named a type by way of a re-export that is gone."""
        return reachable(list(self._renamed_by), self._graph.importers_of)

    def _start_from(self, path: str, edit: ModuleEdit | None, retyped: Iterable[Inference]) -> None:
        """Raises NotUnderstood."""
        # In a declaration file, one statement can decide whether all the others are exported.
        if edit is None or edit.changes_directives or edit.new.is_declaration_file:
            raise NotUnderstood
        outline = self._outlines.renew(path, self._graph, edit.new)
        if outline is None or not self._explains_ambience(path, outline):
            raise NotUnderstood
        self._reworded_by.append(path)
        spread = self._spread_in(path, outline)
        implied = implied_names(edit.new, self._outlines.jsx_names)
        for statement in (*edit.changed, *(each.statement for each in retyped)):
            spread.change_declaration(declaration_of(statement, implied, spaces=frozenset()))
        spread.change(edit.assigned_variables)
        spread.narrow(edit.narrowed)

        old, new = _by_target(aliases_of(edit.old)), _by_target(aliases_of(edit.new))
        for is_export, target in old.keys() | new.keys():
            was, now = old[is_export, target], new[is_export, target]
            if was == now:
                continue
            if not is_export:
                spread.change([target])
            elif target == EVERYTHING:
                self._export(path, self._changed_by_stars(path, was, now))
            else:
                self._export(path, {target})
            if is_export and edit.changes_links and not set(was) <= set(now):
                self._renamed_by.append(path)
        self._finish(path, spread)

    def _changed_by_stars(self, path: str, old: list[Alias], new: list[Alias]) -> set[str]:
        """An added `export *` changes only the names that it brings."""
        added = [alias for alias in new if alias not in old]
        if [alias for alias in new if alias in old] != old:
            return {EVERYTHING}
        names: set[str] = set()
        waiting, seen = [(path, alias) for alias in added], set[str]()
        for importer, star in waiting:
            targets = self._graph.links_of(importer).get(star.specifier or "")
            if not targets:
                return {EVERYTHING}
            for target in set(targets) - seen:
                seen.add(target)
                outline = self._outlines.of(target, self._graph, self._deadline)
                if outline is None or self._is_augmented(target):
                    return {EVERYTHING}
                names.update(alias.target for alias in outline.aliases if alias.is_export)
                waiting += [(target, alias) for alias in outline.aliases if alias.is_star_export]
        return names - {EVERYTHING, "default"}

    def _only_augments(self, path: str, importer: str, specifier: str) -> bool:
        """tsc also links a file to those that add to a module which it imports. Their exports don't count."""
        if specifier != UNNAMED_LINK or not self._graph.is_ambient(path):
            return False
        outline = self._outlines.of(importer, self._graph, self._deadline)
        return outline is not None and outline.specifiers <= self._graph.links_of(importer).keys()

    def _is_augmented(self, path: str) -> bool:
        """Whether another file may add exports to this one."""
        return any(map(self._graph.is_ambient, self._graph.importers_of(path)))

    def _import(self, path: str, specifier: str, names: Mapping[str, list[str]]) -> None:
        """Takes in that the module behind one of a file's specifiers has changed exports, by first part."""
        if path in self._unknown:
            return
        outline = self._outlines.of(path, self._graph, self._deadline)
        is_followed = outline and specifier in outline.specifiers and not specifier.endswith(IMPORTED_UNSEEN)
        if outline is None or not is_followed or not self._explains_ambience(path, outline):
            self.add_unknown_change(path)
            return
        spread = self._spread_in(path, outline)
        is_used = EVERYTHING in names
        local_names: set[str] = set()
        for alias in outline.aliases:
            if alias.specifier != specifier or not (taken := alias.apply(names)):
                continue
            # An import of a name by itself is an error once the name is gone, even if nothing uses it.
            is_used |= alias.is_export or (alias.source != EVERYTHING and alias.target in taken)
            if alias.is_export:
                self._export(path, taken)
            else:
                local_names |= taken
        is_mentioned = bool(local_names) and spread.is_mentioned(local_names)
        if is_used or is_mentioned:
            self.files[path] = None
        if is_mentioned or (local_names and outline.exports_an_import):
            spread.change(local_names)
            self._finish(path, spread)

    def _explains_ambience(self, path: str, outline: ModuleOutline) -> bool:
        return not self._graph.is_ambient(path) or any(each.is_ambient for each in outline.declarations)

    def _spread_in(self, path: str, outline: ModuleOutline) -> Spread:
        if path not in self._spreads:
            self._spreads[path] = Spread(outline)
        return self._spreads[path]

    def _finish(self, path: str, spread: Spread) -> None:
        self._export(path, spread.changed_exports())
        self.is_global |= spread.is_global

    def _export(self, path: str, names: set[str]) -> None:
        known = self._changed[path]
        if EVERYTHING in known or names <= known:
            return
        if len(known) + len(names) > _MOST_NAMES:
            names = {EVERYTHING}
        self._waiting.setdefault(path, set()).update(names - known)
        known |= names


def _by_target(aliases: Iterable[Alias]) -> dict[tuple[bool, str], list[Alias]]:
    """Keeps their order, since the first of two aliases for one name wins."""
    grouped = defaultdict(list)
    for alias in aliases:
        grouped[alias.is_export, alias.target].append(alias)
    return grouped
