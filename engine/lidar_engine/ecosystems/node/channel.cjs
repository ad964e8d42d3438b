"use strict";
// A Node worker's link with Python. Whatever a config file or a plug-in prints goes to stderr.

const fs = require("node:fs");
const { createRequire } = require("node:module");
const { basename, dirname } = require("node:path");

// Opening process.stdout would make the pipe non-blocking, and a reply must be out before work goes on.
Object.defineProperty(process, "stdout", { get: () => process.stderr });

function send(message, descriptor = 1) {
  const bytes = Buffer.from(`${JSON.stringify(message)}\n`);
  for (let sent = 0; sent < bytes.length; ) {
    try {
      sent += fs.writeSync(descriptor, bytes, sent);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
  }
}

/** The folder of the tool's package: as given, or for `pnp:FOLDER/NAME` wherever Yarn's hooks find it. */
function packageFolder(given) {
  if (!given.startsWith("pnp:")) return given;
  const path = given.slice("pnp:".length);
  return dirname(createRequire(path).resolve(`${basename(path)}/package.json`));
}

module.exports = { packageFolder, send };
