"use strict";
// Loaded before a tool's own code, through NODE_OPTIONS.

const { isMainThread } = require("node:worker_threads");
const { listen, log, noteModules } = require("./file_access.cjs");
require("./overlay.cjs");

// An installed package lists a folder to find sources. The project's own code may be after anything.
function isCalledByProject() {
  const frames = String(new Error().stack).split("\n").slice(1);
  const caller = frames.find((frame) => frame.includes("/") && !frame.includes(__dirname) && !frame.includes("node:"));
  return caller && !caller.includes("/node_modules/");
}

listen((kind, path) => log(kind === "list" && !isCalledByProject() ? "search" : kind, path));
if (isMainThread) process.on("exit", noteModules);
