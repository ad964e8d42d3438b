"use strict";
// What the reporters for Node's runners share. suites/reading/events.py describes the events.

const { openSync, readFileSync, writeSync } = require("node:fs");
const { delimiter, dirname } = require("node:path");
const { pathToFileURL } = require("node:url");
const { stripVTControlCharacters } = require("node:util");

const runFolder = dirname(__dirname);
const LONGEST_TEXT = 100_000;

/** The report of one call of a runner. */
class Events {
  constructor(runner) {
    this.file = openSync(`${runFolder}/events/${Date.now()}000000-${process.pid}`, "a", 0o600);
    const call = [process.cwd(), ...process.argv.slice(2)].join(" ");
    // For a repeat: the `order` and the `seed` of the first run.
    this.firstRun = JSON.parse(readFileSync(`${runFolder}/orders.json`, "utf8"))[call] ?? {};
    this.send("begin", { runner, call, folder: process.cwd() });
  }

  send(event, fields) {
    writeSync(this.file, `${JSON.stringify({ event, ...fields })}\n`);
  }

  /** `names` are those of its groups, then its own; none for the file itself. A problem is `{message, stack, line}`. */
  report(event, { file, project, names = [], problems = [], isLoad = !names.length }) {
    const title = (project ? `[${project}] ` : "") + names.join(" > ");
    const causes = problems.map((problem) => ({ line: lineIn(file, problem), text: textOf(problem) }));
    this.send(event, { file, title: title.trim(), isLoad, causes });
  }

  /** The items in the order of the first run, if this is a repeat. */
  inFirstOrder(items, nameOf) {
    const ranks = new Map((this.firstRun.order ?? []).map((name, rank) => [name, rank]));
    const rankOf = (item) => ranks.get(nameOf(item)) ?? ranks.size;
    return [...items].sort((a, b) => rankOf(a) - rankOf(b));
  }
}

function lineIn(file, { stack, line }) {
  for (const name of stack ? [file, pathToFileURL(file).href] : []) {
    const found = Number.parseInt(String(stack).split(`${name}:`)[1]);
    if (found) return found;
  }
  return line;
}

/** Without the stack and the quoted source. */
function textOf({ message }) {
  const text = stripVTControlCharacters(String(message ?? "").slice(0, LONGEST_TEXT)).split(/\n +at /)[0];
  return text.split("\n").filter((line) => !/^ *(● |[> ]*\d* \|)/.test(line)).join("\n").trim();
}

/** So that tests, and what they start, have the user's own environment. */
function restoreVariables() {
  const set = (name, value) => (value ? (process.env[name] = value) : delete process.env[name]);
  for (const [name, ours] of [["PATH", `${runFolder}/bin`], ["PYTHONPATH", `${runFolder}/python`]]) {
    const parts = (process.env[name] ?? "").split(delimiter);
    if (parts.includes(ours)) set(name, parts.filter((part) => part !== ours).join(delimiter));
  }
  set("NODE_OPTIONS", (process.env.NODE_OPTIONS ?? "").replace(`--require "${__dirname}/preload.cjs"`, "").trim());
}

module.exports = { Events, restoreVariables };
