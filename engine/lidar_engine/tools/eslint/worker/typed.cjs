"use strict";
// For typed rules: which files to lint again, from the difference between the parser's programs.

const parser = require("./parser.cjs");

// A parser for templates changes a program's text as it goes.
const MOST_LINTS = 3;

class TypedFiles {
  // The outline of each project's last program, and any newer program that has been seen since.
  outlines = new Map();
  newer = new Map();
  // For each file: its project, and the number of the program that it was linted with.
  linted = new Map();
  numbers = new WeakMap();
  count = 0;
  // Whether some programs are built once. The others are a watch program's or a language service's.
  hasRebuilt = false;

  note(path, program, isRebuilt) {
    const project = `${program.getCompilerOptions().configFilePath ?? path} ${isRebuilt}`;
    if (!this.numbers.has(program)) {
      this.numbers.set(program, ++this.count);
      this.newer.set(project, program);
    }
    this.linted.set(path, { project, number: this.numbers.get(program) });
    this.hasRebuilt ||= isRebuilt;
    this.unseen?.delete(project);
  }

  has(path) {
    return [...this.outlines.values()].some(({ files }) => files.has(path));
  }

  takeOutlines() {
    for (const [project, program] of this.newer) this.outlines.set(project, outline(program));
    this.newer.clear();
  }

  /** Before linting. `changed` are files that TypeScript has read. */
  begin(changed, filesMoved, anew = false) {
    // A watch program or a service learns of an edit only when that file is linted.
    this.areFresh = anew || filesMoved || changed.some((path) => this.hasRebuilt || !this.linted.has(path));
    if (this.areFresh) parser.dropPrograms(changed, filesMoved);
    const touched = [...this.outlines].filter(([, { files }]) => filesMoved || changed.some((path) => files.has(path)));
    this.unseen = new Set(touched.map(([project]) => project));
    this.lints = new Map();
  }

  /** The next files to lint, of those that `isLinted`; none once all are up to date. */
  next(isLinted) {
    const stale = new Set();
    for (const [project, program] of this.newer) {
      const now = outline(program);
      const { affected, moved } = difference(this.outlines.get(project) ?? now, now);
      this.outlines.set(project, now);
      for (const path of affected) {
        const last = this.linted.get(path);
        if (last?.project === project && last.number !== this.numbers.get(program)) stale.add(path);
      }
      // A file that joins or leaves may now belong to another project, or to none.
      const reassigned = moved.filter(isLinted);
      for (const path of reassigned) stale.add(path);
      if (reassigned.length && !this.areFresh) parser.dropPrograms([], (this.areFresh = true));
    }
    this.newer.clear();
    const due = [...stale].filter((path) => isLinted(path) && (this.lints.get(path) ?? 0) < MOST_LINTS);
    // Only linting one of its files gives us a project's new program.
    for (const project of due.length ? [] : this.unseen) {
      const member = [...this.linted].find(([path, last]) => last.project === project && isLinted(path) && !this.lints.has(path));
      if (member) due.push(member[0]);
    }
    for (const path of due) this.lints.set(path, (this.lints.get(path) ?? 0) + 1);
    return due;
  }
}

/** Each file's text and imports, and in their order the files that all others can see. */
function outline(program) {
  const files = new Map();
  const ambient = [];
  for (const file of program.getSourceFiles()) {
    const resolved = program.resolvedModules?.get(file.path) ?? file.resolvedModules;
    const imports = [];
    resolved?.forEach((found) => {
      const name = (found?.resolvedModule ?? found)?.resolvedFileName;
      imports.push(name && (program.getSourceFile(name)?.fileName ?? name));
    });
    files.set(file.fileName, { text: file.text, imports });
    if (mayDeclareGlobals(file) || (file.imports?.length && !resolved)) ambient.push(file.fileName);
  }
  return { files, ambient };
}

function mayDeclareGlobals(file) {
  const isScript = !file.externalModuleIndicator && !file.commonJsModuleIndicator && !file.fileName.endsWith(".json");
  return isScript || file.moduleAugmentations?.length || file.symbol?.globalExports || file.jsGlobalAugmentations;
}

function difference(before, now) {
  const moved = [...new Set([...before.files.keys(), ...now.files.keys()])].filter(
    (path) => before.files.has(path) !== now.files.has(path),
  );
  const reached = new Set(moved);
  const importers = new Map();
  for (const [path, { text, imports }] of now.files) {
    const old = before.files.get(path);
    if (old?.text !== text || !isSame(old.imports, imports)) reached.add(path);
    for (const name of imports) (importers.get(name) ?? importers.set(name, []).get(name)).push(path);
  }
  for (const path of reached) for (const user of importers.get(path) ?? []) reached.add(user);
  const reachesAll = !isSame(before.ambient, now.ambient) || now.ambient.some((path) => reached.has(path));
  return { affected: reachesAll ? now.files.keys() : reached, moved };
}

function isSame(one, other) {
  return one.length === other.length && one.every((each, at) => each === other[at]);
}

module.exports = { TypedFiles };
