"use strict";
// A Node worker's replies. Whatever a config file or a plug-in prints goes to stderr instead.

const fs = require("node:fs");

// Opening process.stdout would make the pipe non-blocking, and a reply must be out before work goes on.
Object.defineProperty(process, "stdout", { get: () => process.stderr });

function send(message) {
  const bytes = Buffer.from(`${JSON.stringify(message)}\n`);
  for (let sent = 0; sent < bytes.length; ) {
    try {
      sent += fs.writeSync(1, bytes, sent);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
  }
}

module.exports = { send };
