// Keeps pyright's own command line alive between checks: `node worker.cjs ENTRY ARGUMENTS...`.
//
// Its watch mode and its language server never say which edit a report covers. Here nothing watches
// and nothing runs unasked: each line of input names what changed, and gets the one report that
// follows. If a release moves the internals that this needs, `resident` is false and each check is cold.
"use strict";

const fs = require("fs");
const Module = require("module");
const readline = require("readline");
const { format } = require("util");

const CLOCK_SLACK_MS = 2000;
const [entry, ...words] = process.argv.slice(2);
const services = (globalThis.lidarHarnessServices = []);
let remarks = [];
let began = Date.now();
let answered = false;
let report = null;
let rechecking = false;
let allWarningsFail = words.includes("--warnings");

// The bundle exports nothing, so the service announces itself when the command line hands it a callback.
const compile = Module.prototype._compile;
Module.prototype._compile = function (source, ...rest) {
  const announcing = source.replace(/\bsetCompletionCallback\(\w+\) ?\{/g, "$&lidarHarnessServices.push(this);");
  return compile.call(this, announcing, ...rest);
};

// basedpyright rewrites its baseline file when an error in it is fixed.
const writeFile = fs.writeFileSync;
fs.writeFileSync = (path, ...rest) => String(path).startsWith(process.env.TMPDIR) && writeFile(path, ...rest);

const scheduler = (one) => one.scheduleReanalysis ?? one._scheduleReanalysis;
const service = () => services.find((one) => scheduler(one) && one.invalidateAndForceReanalysis);
const program = () => service().backgroundAnalysisProgram.program;
const isUnfinished = () => program().getFilesToAnalyzeCount?.().files > 0;
const pathOf = (uri) => (typeof uri === "string" ? uri : uri.getFilePath());

// Each file of the program but those of the bundled typeshed, with its path; null if we can't tell.
function sources() {
  try {
    const uris = program().getSourceFileInfoList().map((info) => info.sourceFile.getUri());
    return uris.map((uri) => [uri, pathOf(uri)]).filter(([, path]) => !path.includes("/typeshed-fallback/"));
  } catch {
    return null;
  }
}

// The files whose errors it reports: not those that are only imported, nor those under `ignore`.
function checked() {
  try {
    const { ignore } = service().getConfigOptions();
    const uris = program().getUserFiles().map((info) => info.sourceFile.getUri());
    return uris.filter((uri) => !ignore.some(({ regExp }) => uri.matchesRegex(regExp))).map(pathOf);
  } catch {
    return null;
  }
}

// basedpyright decides this for each execution environment.
function failsOnWarnings(uri) {
  try {
    return !!service().getConfigOptions().findExecEnvironment(uri).diagnosticRuleSet.failOnWarnings;
  } catch {
    return false;
  }
}

// Only the first report has an exit status, and beside an error that says nothing of warnings.
function markFailingWarnings(read) {
  const uris = new Map(read.map(([uri, path]) => [path, uri]));
  const warnings = report.generalDiagnostics.filter(({ severity }) => severity === "warning");
  const isFailing = ({ file }) => failsOnWarnings(uris.get(file));
  const failedWithNoError = !rechecking && process.exitCode === 1 && report.summary.errorCount === 0;
  if (failedWithNoError && !warnings.some(isFailing)) allWarningsFail = true;
  for (const warning of warnings) warning.fails = allWarningsFail || isFailing(warning);
}

function answer() {
  if (answered) return;
  clearInterval(awaitingFirst);
  const read = report && sources();
  // A file that was missing for a moment is never checked again.
  if (read && rechecking && isUnfinished()) report = null;
  if (report) markFailingWarnings(read ?? []);
  const message = { report, remarks, status: process.exitCode ?? 0, resident: !!read, restart: !report };
  const paths = { read: (read ?? []).map(([, path]) => path), checked: read && checked() };
  process.stdout.write(JSON.stringify({ ...message, ...paths }) + "\n");
  remarks = [];
  answered = true;
}

for (const level of ["log", "info", "warn", "error"]) {
  console[level] = (...parts) => {
    const text = format(...parts);
    const isReport = text.startsWith("{") && text.includes('"generalDiagnostics"');
    const isCrash = text.startsWith("Error performing analysis");
    if (!isReport && text.trim()) remarks.push(text);
    if (!isReport && !isCrash) return;
    // A deleted file brings an empty report just before the true one, so the last of this turn counts.
    report = isReport ? JSON.parse(text) : null;
    setImmediate(answer);
  };
}

// Bad arguments end the command line with a status and no report.
const awaitingFirst = setInterval(() => process.exitCode && setImmediate(answer), 100);

function recheck({ changed, reshaped }) {
  const since = began - CLOCK_SLACK_MS;
  [began, answered, report, rechecking] = [Date.now(), false, null, true];
  const named = new Set(changed.flatMap((path) => [path, realPath(path)]));
  const [edited, touched] = [[], []];
  for (const [uri, path] of sources()) {
    const status = fs.statSync(path, { throwIfNoEntry: false });
    if (!status) reshaped = true;
    else if (named.has(path)) edited.push(uri);
    // Perhaps edited and put back while we last read it: pyright compares the content.
    else if (status.ctimeMs >= since) touched.push(uri);
  }
  if (reshaped) service().invalidateAndForceReanalysis();
  service().backgroundAnalysisProgram.markFilesDirty(edited, true);
  service().backgroundAnalysisProgram.markFilesDirty(touched, false);
  scheduler(service()).call(service(), reshaped);
}

function realPath(path) {
  try {
    return fs.realpathSync(path);
  } catch {
    return path;
  }
}

readline
  .createInterface({ input: process.stdin })
  .on("line", (line) => recheck(JSON.parse(line)))
  .on("close", () => process.exit());
process.argv = [process.argv[0], entry, "--outputjson", ...words];
require(entry);
