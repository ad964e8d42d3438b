"use strict";
// Runs tsc's own command line anew for each line on stdin. It keeps no program, only Node's compiled code.
const ts = require(`${process.cwd()}/node_modules/typescript`);

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", () => {
    let printed = "";
    const system = { ...ts.sys, write: (text) => (printed += text), exit() {} };
    try {
      ts.executeCommandLine(system, () => {}, ["--noEmit", "--pretty", "false"]);
    } catch {
      printed = null;
    }
    console.log(JSON.stringify(printed));
  });
