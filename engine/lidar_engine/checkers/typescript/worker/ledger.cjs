"use strict";
// Each file's results, and which of them a new program makes void.
//
// tsc's own builder knows a file's shape only from its second edit on, forgets it after a wide
// recheck, and misses changes to globals, private members and @internal declarations. Here the
// previous program is kept, so the old shape is worked out when it is needed.

const { changedNames, isAmbient, linksOf, privateAccessPattern, shapeOf } = require("./shape.cjs");

// "No exported member" is worded by what the module declares without exporting it.
const MISSING_EXPORT = new Set([2305, 2459, 2460, 2614, 2724]);

class Ledger {
  constructor(ts) {
    this.ts = ts;
    this.program = undefined;
    // path -> {file, imports, unresolved, urgency, results: {shape, semantic, declaration, output}}
    this.entries = new Map();
  }

  /** Moves on to `program`. `resolvedAnew` says that an unchanged import may now mean another file. */
  advance(program, resolvedAnew) {
    if (program === this.program) return;
    const before = this.entries;
    const checker = program.getTypeChecker();
    const edited = [];
    const reshaped = new Set();
    this.entries = new Map();
    for (const file of program.getSourceFiles()) {
      const old = before.get(file.path);
      const same = old?.file.text === file.text && old.file.impliedNodeFormat === file.impliedNodeFormat;
      const links = same && !resolvedAnew ? old : linksOf(checker, file);
      const { imports, unresolved } = links;
      const entry = { file, imports, unresolved, urgency: Infinity, results: same ? old.results : {} };
      this.entries.set(file.path, entry);
      if (!old || (same && String(imports) !== String(old.imports))) reshaped.add(entry);
      else if (!same) edited.push(entry);
      // A missing module and an untyped one both give no file to import, but not the same error.
      else if (resolvedAnew && unresolved) entry.results = {};
    }
    const previous = this.program;
    this.program = program;
    if (!previous) return;
    const lost = [...before].some(([path, old]) => !this.entries.has(path) && isAmbient(old.file));
    // An error with no file is given once, to whichever file happened to be checked first.
    const shared = [...before.values()].some((old) => old.results.semantic?.some((found) => !found.file));
    if (lost || shared) return this.voidAll();
    this.spread(edited, reshaped, previous, before);
  }

  spread(edited, reshaped, previous, before) {
    const importers = this.importers();
    const names = [];
    const queue = new Set(edited);
    let global = false;
    for (const entry of queue) {
      const old = before.get(entry.file.path);
      const users = importers.get(entry.file.path) ?? [];
      const ambient = isAmbient(old.file) || isAmbient(entry.file);
      entry.urgency = 0;
      if (!users.length && !ambient) continue;
      const was = old.results.shape ?? shapeOf(this.ts, previous, old.file);
      const shape = was === null ? null : (entry.results.shape = shapeOf(this.ts, this.program, entry.file));
      const isSame = shape !== null && shape === was && old.file.impliedNodeFormat === entry.file.impliedNodeFormat;
      if (!isSame) {
        reshaped.add(entry);
        global ||= ambient;
        if (shape !== null) names.push(...changedNames(was, shape));
        continue;
      }
      for (const user of users) {
        if (user.results.semantic?.some((found) => MISSING_EXPORT.has(found.code))) user.results = {};
      }
      const peeks = privateAccessPattern(shape);
      for (const user of peeks ? (ambient ? this.entries.values() : reach([entry], importers).keys()) : []) {
        if (queue.has(user) || !before.has(user.file.path) || !peeks.test(user.file.text)) continue;
        user.results = {};
        queue.add(user);
      }
    }
    for (const [entry, distance] of reach(reshaped, importers)) {
      global ||= isAmbient(entry.file);
      if (!queue.has(entry)) entry.results = {};
      const usesName = names.some((name) => entry.file.identifiers?.has(name));
      entry.urgency = Math.min(entry.urgency, distance && (usesName ? 1 : 1 + distance));
    }
    if (global) this.voidAll();
  }

  voidAll() {
    for (const entry of this.entries.values()) entry.results = {};
  }

  importers() {
    const importers = new Map();
    for (const entry of this.entries.values()) {
      for (const path of entry.imports) {
        if (!importers.has(path)) importers.set(path, []);
        importers.get(path).push(entry);
      }
    }
    return importers;
  }

  /** The files still to check: the edited ones, those likely to break, then the rest in tsc's order. */
  unchecked() {
    const waiting = [...this.entries.values()].filter((entry) => !entry.results.semantic);
    const urgent = waiting.filter((entry) => entry.urgency <= 2);
    urgent.sort((a, b) => a.urgency - b.urgency || (a.urgency && a.file.text.length - b.file.text.length));
    return [...new Set([...urgent, ...waiting])];
  }
}

/** `starts` and all that import them, however indirectly, each with its distance. */
function reach(starts, importers) {
  const distances = new Map([...starts].map((entry) => [entry, 0]));
  for (const [entry, distance] of distances) {
    for (const user of importers.get(entry.file.path) ?? []) {
      if (!distances.has(user)) distances.set(user, distance + 1);
    }
  }
  return distances;
}

module.exports = { Ledger };
