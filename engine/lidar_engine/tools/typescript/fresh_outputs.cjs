"use strict";
// Loaded before a tool's own code. It shows the output that we built for a workspace's packages in the
// place of theirs. LIDAR_OUTPUTS has the packages' names, and for each folder of output [ours, isWhole].

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { dirname } = require("node:path");
const { opensForWriting, pathOf, redirect, redirectReads } = require("../../ecosystems/node/redirect.cjs");

const { names, folders } = JSON.parse(process.env.LIDAR_OUTPUTS);
const packages = new Set(names);
const outputs = new Map(Object.entries(folders));
const { existsSync } = fs;
const realpath = fs.realpathSync.native;
const IN_PACKAGE = /^(.*\/node_modules\/((?:@[^/]+\/)?[^/]+))(\/.+)$/;
const COMPILED = /\.(?:d\.[cm]?ts|[cm]?jsx?)$/;

function withoutLink(path) {
  const [, link, name, rest] = IN_PACKAGE.exec(path) ?? [];
  return packages.has(name) && existsSync(link) ? realpath(link) + rest : path;
}

function forReading(target) {
  const path = withoutLink(pathOf(target));
  for (let up = path; up.length > 1; up = dirname(up)) {
    if (!outputs.has(up)) continue;
    const [ours, isWhole] = outputs.get(up);
    const built = ours + path.slice(up.length);
    // A whole build would not leave the output of a source that is gone.
    return existsSync(built) || (isWhole && COMPILED.test(path)) ? built : target;
  }
  return target;
}

function asSeen(real) {
  for (const [theirs, [ours]] of outputs) if (`${real}/`.startsWith(`${ours}/`)) return theirs + real.slice(ours.length);
  return real;
}

redirectReads(forReading, asSeen);
redirect("readdir", [forReading]);
redirect("open", [(path, [, flags]) => (opensForWriting(flags) ? path : forReading(path))]);
syncBuiltinESMExports();
