"use strict";
// A resident ESLint. One JSON message a line:
//   in:  {changed, edited}, where `edited` leaves out the files that came or went
//   out: {messages, paths, linted}, {restart} or {failure}; `paths` and `linted` only when they may be others
//
// Each request goes through ESLint's own command line, so flags, the choice of config system and bulk
// suppressions mean just what they mean there. Only the linting itself is answered from memory.

const { createInterface } = require("node:readline");
const { packageFolder, send } = require("../../../ecosystems/node/channel.cjs");
const { Results } = require("./results.cjs");
const fileAccess = require("./file_access.cjs");

const home = packageFolder(process.argv[2]);
const commandLine = process.argv.slice(3);
process.argv = [process.argv[0], `${home}/bin/eslint.js`, ...commandLine];

fileAccess.start();
const cli = require(`${home}/lib/cli.js`);
const { ESLint, Linter } = require(home);
const { FlatESLint, LegacyESLint } = Number.parseInt(ESLint.version) >= 8 ? require(`${home}/lib/unsupported-api.js`) : {};

let results;
let changed;
let reported;
let complaint;
let pathsTold;

for (const Engine of new Set([ESLint, FlatESLint, LegacyESLint].filter(Boolean))) {
  const { lintFiles } = Engine.prototype;
  const isFlat = Engine === FlatESLint || Engine.configType === "flat";
  Engine.prototype.lintFiles = function (patterns) {
    results ??= new Results(this, (some) => lintFiles.call(this, some), patterns, isFlat);
    return results.update(changed);
  };
  Engine.prototype.loadFormatter = async () => ({ format: (final) => ((reported = final), "") });
}

const { verify } = Linter.prototype;
Linter.prototype.verify = function (text, config, options) {
  if (fileAccess.seen.linting || !options?.filename) return verify.call(this, text, config, options);
  fileAccess.seen.linting = options.filename;
  try {
    const messages = verify.call(this, text, config, options);
    results.noteLinted(options.filename, config, messages.some(({ fatal }) => fatal) ? undefined : this.getSourceCode());
    return messages;
  } finally {
    fileAccess.seen.linting = undefined;
  }
};

console.error = (...parts) => (complaint = require("node:util").format(...parts));

async function check(request) {
  changed = request.changed;
  if (results?.needsRestart(changed, new Set(request.edited))) return { restart: true };
  reported = complaint = undefined;
  const status = await cli.execute(process.argv, null, true);
  if (!reported) return { failure: complaint ?? `exit status ${status} with no results` };
  const messages = reported.flatMap(({ filePath: file, messages }) =>
    messages.map(({ line, column, ruleId, message, severity, fatal }) => ({ file, line, column, ruleId, message, severity, fatal })),
  );
  const count = Object.values(fileAccess.seen).reduce((sum, set) => sum + (set?.size ?? 0), 0);
  const paths = count === pathsTold && changed.length === request.edited.length ? undefined : results.paths();
  pathsTold = count;
  return { messages, paths, linted: paths && results.linted() };
}

async function serve() {
  for await (const line of createInterface({ input: process.stdin })) {
    send(await check(JSON.parse(line)).catch((error) => ({ failure: String(error?.message ?? error) })));
  }
  process.exit(0); // a plug-in's timers or threads must not keep it
}

serve();
