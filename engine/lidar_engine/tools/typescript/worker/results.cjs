"use strict";
// Each file's results, and which of them a new program makes void.
//
// tsc's own builder goes by a file's .d.ts, which hides much that other files can see. Here the previous
// program is kept, and an edit is judged by its two texts and the two type checkers.

const { Analysis } = require("./analysis.cjs");
const { describeReturnType, functionAt, takesContext } = require("./inferred.cjs");
const { isAmbient, linksOf } = require("./links.cjs");
const { privateMembers, unmark } = require("./unused.cjs");

class FileResults {
  constructor(ts) {
    this.ts = ts;
    this.analysis = new Analysis(ts);
    this.program = undefined;
    // path -> {file, links, rank, unused, results: {semantic, declaration, output}}
    this.entries = new Map();
  }

  /**
   * Moves on to `program`. `resolvedAnew` says that an unchanged import may now mean another file.
   * `meanwhile` gets each edited file's entry, while Python compares the texts.
   */
  advance(program, resolvedAnew, meanwhile) {
    if (program === this.program) return;
    const before = { program: this.program, entries: this.entries };
    this.program = program;
    this.isCold = !before.program;
    this.entries = this.carriedOver(before.entries, resolvedAnew);
    for (const entry of this.entries.values()) unmark(this.privateMembersOf(entry));
    if (this.isCold) return;

    const changes = this.changesSince(before.entries);
    this.analysis.beginComparing(changes.edits);
    // Before any other file can mark a member as used.
    for (const entry of this.entries.values()) if (!entry.unused && this.privateMembersOf(entry).length) this.check(entry);
    for (const entry of this.entries.values()) if (entry.rank === 0) meanwhile(entry);
    const verdictOn = (path, was, now) => this.verdictOn(before, path, was, now);
    const retyped = this.analysis.inferences().map((spans, index) => {
      const { path } = changes.edits[index].entry.file;
      return [...spans.keys()].filter((number) => !verdictOn(path, ...spans[number]));
    });
    this.voidWhatIsReached(changes, retyped, verdictOn);

    // An error with no file is given once, to whichever file happened to be checked first.
    const hadLooseError = [...before.entries.values()].some(({ results }) => results.semantic?.some((found) => !found.file));
    if (hadLooseError || ambientFiles(before.entries) !== ambientFiles(this.entries)) this.voidAll();
  }

  /** The program's entries, each with the results that it had if its text is the same. */
  carriedOver(oldEntries, resolvedAnew) {
    const checker = this.program.getTypeChecker();
    const entries = new Map();
    for (const file of this.program.getSourceFiles()) {
      const old = oldEntries.get(file.path);
      if (old?.file.text !== file.text) {
        entries.set(file.path, { file, links: linksOf(checker, file), rank: 0, results: {} });
        continue;
      }
      const links = resolvedAnew ? sameOr(old.links, linksOf(checker, file)) : old.links;
      // A missing module and an untyped one both give no file to import, but not the same error.
      const mayBeFound = resolvedAnew && [...links.values()].some((paths) => !paths.length);
      const entry = { file, links, rank: Infinity, unused: old.unused, results: mayBeFound ? {} : old.results };
      // Whether a type can be named depends on what any file exports.
      if (entry.results.declaration?.length) delete entry.results.declaration;
      entries.set(file.path, entry);
    }
    return entries;
  }

  /** The edits that another file may see, the files of which nothing is known, and the old links of some. */
  changesSince(oldEntries) {
    const imported = new Set([...this.entries.values()].flatMap(({ links }) => [...links.values()].flat()));
    const changes = { edits: [], unknown: [], relinked: [] };
    for (const [path, entry] of this.entries) {
      const old = oldEntries.get(path);
      if (!old || old.file.impliedNodeFormat !== entry.file.impliedNodeFormat) {
        changes.unknown.push(path);
        continue;
      }
      const isEdited = old.file.text !== entry.file.text;
      if (isEdited && !imported.has(path) && !isAmbient(entry.file) && !isAmbient(old.file)) continue;
      if (isEdited) changes.edits.push({ old, entry });
      if (sameOr(old.links, entry.links) !== old.links) changes.relinked.push({ path, links: [...old.links], isEdited });
    }
    return changes;
  }

  /** The types that a function's return type names, or null unless it is put together from them as before. */
  verdictOn(before, path, oldSpan, newSpan) {
    const { ts } = this;
    const [old, entry] = [before.entries.get(path), this.entries.get(path)];
    const [was, now] = [functionAt(ts, old.file, oldSpan), functionAt(ts, entry.file, newSpan)];
    if (!was || !now) return null;
    // A callback has its type only once the call around it has been checked.
    if (takesContext(ts, was)) before.program.getBindAndCheckDiagnostics(old.file);
    const oldType = describeReturnType(ts, before.program.getTypeChecker(), was);
    if (!oldType) return null;
    this.check(entry);
    const named = [];
    return oldType === describeReturnType(ts, this.program.getTypeChecker(), now, named) ? named : null;
  }

  voidWhatIsReached({ edits, unknown, relinked }, retyped, verdictOn) {
    if (!edits.length && !unknown.length && !relinked.length) return;
    const changes = {
      edits: edits.map(({ old }, index) => ({ path: old.file.path, wasAmbient: isAmbient(old.file), retyped: retyped[index] })),
      unknown,
      relinked,
    };
    const reach = this.analysis.reach(this.entries, this.program.getCompilerOptions(), changes, verdictOn);
    for (const [index, path] of reach.files.entries()) {
      const entry = this.entries.get(path);
      entry.results = {};
      entry.rank = Math.min(entry.rank, index + 1);
    }
    if (reach.isGlobal) this.voidAll();
    for (const path of reach.declarations) voidDeclarations(this.entries.get(path));
    if (!reach.hasChangedDeclarations) return;
    // A .d.ts may name a type by way of any module that its file imports.
    const reached = new Set(reach.files);
    for (const entry of this.entries.values()) {
      if ([...entry.links.values()].flat().some((path) => reached.has(path))) delete entry.results.output;
    }
  }

  voidAll() {
    for (const entry of this.entries.values()) entry.results = {};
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

  /** The files still to check: the nearest to an edit first, then the rest in tsc's order. */
  unchecked() {
    const waiting = [...this.entries.values()].filter((entry) => !entry.results.semantic);
    const ranked = waiting.filter(({ rank }) => rank !== Infinity).sort((a, b) => a.rank - b.rank);
    return [...ranked, ...waiting.filter(({ rank }) => rank === Infinity)];
  }
}

function voidDeclarations({ results }) {
  delete results.declaration;
  delete results.output;
}

/** Their order decides among overloads. */
function ambientFiles(entries) {
  return [...entries.keys()].filter((path) => isAmbient(entries.get(path).file)).join("\0");
}

/** `old` if the links are equal, so that later comparisons can go by identity. */
function sameOr(old, links) {
  return old === links || JSON.stringify([...old]) === JSON.stringify([...links]) ? old : links;
}

module.exports = { FileResults };
