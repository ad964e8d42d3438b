"use strict";
// Our hold on typescript-eslint's parser. It runs in the mode that it takes under the command, where it
// mostly builds each program once; so we drop its programs after a change, and make the next ones cheap.
// If a version is laid out otherwise, it counts as any plug-in, and each edit takes a new process.

const { AsyncLocalStorage } = require("node:async_hooks");
const Module = require("node:module");
const { dirname } = require("node:path");

const FOLDER = "/@typescript-eslint/typescript-estree/dist";

// Its language service also works from timers.
const running = new AsyncLocalStorage();
const copies = [];
// For each config: {sources, program}.
const built = new Map();
const rebuildable = new WeakSet();
let onProgram = () => {};

const { load } = Module.prototype;
Module.prototype.load = function (filename) {
  if (filename.endsWith(`${FOLDER}/create-program/useProvidedPrograms.js`)) {
    this.require = (name) => (name === "typescript" ? reusing : (same) => same)(Module.prototype.require.call(this, name));
  }
  load.call(this, filename);
  if (filename.endsWith(`${FOLDER}/clear-caches.js`)) adopt(dirname(filename), this.exports.clearCaches);
};

function adopt(folder, clearCaches) {
  const parser = require.cache[`${folder}/parser.js`]?.exports;
  const { parseAndGenerateServices, clearParseAndGenerateServicesCalls } = parser ?? {};
  if (!clearCaches || !parseAndGenerateServices || !clearParseAndGenerateServicesCalls) return;
  // These come from loading the config, which does not happen again.
  const roots = require.cache[`${folder}/parseSettings/candidateTSConfigRootDirs.js`]?.exports;
  if (roots) roots.clearCandidateTSConfigRootDirs = () => {};
  copies.push({ clearCaches, clearParseAndGenerateServicesCalls });
  parser.parseAndGenerateServices = (...given) => {
    const result = running.run(true, parseAndGenerateServices, ...given);
    const { program, hasFullTypeInformation } = result.services;
    if (program && hasFullTypeInformation !== false) onProgram(program, rebuildable.has(program));
    return result;
  };
}

/** TypeScript, with a `createProgram` that parses only the files that changed. */
function reusing(ts) {
  function createProgram(roots, options, host) {
    const key = `${options.configFilePath} ${host.jsDocParsingMode}`;
    const last = built.get(key) ?? built.set(key, { sources: new Map() }).get(key);
    const { getSourceFile } = host;
    host.getSourceFile = (path, version, onError, anew) => {
      if (anew || !last.sources.get(path)) last.sources.set(path, getSourceFile.call(host, path, version, onError));
      return last.sources.get(path);
    };
    last.program = ts.createProgram(roots, options, host, last.program);
    rebuildable.add(last.program);
    return last.program;
  }
  return { ...ts, createProgram };
}

/** Where files came or went, an import may lead elsewhere, so nothing that was resolved is kept. */
function dropPrograms(changed, filesMoved) {
  for (const last of built.values()) {
    for (const path of changed) last.sources.delete(path);
    if (filesMoved) last.program = undefined;
  }
  for (const copy of copies) copy.clearCaches();
}

/** It takes a second parse of one file for a pass of `--fix`, and would give that no types. */
function forgetParsedFiles() {
  for (const copy of copies) copy.clearParseAndGenerateServicesCalls();
}

module.exports = {
  dropPrograms,
  forgetParsedFiles,
  isRunning: () => running.getStore(),
  listen: (given) => (onProgram = given),
};
