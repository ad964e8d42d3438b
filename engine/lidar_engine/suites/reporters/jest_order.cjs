"use strict";
// Orders jest's files: as we rank them, and then the largest first, as jest does with no timings.

const { statSync } = require("node:fs");
const { ranked } = require("./events.cjs");

module.exports = class Sequencer {
  sort(tests) {
    const sizes = new Map(tests.map(({ path }) => [path, statSync(path).size]));
    return ranked([...tests].sort((a, b) => sizes.get(b.path) - sizes.get(a.path)), ({ path }) => path);
  }

  cacheResults() {}
};
