"use strict";
// What the reporters for Node's runners share. runners/reporting.py describes the events.

const { appendFileSync, readFileSync } = require("node:fs");
const { relative } = require("node:path");
const { pathToFileURL } = require("node:url");
const { stripVTControlCharacters } = require("node:util");

const order = JSON.parse(readFileSync(process.env.LIDAR_HARNESS_TEST_ORDER, "utf8"));
const seen = new Map();

function send(event, fields) {
  appendFileSync(order.events, `${JSON.stringify({ event, ...fields })}\n`);
}

/** `names` are those of its groups, then its own; none for the file itself. `problem` is `{message, stack, line}`. */
function report(event, file, names, problem, isLoad = !names.length) {
  const path = relative(order.root, file);
  const title = names.join(" > ") || path;
  // Tests may share a name.
  const name = names.length ? `${path} > ${title}` : path;
  if (event !== "start") seen.set(name, (seen.get(name) ?? 0) + 1);
  const id = names.length && seen.get(name) > 1 ? `${name} #${seen.get(name)}` : name;
  send(event, { id, title, file, isLoad, line: lineIn(file, problem), reason: reasonOf(problem) });
}

function lineIn(file, problem) {
  for (const name of problem?.stack ? [file, pathToFileURL(file).href] : []) {
    const line = Number.parseInt(String(problem.stack).split(`${name}:`)[1]);
    if (line) return line;
  }
  return problem?.line;
}

function reasonOf(problem) {
  const lines = stripVTControlCharacters(String(problem?.message ?? "")).split(/\n\s+at /)[0].split("\n");
  return lines.map((line) => line.trim()).filter((line) => line && !/^(● |>? *\d* \|)/.test(line)).slice(0, 6).join(" ");
}

/** A runner's own order stays among files of one rank. */
function ranked(files, pathOf) {
  const rank = (file) => order.ranks[pathOf(file)] ?? Number.MAX_SAFE_INTEGER;
  return [...files].sort((a, b) => rank(a) - rank(b));
}

module.exports = { ranked, report, send };
