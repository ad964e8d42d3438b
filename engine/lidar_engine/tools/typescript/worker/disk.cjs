"use strict";
// Everything that one compilation learned from the disk, so that it can tell what has changed since.

const fs = require("node:fs");
const { createHash } = require("node:crypto");

// A write this soon after the last may leave a file's times as they were.
const COARSEST_CLOCK_MS = 2000;

let statuses = new Map();

/** Projects of one workspace look at the same files; within a request they share the answers. */
function beginRequest() {
  statuses = new Map();
}

function status(path) {
  if (!statuses.has(path)) {
    let found;
    try {
      found = fs.statSync(path, { throwIfNoEntry: false });
    } catch {
      // A file where a folder should be, or no permission: tsc takes both as missing.
    }
    statuses.set(path, found);
  }
  return statuses.get(path);
}

function kindOf(path) {
  const found = status(path);
  return found?.isFile() ? "file" : found?.isDirectory() ? "folder" : "missing";
}

/** NaN, which equals nothing, while the times are too fresh to trust. */
function stampOf(path) {
  const found = status(path);
  if (!found) return "";
  if (Date.now() - found.ctimeMs < COARSEST_CLOCK_MS) return NaN;
  return `${found.mtimeMs} ${found.ctimeMs} ${found.size} ${found.ino}`;
}

function digest(text) {
  return text === undefined ? "" : createHash("sha1").update(text).digest("base64");
}

function list(folder) {
  const listing = { files: [], directories: [] };
  let entries = [];
  try {
    entries = fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    // As tsc does, an unreadable folder is an empty one.
  }
  for (const entry of entries) {
    const kind = entry.isSymbolicLink() ? kindOf(`${folder}/${entry.name}`) : entry.isDirectory() ? "folder" : "file";
    if (kind !== "missing") (kind === "file" ? listing.files : listing.directories).push(entry.name);
  }
  listing.files.sort();
  listing.directories.sort();
  return listing;
}

/** Remembers `read(path)`, and reads again only where the stamp has moved. */
class Facts {
  constructor(read) {
    this.read = read;
    this.known = new Map();
  }

  get(path) {
    if (!this.known.has(path)) this.note(path, this.read(path));
    return this.known.get(path).value;
  }

  note(path, value) {
    this.known.set(path, { stamp: stampOf(path), value });
  }

  /** The paths whose value is now another. */
  refresh(suspects) {
    const changed = [];
    for (const [path, fact] of this.known) {
      if (stampOf(path) === fact.stamp && !suspects.has(path)) continue;
      const value = this.read(path);
      if (JSON.stringify(value) !== JSON.stringify(fact.value)) changed.push(path);
      this.note(path, value);
    }
    return changed;
  }
}

class Disk {
  /** `overlay` has texts that stand in for those on the disk. */
  constructor(ts, overlay) {
    this.overlay = overlay;
    this.readFile = (path) => this.overlay[path] ?? ts.sys.readFile(path);
    this.sources = new Facts((path) => digest(this.readFile(path)));
    this.settings = new Facts(this.readFile); // tsconfig and package.json files
    this.listings = new Facts(list); // of the folders that the config includes
    this.subfolders = new Facts((path) => list(path).directories); // of type roots
    this.realPaths = new Facts((path) => ts.sys.realpath(path));
    this.kinds = new Map();
  }

  kind(path) {
    if (!this.kinds.has(path)) this.kinds.set(path, kindOf(path));
    return this.kinds.get(path);
  }

  source(path) {
    status(path); // before the read, so that a write in between shows next time
    const text = this.readFile(path);
    const version = digest(text);
    this.sources.note(path, version);
    return { text, version };
  }

  refresh(suspects) {
    const edited = this.sources.refresh(suspects);
    const settingsChanged = this.settings.refresh(suspects).length > 0;
    const listingsChanged = this.listings.refresh(suspects).length > 0;
    let lookupsChanged = [this.realPaths, this.subfolders].some((facts) => facts.refresh(suspects).length);
    for (const [path, kind] of this.kinds) lookupsChanged ||= kindOf(path) !== kind;
    return { edited, settingsChanged, listingsChanged, lookupsChanged };
  }

  forgetLookups() {
    this.kinds.clear();
    this.realPaths.known.clear();
    this.subfolders.known.clear();
  }

  /** What was read, listed or sought in vain. */
  paths() {
    const missing = [...this.kinds].filter(([, kind]) => kind === "missing").map(([path]) => path);
    return {
      files: [...this.settings.known.keys(), ...this.sources.known.keys()],
      folders: [...this.listings.known.keys(), ...this.subfolders.known.keys()],
      missing,
    };
  }
}

module.exports = { Disk, beginRequest, digest };
