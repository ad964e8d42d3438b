"use strict";
// Lets calls to node:fs, in its three styles, go to other paths.

const fs = require("node:fs");
const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");

/** "" for a descriptor. */
function pathOf(target) {
  const given = target?.protocol === "file:" ? fileURLToPath(target) : target;
  return typeof given === "string" ? resolve(given) : "";
}

function opensForWriting(flags) {
  return typeof flags === "number" ? flags & (fs.constants.O_WRONLY | fs.constants.O_CREAT) : typeof flags === "string" && /[wa]/.test(flags);
}

function wrap(owner, name, places, adjust = (result) => result) {
  if (!owner[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply(original, self, given) {
      const result = Reflect.apply(original, self, given.map((each, at) => (places[at] ? places[at](each, given) : each)));
      return result instanceof Promise ? result.then((value) => adjust(value, given)) : adjust(result, given);
    },
  });
}

/** `places` has a function for each leading argument that is a path. */
function redirect(names, places, adjust) {
  for (const name of names.split(" ")) {
    wrap(fs, name, places, adjust);
    wrap(fs, `${name}Sync`, places, adjust);
    wrap(fs.promises, name, places, adjust);
  }
}

/** `asSeen` leads back from where a file really is. */
function redirectReads(forReading, asSeen) {
  const adjust = (real) => (typeof real === "string" ? asSeen(real) : real);
  redirect("readFile stat lstat exists access readlink opendir", [forReading]);
  redirect("realpath", [forReading], adjust);
  wrap(fs.realpathSync, "native", [forReading], adjust);
}

module.exports = { opensForWriting, pathOf, redirect, redirectReads };
