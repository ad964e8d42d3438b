"use strict";
// Each file's last result, and what must be linted again after a change.

const { existsSync, statSync } = require("node:fs");
const { dirname, resolve } = require("node:path");
const { loadedModules, seen } = require("./file_access.cjs");
const { TypedFiles } = require("./typed.cjs");

// These may resolve imports in native code, where we can't see it.
const RESOLVING_RULE = /^(?:import|import-x|n|boundaries|@nx)\//;

class Results {
  /** `lint(patterns)` is ESLint's own lintFiles, on the engine that its command line made. */
  constructor(engine, lint, patterns, isFlat) {
    Object.assign(this, { engine, lint, patterns, isFlat });
    this.typed = new TypedFiles();
    this.byFile = undefined;
    this.passedOver = new Set();
    this.resolvesImports = false;
  }

  noteLinted(path, config, sourceCode) {
    this.typed.note(path, sourceCode?.parserServices);
    const rules = (config?.getConfig?.(path) ?? config)?.rules;
    if (!rules || rules === this.lastRules) return;
    this.lastRules = rules;
    const isOn = (setting) => ![0, "off"].includes([setting].flat()[0]);
    this.resolvesImports ||= Object.entries(rules).some(([name, setting]) => RESOLVING_RULE.test(name) && isOn(setting));
  }

  /** Plug-ins keep what they have read in caches of their own, which only a new process is sure to drop. */
  needsRestart(changed, edited) {
    for (const path of changed) {
      if (this.modules.has(path) || seen.byRules.has(path) || this.configReads.has(path)) return true;
      if (seen.byTypeScript.has(path) && !this.typed.linted.has(path)) return true;
      const isEdit = edited.has(path) || (this.byFile.has(path) && existsSync(path));
      if (isEdit || /\.(?:mdx?|ya?ml|toml|html)$/.test(path)) continue;
      if (this.resolvesImports || this.typed.linted.size || wasSought(path)) return true;
    }
    return false;
  }

  async update(changed) {
    if (!this.byFile) {
      await this.lintAll();
      this.modules = loadedModules();
      this.configReads = new Set([...seen.byConfig].filter((path) => !this.byFile.has(path)));
      this.typed.globalsMoved = false;
    } else {
      await this.lintChanged(changed);
    }
    return [...this.byFile.values()].filter(({ messages }) => messages.length);
  }

  async lintChanged(changed) {
    const edited = [];
    let unsure = false;
    for (const path of changed) {
      const status = statSync(path, { throwIfNoEntry: false });
      if (!status) {
        // The command fails once a pattern has nothing left to match.
        unsure ||= this.byFile.delete(path) && (!this.byFile.size || this.patterns.some((one) => resolve(one) === path));
      } else if (status.isDirectory()) unsure = true;
      else if (this.byFile.has(path)) edited.push(path);
      else if (this.passedOver.has(path) || (await this.engine.isPathIgnored(path))) this.passedOver.add(path);
      else if (this.isFlat && this.patterns.some((one) => path.startsWith(`${resolve(one)}/`))) edited.push(path);
      else unsure = true;
    }
    await this.lintSome(edited);
    if (!unsure) return this.lintSome(this.typed.affectedBy(edited));
    await this.lintAll();
    for (const path of changed) if (!this.byFile.has(path)) this.passedOver.add(path);
  }

  async lintAll() {
    this.byFile = new Map();
    await this.lintSome(this.patterns);
  }

  async lintSome(patterns) {
    for (const result of patterns.length ? await this.lint(patterns) : []) {
      this.byFile.set(result.filePath, { ...result, source: undefined });
    }
  }

  /** An ignored file that the command names gets a result too, which only says so. */
  linted() {
    const isIgnored = ({ ruleId, message }) => !ruleId && message.startsWith("File ignored ");
    return [...this.byFile].filter(([, { messages }]) => !messages.some(isIgnored)).map(([path]) => path);
  }

  paths() {
    const { byRules, byTypeScript, probed, listed } = seen;
    const files = [...this.modules, ...this.byFile.keys(), ...this.configReads, ...byTypeScript, ...byRules];
    return {
      // Installed code changes with an install, which is noticed anyway.
      files: files.filter((path) => !path.includes("/node_modules/") || byTypeScript.has(path)),
      folders: [...new Set([...listed, ...[...this.byFile.keys()].map(dirname)])],
      missing: [...probed].filter((path) => !existsSync(path)),
    };
  }
}

function wasSought(path) {
  for (; path !== dirname(path) && path !== process.cwd(); path = dirname(path)) {
    if (seen.probed.has(path) || seen.listed.has(dirname(path))) return true;
  }
  return false;
}

module.exports = { Results };
