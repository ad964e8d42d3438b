"use strict";
// Parsed files, shared between the projects of a workspace: most of a small package is lib.dom.d.ts.

const ALSO_KEPT_ON_THE_FILE = ["jsx", "jsxImportSource", "importHelpers", "isolatedModules", "module", "strict"];

const parsed = new Map();
const collected = new FinalizationRegistry((key) => parsed.get(key)?.deref() || parsed.delete(key));

/** Programs may share a parsed file only if this is equal for them. */
function parsingKey(ts, options) {
  const [major, minor] = ts.versionMajorMinor.split(".").map(Number);
  // Before 5.3, a file also holds what its imports resolved to.
  if (major === 5 && minor < 3) return `${options.configFilePath} ${JSON.stringify(options)}`;
  const names = [...ts.sourceFileAffectingCompilerOptions.map((option) => option.name), ...ALSO_KEPT_ON_THE_FILE];
  return JSON.stringify(names.map((name) => options[name]));
}

function sharedSourceFile(ts, path, { text, version }, how, optionsKey) {
  const key = `${path}\0${version}\0${how.impliedNodeFormat}\0${optionsKey}`;
  let file = parsed.get(key)?.deref();
  if (!file) {
    file = ts.createSourceFile(path, text, how);
    parsed.set(key, new WeakRef(file));
    collected.register(file, key);
  }
  return file;
}

module.exports = { parsingKey, sharedSourceFile };
