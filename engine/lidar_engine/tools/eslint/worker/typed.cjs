"use strict";
// For typed rules: which files' types an edit can change, learned from the parser's own programs.

const { isAmbient, linksOf } = require("../../typescript/worker/shape.cjs");

class TypedFiles {
  constructor() {
    this.linted = new Set();
    this.importers = new Map(); // only grows, which costs time at worst
    this.ambient = new Set();
    this.ambientByConfig = new Map();
    this.globalsMoved = false;
    this.studied = new WeakSet();
  }

  note(path, services) {
    const program = services?.program;
    if (!program || services.hasFullTypeInformation === false) return;
    this.linted.add(path);
    if (this.studied.has(program)) return;
    this.studied.add(program);
    const checker = program.getTypeChecker();
    const ambient = [];
    for (const file of program.getSourceFiles()) {
      if (isAmbient(file)) ambient.push(file.fileName);
      if (this.studied.has(file)) continue;
      this.studied.add(file);
      for (const imported of [...linksOf(checker, file).values()].flat()) {
        const name = program.getSourceFile(imported).fileName;
        this.importers.set(name, (this.importers.get(name) ?? new Set()).add(file.fileName));
      }
    }
    const config = program.getCompilerOptions().configFilePath;
    const listed = String(ambient.sort());
    this.globalsMoved ||= (this.ambientByConfig.get(config) ?? listed) !== listed;
    this.ambientByConfig.set(config, listed);
    for (const name of ambient) this.ambient.add(name);
  }

  /** Ask once the edited files have been linted, which is what tells the parser of their new text. */
  affectedBy(edited) {
    const reached = new Set(edited.filter((path) => this.linted.has(path)));
    for (const path of reached) for (const user of this.importers.get(path) ?? []) reached.add(user);
    const all = this.globalsMoved || [...reached].some((path) => this.ambient.has(path));
    this.globalsMoved = false;
    // Of several edited files, some were linted against the others' old text.
    return [...this.linted].filter((path) => (all || reached.has(path)) && String(edited) !== path);
  }
}

module.exports = { TypedFiles };
