"use strict";
// Sorts each access to a file by who made it, since that decides what its change undoes.

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const threads = require("node:worker_threads");
const { Observed } = require("./observed.cjs");
const parser = require("./parser.cjs");

const FILE_ACCESS = require.resolve("../../../ecosystems/node/file_access.cjs");
const { callerOf, listen, unnoted } = require(FILE_ACCESS);

class Inputs {
  // ESLint's search for files, and its reading of each. It keeps none of that.
  eslint = new Observed();
  // The programs of typescript-eslint, which we can make anew.
  types = new Observed();
  // Configs, plug-ins and rules. They may keep anything, so only a new process is sure to forget.
  plugins = new Observed();
  written = new Set();
  variables = new Set();
  // The rules in use that are not ESLint's own.
  foreignRules = new Set();
  linting = undefined;
  isSearching = false;
  hasNativeCode = false;
  // Something read files where we can't see it.
  isBlind = false;

  constructor(home) {
    this.home = `${home}/lib/`;
    this.walker = "@humanfs/node" in require(`${home}/package.json`).dependencies ? "/@humanfs/node/" : "/@nodelib/fs.";
    this.log = fs.openSync(process.env.LIDAR_ACCESS_LOG, "w+");
    this.unfinishedLine = "";
    listen((kind, path, entry) => this.note(kind, path, entry));
    threads.Worker = class extends threads.Worker {
      constructor(file, options) {
        super(file, { ...options, execArgv: [...(options?.execArgv ?? process.execArgv), "--require", FILE_ACCESS] });
      }
    };
    syncBuiltinESMExports();
  }

  note(kind, path, entry) {
    if (kind === "variable") this.variables.add(path);
    else if (kind === "native") this.hasNativeCode = true;
    else if (kind === "program") this.isBlind = true;
    else if (kind === "write") this.written.add(path);
    else if (/^\/(?:proc|sys|dev)\//.test(path) || this.written.has(path)) return;
    else if (parser.isRunning()) this.types.note(kind, path);
    // A rule's `stat` is taken to ask only whether a file exists, as a resolver's does.
    else if (this.linting) this.plugins.note(kind, path);
    else if (entry && this.isEslint(callerOf(entry))) this.eslint.note(kind, path);
    else this.plugins.note(kind === "stat" ? "read" : kind, path);
  }

  isEslint(script) {
    return script.startsWith(this.home) || (this.isSearching && script.includes(this.walker));
  }

  /** Takes in what plug-ins have done on other threads. */
  readLog() {
    const lines = (this.unfinishedLine + unnoted(() => fs.readFileSync(this.log, "utf8"))).split("\n");
    this.unfinishedLine = lines.pop();
    for (const line of lines) this.note(...JSON.parse(line));
  }

  get revision() {
    return this.eslint.revision + this.types.revision + this.plugins.revision + this.written.size + this.variables.size + this.foreignRules.size;
  }

  paths() {
    const { eslint, types, plugins } = this;
    // A plug-in's own cache would otherwise make each run call for another.
    const all = (kind) => [eslint, types, plugins].flatMap((each) => each.ofKind(kind)).filter((path) => !this.written.has(path));
    return {
      files: all("file"),
      missing: all("missing"),
      searched: [...eslint.listings.keys()],
      folders: [...types.listings.keys()],
      listed: [...plugins.listings.keys()],
      probed: plugins.ofKind("folder"),
      native: this.hasNativeCode,
      blind: this.isBlind,
      variables: [...this.variables],
      foreignRules: [...this.foreignRules],
    };
  }
}

module.exports = { Inputs };
