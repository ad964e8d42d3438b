"use strict";
// Sends all that a tool writes in the project through node:fs to a folder outside it, where the tool
// then finds it again. So a generator needs no option for that, and the project stays as it is.

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { dirname } = require("node:path");
const { unnoted } = require("./file_access.cjs");
const { opensForWriting, pathOf, redirect, redirectReads } = require("./redirect.cjs");

// The project's own copies of the `hidden` folders are not seen at all, since they may be stale.
const { root, folder, hidden } = JSON.parse(process.env.LIDAR_OVERLAY);
// Vite imports these and then deletes them, and Node imports only what is really there.
const BUNDLED_CONFIG = /\/\.vite-temp(?:\/|$)|\.timestamp-[^/]+$/;
const { existsSync, mkdirSync, readdirSync, statSync } = fs;

function inProject(target) {
  const path = pathOf(target);
  return `${path}/`.startsWith(`${root}/`) && !`${path}/`.startsWith(`${folder}/`) && !BUNDLED_CONFIG.test(path) ? path : undefined;
}

const copyOf = (path) => folder + path.slice(root.length);
const isHidden = (path) => hidden.some((each) => `${path}/`.startsWith(`${each}/`));
const isFolder = (path) => existsSync(path) && statSync(path).isDirectory();

function forReading(target) {
  const path = inProject(target);
  if (!path) return target;
  const copy = copyOf(path);
  return isHidden(path) || unnoted(() => existsSync(copy) && !(isFolder(copy) && isFolder(path))) ? copy : target;
}

function forWriting(target) {
  const path = inProject(target);
  if (path) unnoted(() => mkdirSync(dirname(copyOf(path)), { recursive: true }));
  return path ? copyOf(path) : target;
}

function withCopies(entries, [target, options]) {
  const path = inProject(target);
  if (!path || !Array.isArray(entries) || isHidden(path)) return entries;
  const nameOf = (entry) => entry.name ?? entry;
  const copies = unnoted(() => (isFolder(copyOf(path)) ? readdirSync(copyOf(path), options) : []));
  const shown = entries.filter((entry) => !isHidden(`${path}/${nameOf(entry)}`));
  const names = new Set(shown.map(nameOf));
  return [...shown, ...copies.filter((entry) => !names.has(nameOf(entry)))];
}

redirectReads(forReading, (real) => (real.startsWith(`${folder}/`) ? root + real.slice(folder.length) : real));
redirect("readdir", [forReading], withCopies);
redirect("open", [(path, [, flags]) => (opensForWriting(flags) ? forWriting : forReading)(path)]);
redirect("writeFile appendFile mkdir mkdtemp rm rmdir unlink chmod utimes truncate", [forWriting]);
redirect("rename", [forWriting, forWriting]);
redirect("copyFile cp link", [forReading, forWriting]);
redirect("symlink", [undefined, forWriting]);
syncBuiltinESMExports();
