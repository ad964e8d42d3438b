"use strict";
// Each file's results, and which of them a new program makes void.
//
// tsc's own builder goes by a file's .d.ts, which hides much that other files can see. Here the previous
// program is kept, and an edit is judged by the two syntax trees and type checkers.

const { Edit, takesContext } = require("./edits.cjs");
const { describeReturnType } = require("./inferred.cjs");
const { isAmbient, linksOf, specifiersOf } = require("./links.cjs");
const { effectOn } = require("./names.cjs");
const { privateMembers, unmark } = require("./unused.cjs");

// Files up to this many imports away from an edit are checked first, and reported early.
const NEAR = 1;

class FileResults {
  constructor(ts) {
    this.ts = ts;
    this.program = undefined;
    // path -> {file, links, distance, unused, results: {semantic, declaration, output}}
    this.entries = new Map();
  }

  /** Moves on to `program`. `resolvedAnew` says that an unchanged import may now mean another file. */
  advance(program, resolvedAnew) {
    if (program === this.program) return;
    const before = { program: this.program, entries: this.entries };
    const checker = program.getTypeChecker();
    const edited = new Set();
    const tainted = new Set(); // anything that these export may have changed
    Object.assign(this, { program, entries: new Map() });
    for (const file of program.getSourceFiles()) {
      const old = before.entries.get(file.path);
      const same = old?.file.text === file.text;
      const links = same && !resolvedAnew ? old.links : linksOf(checker, file);
      const entry = { file, links, distance: Infinity, unused: same ? old.unused : undefined, results: same ? old.results : {} };
      this.entries.set(file.path, entry);
      if (!before.program) continue;
      if (!same) entry.distance = 0;
      if (!old || old.file.impliedNodeFormat !== file.impliedNodeFormat || leadElsewhere(old.links, links)) {
        tainted.add(entry);
      } else if (!same) edited.add(entry);
      // A missing module and an untyped one both give no file to import, but not the same error.
      else if (resolvedAnew && [...links.values()].some((paths) => !paths.length)) entry.results = {};
      // Whether a type can be named depends on what any file exports.
      if (entry.results.declaration?.length) delete entry.results.declaration;
    }
    this.isCold = !before.program;
    const importers = this.importers();
    const edits = [...edited]
      .filter(({ file }) => importers.has(file.path) || isAmbient(file) || isAmbient(before.entries.get(file.path).file))
      .map((entry) => this.describeEdit(entry, before));
    for (const entry of this.entries.values()) unmark(this.privateMembersOf(entry));
    if (this.isCold) return;
    // Before any other file can mark a member as used.
    for (const entry of this.entries.values()) if (!entry.unused && this.privateMembersOf(entry).length) this.check(entry);

    // Their order decides among overloads.
    const ambient = (entries) => [...entries.keys()].filter((path) => isAmbient(entries.get(path).file)).join("\0");
    const isGlobal =
      ambient(before.entries) !== ambient(this.entries) ||
      // An error with no file is given once, to whichever file happened to be checked first.
      [...before.entries.values()].some(({ results }) => results.semantic?.some((found) => !found.file));
    if (this.spread(edits, tainted, importers) || isGlobal) {
      for (const entry of this.entries.values()) entry.results = {};
    }
  }

  /** For files that another run has checked. Only a run with no error has looked at the declarations. */
  takeAsClean(isClean, withDeclarations) {
    for (const { file, results } of this.entries.values()) {
      if (isClean(file.fileName)) Object.assign(results, { semantic: [] }, withDeclarations && { declaration: [] });
    }
  }

  /** A file's type errors. */
  check(entry) {
    if (entry.checked) return entry.checked;
    // Its own code is as it was, so whatever has marked these since is another file's.
    unmark(entry.unused ?? []);
    entry.checked = this.program.getBindAndCheckDiagnostics(entry.file);
    entry.unused = this.privateMembersOf(entry).filter(({ isReferenced }) => !isReferenced);
    return entry.checked;
  }

  privateMembersOf({ file }) {
    return this.program.getCompilerOptions().noUnusedLocals ? privateMembers(this.ts, file) : [];
  }

