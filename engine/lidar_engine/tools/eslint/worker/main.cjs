"use strict";
// A resident ESLint. One JSON message a line, on descriptors 3 and 4, which no config or plug-in uses:
//   in:  {changed, edited}, where `edited` leaves out the files that came or went
//   out: {messages, paths, linted}, {restart} or {failure}; `paths` and `linted` only when they may be others
//
// Each request goes through ESLint's own command line, so flags and the choice of config system
// mean just what they mean there. Only the linting itself is answered from memory.

const { existsSync } = require("node:fs");
const { Socket } = require("node:net");
const { createInterface } = require("node:readline");
const { packageFolder, send } = require("../../../ecosystems/node/channel.cjs");
const { Inputs } = require("./inputs.cjs");
const { Results } = require("./results.cjs");
const { Suppressions } = require("./suppressions.cjs");

const home = packageFolder(process.argv[2]);
const commandLine = process.argv.slice(3);
process.argv = [process.argv[0], `${home}/bin/eslint.js`, ...commandLine];

// Node leaves it undefined. Presets that would offer to install a plug-in test for `false`.
process.stdout.isTTY = false;

const inputs = new Inputs(home);
// Before the modules that take `findFiles` from it.
if (existsSync(`${home}/lib/eslint/eslint-helpers.js`)) {
  const helpers = require(`${home}/lib/eslint/eslint-helpers.js`);
  const { findFiles } = helpers;
  helpers.findFiles = (...given) => {
    inputs.isSearching = true;
    return findFiles(...given).finally(() => (inputs.isSearching = false));
  };
}
const cli = require(`${home}/lib/cli.js`);
const { ESLint, Linter } = require(home);
const { FlatESLint, LegacyESLint } = Number.parseInt(ESLint.version) >= 8 ? require(`${home}/lib/unsupported-api.js`) : {};

const suppressions = new Suppressions(home);

let results;
let reported;
let complaint;
let revisionTold;

for (const Engine of new Set([ESLint, FlatESLint, LegacyESLint].filter(Boolean))) {
  const { lintFiles } = Engine.prototype;
  Engine.prototype.lintFiles = function (patterns) {
    // A plug-in may make an engine of its own.
    if (results?.isBusy) return lintFiles.call(this, patterns);
    results ??= new Results(inputs, (some) => lintFiles.call(this, some), patterns);
    results.isBusy = true;
    return results.update().finally(() => (results.isBusy = false));
  };
  Engine.prototype.loadFormatter = async () => ({ format: (final) => ((reported = final), "") });
}

const builtInRules = require(`${home}/lib/rules`);
const configsSeen = new WeakSet();

function noteRules(config) {
  if (configsSeen.has(config)) return;
  configsSeen.add(config);
  for (const [id, setting] of Object.entries(config.rules ?? {})) {
    const isOff = [0, "off"].includes([setting].flat()[0]);
    if (!isOff && !builtInRules.has(id)) inputs.foreignRules.add(id);
  }
}

const { verify } = Linter.prototype;
Linter.prototype.verify = function (text, config, options) {
  if (inputs.linting || !options?.filename) return verify.call(this, text, config, options);
  if (results?.standing.has(options.filename)) return [];
  inputs.readLog();
  inputs.linting = options.filename;
  try {
    const messages = verify.call(this, text, config, options);
    noteRules(config.getConfig?.(options.filename) ?? config.extractConfig?.(options.filename) ?? config);
    return messages;
  } finally {
    inputs.readLog();
    inputs.linting = undefined;
  }
};

console.error = (...parts) => (complaint = require("node:util").format(...parts));

async function check({ changed, edited }) {
  if (results && !results.prepare(changed, new Set(edited))) return { restart: true };
  reported = complaint = suppressions.applied = undefined;
  const status = await cli.execute(process.argv, null, true);
  if (!reported) return { failure: complaint ?? `exit status ${status} with no results` };
  const messages = reported.flatMap(({ filePath: file, messages }) =>
    suppressions.mark(
      file,
      messages.map(({ line, column, ruleId, message, severity, fatal, fix }) => ({ file, line, column, ruleId, message, severity, fatal, fixable: fix && true })),
    ),
  );
  if (!commandLine.includes("--pass-on-unpruned-suppressions")) messages.push(...suppressions.unpruned(results.byFile.values()));
  if (inputs.revision === revisionTold) return { messages };
  revisionTold = inputs.revision;
  return { messages, paths: inputs.paths(), linted: results.files() };
}

async function serve() {
  const requests = new Socket({ fd: 3, writable: false });
  for await (const line of createInterface({ input: requests })) {
    // So that a config which waits for nothing ends the process, as it ends the command.
    requests.unref();
    send(await check(JSON.parse(line)).catch((error) => ({ failure: String(error?.message ?? error) })), 4);
    requests.ref();
  }
  process.exit(0); // a plug-in's timers or threads must not keep it
}

process.on("beforeExit", () => send({ failure: "its config or a plug-in waits for something that never comes, such as an answer" }, 4));
serve();
