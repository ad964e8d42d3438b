"use strict";
// Notes all that this thread does with files, from the moment it is loaded. Each note is a kind and a path:
//   read, stat, probe, list, write     through node:fs, in any of its three styles, or by loading a module
//   native, program                    an add-on or a child process, whose own doings can't be seen
//   variable                           an environment variable, by its name in place of a path
// Notes go to a listener, or else as JSON lines to the file that LIDAR_ACCESS_LOG names.

const children = require("node:child_process");
const fs = require("node:fs");
const Module = require("node:module");
const { dirname, join, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { opensForWriting } = require("./redirect.cjs");

const KINDS = {
  read: ["readFile", "openAsBlob"],
  stat: ["stat", "lstat"],
  probe: ["exists", "access", "realpath", "readlink"],
  write: ["writeFile", "appendFile"],
};
const RELATIVE_IMPORT = /\bimport\s*\(\s*["'`](\.\.?\/[^"'`$]+)["'`]/g;
const LOG = process.env.LIDAR_ACCESS_LOG;

const logged = new Set();
let isMuted = false;
let listener = log;

function log(kind, path) {
  const line = `${JSON.stringify([kind, path])}\n`;
  if (LOG && !logged.has(line)) fs.appendFileSync(LOG, line);
  logged.add(line);
}

/** Runs `work` with no notes: it is ours, or one function of node:fs calling another. */
function unnoted(work) {
  const was = isMuted;
  isMuted = true;
  try {
    return work();
  } finally {
    isMuted = was;
  }
}

function note(kind, target, entry) {
  const path = target?.protocol === "file:" ? fileURLToPath(target) : Buffer.isBuffer(target) ? String(target) : target;
  if (!isMuted && typeof path === "string") unnoted(() => listener(kind, resolve(path), entry));
}

/** `noteCall` gets the arguments, and the function that was entered, from which its caller can be found. */
function watch(owner, name, noteCall, run = unnoted) {
  if (!owner[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply: function entry(original, self, given) {
      if (!isMuted) noteCall(given, entry);
      return run(() => Reflect.apply(original, self, given));
    },
  });
}

/** The script that called `entry`. */
function callerOf(entry) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames[0]?.getFileName() ?? "", stackTraceLimit: 1 });
  const holder = {};
  Error.captureStackTrace(holder, entry);
  const script = holder.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return script;
}

function watchFs(name, noteCall) {
  watch(fs, name, noteCall);
  watch(fs, `${name}Sync`, noteCall);
  watch(fs.promises, name, noteCall);
}

function noteTree(folder, entry) {
  note("list", folder, entry);
  const path = folder?.protocol ? fileURLToPath(folder) : String(folder);
  for (const each of listing(path) ?? []) {
    if (each.isDirectory() && !["node_modules", ".git"].includes(each.name)) noteTree(join(path, each.name), entry);
  }
}

function listing(folder) {
  try {
    return unnoted(() => fs.readdirSync(folder, { withFileTypes: true }));
  } catch {
    return undefined;
  }
}

/** Node looks for a module in native code. */
function noteSought(path) {
  if (path.includes("/node_modules/")) return;
  for (const ending of ["", ...Object.keys(require.extensions)]) {
    note("probe", path + ending);
    if (ending) note("probe", `${path}/index${ending}`);
  }
}

/** No other interface lists ES modules, and not every version of Node reads them through node:fs. */
function noteModules() {
  const session = new (require("node:inspector").Session)();
  const paths = new Set(Object.keys(require.cache));
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => url.startsWith("file:") && paths.add(fileURLToPath(url)));
  session.post("Debugger.enable");
  session.disconnect();
  for (const path of paths) {
    if (path.startsWith(dirname(dirname(__dirname))) || !unnoted(() => fs.existsSync(path))) continue;
    note("read", path);
    if (path.includes("/node_modules/")) continue;
    const text = unnoted(() => fs.readFileSync(path, "utf8"));
    for (const [, name] of text.matchAll(RELATIVE_IMPORT)) noteSought(resolve(dirname(path), name));
  }
}

for (const [kind, names] of Object.entries(KINDS)) {
  for (const name of names) watchFs(name, ([path], entry) => note(kind, path, entry));
}
for (const name of ["readdir", "opendir"]) {
  watchFs(name, ([path, options], entry) => (options?.recursive ? noteTree(path, entry) : note("list", path, entry)));
}
watchFs("glob", ([, options], entry) => noteTree(options?.cwd ?? ".", entry));
watchFs("open", ([path, flags], entry) => note(opensForWriting(flags) ? "write" : "read", path, entry));
watchFs("rename", ([, path], entry) => note("write", path, entry));

const noted = (work) => work();
watch(Module, "_findPath", ([name, folders]) => /^\.{0,2}\//.test(name) && noteSought(resolve(folders?.[0] ?? "", name)), noted);
watch(process, "dlopen", ([, path]) => note("native", path), noted);
watch(children.ChildProcess.prototype, "spawn", ([options]) => note("program", options.file));
for (const name of ["spawnSync", "execSync", "execFileSync"]) watch(children, name, ([line]) => note("program", line));
Module.syncBuiltinESMExports();

function noteVariable(name) {
  if (!isMuted && typeof name === "string") unnoted(() => listener("variable", name));
}

process.env = new Proxy(process.env, {
  get: (variables, name) => (noteVariable(name), variables[name]),
  has: (variables, name) => (noteVariable(name), name in variables),
  set: (variables, name, value) => Reflect.set(variables, name, value),
});

module.exports = { callerOf, listen: (given) => (listener = given), listing, log, noteModules, unnoted };
