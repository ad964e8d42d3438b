"use strict";
// Each Node process of a test command loads this. It adds our reporter to Jest or Vitest, beside their own.

const { realpathSync } = require("fs");
const Module = require("module");
const { delimiter, dirname, join } = require("path");

// shim.sh took itself off PATH, and a package manager's scripts need it.
const shims = join(dirname(__dirname), "bin");
if (!(process.env.PATH || "").split(delimiter).includes(shims)) {
  process.env.PATH = shims + delimiter + process.env.PATH;
}

// Whatever starts Jest, such as react-scripts or Nx, has Jest read its config in this way.
const plainRequire = Module.prototype.require;
Module.prototype.require = function (name) {
  const exported = plainRequire.apply(this, arguments);
  return name === "jest-config" ? require("./jest.cjs").withReporter(exported) : exported;
};

const vitest = /^(.*\/vitest)\/(vitest\.mjs|dist\/cli\.js)$/.exec(mainScript());
if (vitest) {
  const runMain = Module.runMain;
  Module.runMain = (...given) => {
    const start = () => void setImmediate(() => runMain(...given));
    require("./vitest.cjs").addReporter(vitest[1]).then(start, start);
  };
}

function mainScript() {
  try {
    return realpathSync(process.argv[1]);
  } catch (_) {
    return "";
  }
}
