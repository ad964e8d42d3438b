"use strict";
// What one part of a run has learned from the disk, and whether that still holds.

const fs = require("node:fs");
const { dirname } = require("node:path");
const { listing, unnoted } = require("../../../ecosystems/node/file_access.cjs");

function kindOf(path) {
  try {
    const status = unnoted(() => fs.statSync(path, { throwIfNoEntry: false }));
    return !status ? "missing" : status.isDirectory() ? "folder" : "file";
  } catch {
    return "missing";
  }
}

function namesIn(folder) {
  return listing(folder)?.map((each) => each.name + (each.isDirectory() ? "/" : "")).join("\0");
}

class Observed {
  contents = new Set();
  kinds = new Map();
  listings = new Map();
  revision = 0;

  note(kind, path) {
    const size = () => this.contents.size + this.kinds.size + this.listings.size;
    const before = size();
    if (!this.kinds.has(path)) this.kinds.set(path, kindOf(path));
    if (kind === "read") this.contents.add(path);
    if (kind === "list" && !this.listings.has(path)) this.listings.set(path, namesIn(path));
    this.revision += size() - before;
  }

  hasRead(paths) {
    return paths.some((path) => this.contents.has(path) && this.kinds.get(path) !== "folder");
  }

  /** Looks again, and says whether a file came or went. After mere edits, only on the way to those. */
  refresh(changed, areEdits) {
    const near = new Set(changed);
    for (const path of near) near.add(dirname(path));
    const before = this.revision;
    for (const [answers, look] of [[this.kinds, kindOf], [this.listings, namesIn]]) {
      for (const path of areEdits ? near : answers.keys()) {
        if (!answers.has(path)) continue;
        const answer = look(path);
        if (answer !== answers.get(path)) this.revision++;
        answers.set(path, answer);
      }
    }
    return this.revision !== before;
  }

  ofKind(wanted) {
    return [...this.kinds].filter(([, kind]) => kind === wanted).map(([path]) => path);
  }
}

module.exports = { Observed, kindOf };
