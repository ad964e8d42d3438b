"use strict";
// Each file's results, and which of them a new program makes void.
//
// tsc's own builder knows a file's shape only from its second edit on, forgets it after a wide
// recheck, and misses changes to globals, private members and @internal declarations. Here the
// previous program is kept, so the old shape is worked out when it is needed.

const { changedNames, effectOn } = require("./names.cjs");
const { isAmbient, linksOf, privateAccessPattern, shapeOf, specifiersOf } = require("./shape.cjs");
const { unmarkPrivateMembers } = require("./unused.cjs");

// Files up to this many imports away from an edit are checked first, and reported early.
const NEAR = 1;

class FileResults {
  constructor(ts) {
    this.ts = ts;
    this.program = undefined;
    // path -> {file, links, distance, results: {shape, semantic, declaration, output}}
    this.entries = new Map();
  }

  /** Moves on to `program`. `resolvedAnew` says that an unchanged import may now mean another file. */
  advance(program, resolvedAnew) {
    if (program === this.program) return;
    const before = { program: this.program, entries: this.entries };
    const checker = program.getTypeChecker();
    this.owners = unmarkPrivateMembers(this.ts, program);
    const edited = new Set();
    const tainted = new Set(); // anything that these export may have changed
    Object.assign(this, { program, entries: new Map() });
    for (const file of program.getSourceFiles()) {
      const old = before.entries.get(file.path);
      const same = old?.file.text === file.text;
      const links = same && !resolvedAnew ? old.links : linksOf(checker, file);
      const entry = { file, links, distance: Infinity, results: same ? old.results : {} };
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
    if (!before.program) return;
    const isGlobal = [...before.entries].some(
      ([path, old]) =>
        (isAmbient(old.file) && (!this.entries.has(path) || tainted.has(this.entries.get(path)))) ||
        // An error with no file is given once, to whichever file happened to be checked first.
        old.results.semantic?.some((found) => !found.file),
    );
    if (this.spread(edited, tainted, before) || isGlobal) {
      for (const entry of this.entries.values()) entry.results = {};
    }
  }

  /** Voids what the changes can reach through imports. True if they reach further. */
  spread(edited, tainted, before) {
    const importers = this.importers();
    let isGlobal = false;
    for (const entry of edited) {
      const old = before.entries.get(entry.file.path);
      const ambient = isAmbient(old.file) || isAmbient(entry.file);
      if (!importers.has(entry.file.path) && !ambient) continue;
      const was = old.results.shape ?? shapeOf(this.ts, before.program, old.file);
      const shape = was === null ? null : (entry.results.shape = shapeOf(this.ts, this.program, entry.file));
      const names = shape === null ? null : shape === was ? new Set() : changedNames(this.ts, was, shape);
      if (names === null) {
        tainted.add(entry);
        isGlobal ||= ambient;
        continue;
      }
      this.follow(entry, names, importers, tainted);
      const peeks = privateAccessPattern(shape);
      // Working out another file's shape may mark these members as used.
      if (peeks && this.owners.has(entry.file)) this.program.getBindAndCheckDiagnostics(entry.file);
      for (const user of !peeks ? [] : ambient ? this.entries.values() : reach([entry], importers)) {
        if (edited.has(user) || !before.entries.has(user.file.path) || !peeks.test(user.file.text)) continue;
        user.results = {};
        edited.add(user);
      }
    }
    for (const entry of tainted) {
      for (const user of entry.distance === 0 ? (importers.get(entry.file.path) ?? []) : []) nearEdit(user);
    }
    for (const entry of reach(tainted, importers)) {
      isGlobal ||= isAmbient(entry.file);
      entry.results = { shape: edited.has(entry) ? entry.results.shape : undefined };
    }
    return isGlobal;
  }

  /** Taints the files that use one of the names, from `start` or from a file that exports it again. */
  follow(start, changed, importers, tainted) {
    const { ts } = this;
    const followed = new Map();
    const pending = [[start, changed]];
    for (const [source, names] of pending) {
      const { path, impliedNodeFormat, isDeclarationFile } = source.file;
      // The default import of such a module may be the whole of it.
      if (names.size && (isDeclarationFile || impliedNodeFormat === ts.ModuleKind.CommonJS)) names.add("default");
      for (const user of importers.get(path) ?? []) {
        // Messages mention what a module has besides: a similar name, or one that it does not export.
        if (user.results.semantic?.length) user.results = {};
        if (!names.size) continue;
        const specifiers = specifiersOf(user.file).filter(({ text }) => user.links.get(text).includes(path));
        const effects = specifiers.map((specifier) => effectOn(ts, user.file, specifier, names));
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
    const first = waiting.filter((entry) => this.owners.has(entry.file));
    const near = waiting.filter((entry) => entry.distance <= NEAR);
    near.sort((a, b) => a.distance - b.distance || a.file.text.length - b.file.text.length);
    const soon = new Set([...first, ...near]);
    return { near: [...soon], far: waiting.filter((entry) => !soon.has(entry)) };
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
