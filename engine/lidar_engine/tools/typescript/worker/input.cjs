"use strict";
// Reads Python's messages, one JSON value a line. Python sends nothing more until it has a reply.

const fs = require("node:fs");
const { promisify } = require("node:util");

const NEWLINE = 10;
const chunk = Buffer.alloc(1 << 16);
const read = promisify(fs.read);

/** The next request, or undefined at the end of input. Waiting leaves the garbage collector free to work. */
async function nextRequest() {
  const parts = [];
  while (!isWhole(parts)) {
    const { bytesRead } = await read(0, chunk, 0, chunk.length, null);
    if (!bytesRead) return undefined;
    parts.push(Buffer.from(chunk.subarray(0, bytesRead)));
  }
  return JSON.parse(Buffer.concat(parts));
}

/** The answer to a question that was sent in the middle of a check. */
function nextAnswer() {
  const parts = [];
  while (!isWhole(parts)) {
    const bytesRead = fs.readSync(0, chunk, 0, chunk.length, null);
    if (!bytesRead) process.exit(0);
    parts.push(Buffer.from(chunk.subarray(0, bytesRead)));
  }
  return JSON.parse(Buffer.concat(parts));
}

const isWhole = (parts) => parts.at(-1)?.at(-1) === NEWLINE;

module.exports = { nextAnswer, nextRequest };
