"use strict";
// Notes which files ESLint's config, parsers and rules look at, whatever plug-in they come from.

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");

const { existsSync } = fs;

const seen = {
  linting: undefined, // the file under way
  byConfig: new Set(),
  byTypeScript: new Set(),
  byRules: new Set(),
  probed: new Set(), // looked for or listed, by rules or TypeScript
  listed: new Set(),
};

function pathOf(argument) {
  if (argument instanceof URL) return fileURLToPath(argument);
  return typeof argument === "string" ? resolve(argument) : undefined;
}

function noteRead(path) {
  if (path === seen.linting) return;
  if (!seen.linting) return seen.byConfig.add(path);
  const isTypeScript = path.includes("/node_modules/") ? /\.d\.[cm]?ts$/.test(path) : isCalledByTypeScript();
  (isTypeScript ? seen.byTypeScript : seen.byRules).add(path);
}

function isCalledByTypeScript() {
  return /[\\/]lib[\\/](?:typescript|tsserverlibrary)\.js:/.test(String(new Error().stack));
}

function watch(name, note) {
  const original = fs[name];
  fs[name] = Object.assign(function (target, ...rest) {
    const path = pathOf(target);
    if (path) note(path);
    return original.call(this, target, ...rest);
  }, original);
}

function start() {
  const noteProbe = (path) => seen.linting && path !== seen.linting && seen.probed.add(path);
  watch("readFileSync", noteRead);
  for (const name of ["statSync", "lstatSync", "existsSync", "accessSync"]) watch(name, noteProbe);
  watch("readdirSync", (path) => noteProbe(path) && seen.listed.add(path));
  syncBuiltinESMExports();
}

/** The project's own code that has run: its config, what that imports, and local plug-ins. */
function loadedModules() {
  const session = new (require("node:inspector").Session)();
  const paths = Object.keys(require.cache);
  session.connect();
  // No other interface lists ES modules.
  session.on("Debugger.scriptParsed", ({ params: { url } }) => {
    if (url.startsWith("file:") || url.startsWith("/")) paths.push(url.startsWith("/") ? url : fileURLToPath(url));
  });
  session.post("Debugger.enable");
  session.disconnect();
  return new Set(paths.filter((path) => !path.includes("/node_modules/") && existsSync(path)));
}

module.exports = { loadedModules, seen, start };