  /** With the types that its edited functions had before. */
  describeEdit(entry, before) {
    const { ts } = this;
    const old = before.entries.get(entry.file.path).file;
    const edit = new Edit(ts, old, entry.file, this.program.getCompilerOptions());
    // A callback has its type only once the call around it has been checked.
    if (edit.inferences.some(({ was }) => takesContext(ts, was))) before.program.getBindAndCheckDiagnostics(old);
    const types = edit.inferences.map(({ was }) => describeReturnType(ts, before.program.getTypeChecker(), was));
    return { entry, edit, types };
  }

  /** Voids what the changes can reach through imports. True if they reach further. */
  spread(edits, tainted, importers) {
    for (const { entry, edit, types } of edits) {
      if (types.some(Boolean)) this.check(entry);
      const typeOf = (node) => describeReturnType(this.ts, this.program.getTypeChecker(), node);
      const names = edit.changedNames(edit.inferences.filter(({ now }, index) => !types[index] || types[index] !== typeOf(now)));
      if (names === null) tainted.add(entry);
      else if (names.size) this.follow(entry, names, importers, tainted);
    }
    for (const entry of tainted) {
      for (const user of entry.distance === 0 ? (importers.get(entry.file.path) ?? []) : []) nearEdit(user);
    }
    const reached = [...reach(tainted, importers)];
    for (const entry of reached) entry.results = {};
    return reached.some(({ file }) => isAmbient(file));
  }

  /** Taints the files that use one of the names, from `start` or from a file that exports it again. */
  follow(start, changed, importers, tainted) {
    const { ts } = this;
    const followed = new Map();
    const pending = [[start, changed]];
    for (const [source, names] of pending) {
      const { path, impliedNodeFormat, isDeclarationFile } = source.file;
      // The default import of such a module may be the whole of it.
      if (isDeclarationFile || impliedNodeFormat === ts.ModuleKind.CommonJS) names.add("default");
      for (const user of importers.get(path) ?? []) {
        // Messages mention what a module has besides: a similar name, or one that it does not export.
        if (user.results.semantic?.length) user.results = {};
        // And its .d.ts may name a type by way of this module.
        delete user.results.declaration;
        delete user.results.output;
        const specifiers = specifiersOf(user.file).filter(({ text }) => user.links.get(text).includes(path));
        const effects = specifiers.map((specifier) => effectOn(ts, user.file, specifier, names, this.program.getCompilerOptions()));
        if (effects.includes(true)) {
          tainted.add(nearEdit(user));
          continue;
        }
        const known = followed.get(user) ?? new Set();
        const passedOn = effects.flat().filter((name) => !known.has(name));
        if (!passedOn.length) continue;
        followed.set(user, new Set([...known, ...passedOn]));
        if (isAmbient(user.file)) tainted.add(user);
        user.results = {};
        pending.push([user, new Set(passedOn)]);
      }
    }
  }

  importers() {
    const importers = new Map();
    for (const entry of this.entries.values()) {
      for (const paths of entry.links.values()) {
        for (const path of paths) importers.set(path, (importers.get(path) ?? new Set()).add(entry));
      }
    }
    return importers;
  }

  /** The files still to check: the edited ones and their users, smallest first, then the rest in tsc's order. */
  unchecked() {
    const waiting = [...this.entries.values()].filter((entry) => !entry.results.semantic);
    const near = waiting.filter((entry) => entry.distance <= NEAR);
    near.sort((a, b) => a.distance - b.distance || a.file.text.length - b.file.text.length);
    return { near, far: waiting.filter((entry) => entry.distance > NEAR) };
  }
}

function nearEdit(entry) {
  entry.distance = Math.min(entry.distance, NEAR);
  return entry;
}

function leadElsewhere(old, links) {
  return old !== links && [...links].some(([name, paths]) => old.has(name) && String(old.get(name)) !== String(paths));
}

/** `starts` and all that import them, however indirectly. */
function reach(starts, importers) {
  const reached = new Set(starts);
  for (const entry of reached) for (const user of importers.get(entry.file.path) ?? []) reached.add(user);
  return reached;
}

module.exports = { FileResults };
