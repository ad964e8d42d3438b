"use strict";
// Each file's last result, and what must be linted again after a change.

const { noteModules } = require("../../../ecosystems/node/file_access.cjs");
const { kindOf } = require("./observed.cjs");
const parser = require("./parser.cjs");
const { TypedFiles } = require("./typed.cjs");

class Results {
  typed = new TypedFiles();
  byFile = undefined;
  // While ESLint goes through all files: those whose results still stand.
  standing = new Map();

  /** `lint(patterns)` is ESLint's own lintFiles, on the engine that its command line made. */
  constructor(inputs, lint, patterns) {
    Object.assign(this, { inputs, lint, patterns });
    parser.listen((program, isRebuilt) => inputs.linting && this.typed.note(inputs.linting, program, isRebuilt));
  }

  /** Takes in a request. False if only a new process can answer it. */
  prepare(changed, edited) {
    const { eslint, types, plugins, isBlind, hasNativeCode } = this.inputs;
    const others = changed.filter((path) => !edited.has(path));
    const areEdits = !others.length;
    if (isBlind || plugins.hasRead(changed) || plugins.refresh(changed, areEdits)) return false;
    const typeInputs = changed.filter((path) => types.hasRead([path]));
    if (typeInputs.some((path) => path.endsWith(".json") && !this.typed.has(path))) return false;
    const filesMoved = eslint.refresh(changed, areEdits);
    // It may be a resolver.
    if (hasNativeCode && (filesMoved || others.some((path) => kindOf(path) !== "folder"))) return false;
    this.change = { changed, filesMoved, typeInputs, typesMoved: types.refresh(changed, areEdits) };
    return true;
  }

  async update() {
    await (this.byFile ? this.lintChanged(this.change) : this.lintFirst());
    this.inputs.readLog();
    return [...this.byFile.values()].filter(({ messages }) => messages.length);
  }

  async lintFirst() {
    await this.lintAllBut([]);
    noteModules();
    // A program whose files we did not see being read is a native compiler's, or the config's own.
    this.inputs.isBlind ||= this.typed.linted.size > 0 && !this.inputs.types.contents.size;
    if (!this.inputs.isBlind) this.typed.takeOutlines();
  }

  async lintChanged({ changed, filesMoved, typeInputs, typesMoved }) {
    const due = new Set(changed.filter((path) => this.byFile.has(path)));
    const concernsTypes = typeInputs.length || typesMoved;
    this.typed.begin(typeInputs, typesMoved);
    // It does not parse, perhaps only because no project had it.
    if (concernsTypes) for (const [path, { fatalErrorCount }] of this.byFile) if (fatalErrorCount) due.add(path);
    await (filesMoved ? this.lintAllBut([...this.byFile].filter(([path]) => !due.has(path))) : this.lintSome([...due]));
    // A file that does not parse gives us no program with its new text.
    const isUnparsed = (path) => this.byFile.get(path)?.fatalErrorCount;
    if (!this.typed.areFresh && typeInputs.some(isUnparsed)) this.typed.begin(typeInputs, false, true);
    for (let paths; (paths = this.typed.next((path) => this.byFile.has(path))).length; ) await this.lintSome(paths);
  }

  /** ESLint itself decides which files there are. */
  async lintAllBut(standing) {
    this.standing = new Map(standing);
    this.byFile = new Map();
    await this.lintSome(this.patterns);
    this.standing = new Map();
  }

  async lintSome(patterns) {
    parser.forgetParsedFiles();
    for (const result of patterns.length ? await this.lint(patterns) : []) {
      this.byFile.set(result.filePath, this.standing.get(result.filePath) ?? { ...result, source: undefined });
    }
  }

  /** An ignored file that the command names gets a result too, which only says so. */
  files() {
    const isIgnored = ({ ruleId, message }) => !ruleId && message.startsWith("File ignored ");
    return [...this.byFile].filter(([, { messages }]) => !messages.some(isIgnored)).map(([path]) => path);
  }
}

module.exports = { Results };
