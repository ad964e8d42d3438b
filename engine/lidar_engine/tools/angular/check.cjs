"use strict";
// Prints, as JSON, the errors that a build with the project's Angular compiler would give. It emits nothing.
// Each argument is `ngc=CONFIG`, or `tsc=CONFIG` for tests, whose templates are compiled only as they run.

const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { resolve } = require("node:path");
const { pathToFileURL } = require("node:url");
const { send } = require("../../ecosystems/node/channel.cjs");

const TEMPLATE_SYNTAX = "NG5002";

async function main([home, ...commands]) {
  const ownRequire = createRequire(`${home}/package.json`);
  const ng = await import(pathToFileURL(ownRequire.resolve("@angular/compiler-cli")));
  const ts = ownRequire("typescript");
  const report = { diagnostics: [], checked: [], unreached: [] };
  for (const command of commands) check(ng, ts, resolve(command.slice("ngc=".length)), command.startsWith("ngc"), report);
  send(report);
}

function check(ng, ts, config, hasTemplates, report) {
  function add(found, early = false) {
    const added = found.filter(({ category }) => category <= ts.DiagnosticCategory.Error).map((each) => plain(ts, each, config, early));
    report.diagnostics.push(...added);
    return added.filter(({ level }) => level === "error");
  }
  function stop(why, unreached = [""]) {
    Object.assign(report, { why, unreached: [...report.unreached, ...unreached] });
  }

  const { rootNames, options, errors, projectReferences } = ng.readConfiguration(config);
  if (add(errors).length) return stop("an error in the set-up hides the type errors");
  const resources = [];
  const host = ng.createCompilerHost({ options });
  host.readResource = (path) => (resources.push(path), readFileSync(path, "utf8"));
  const compiler = hasTemplates ? ng.createProgram({ rootNames, options, host }) : undefined;
  const program = compiler?.getTsProgram() ?? ts.createProgram({ rootNames, options, projectReferences });
  report.checked.push(...program.getSourceFiles().map(({ fileName }) => resolve(fileName)));

  const setup = [...program.getOptionsDiagnostics(), ...(compiler?.getNgOptionDiagnostics() ?? [])];
  if (add(compiler?.getTsSyntacticDiagnostics() ?? program.getSyntacticDiagnostics(), true).length) {
    return stop("a syntax error hides the type errors");
  }
  if (add(setup).length) return stop("an error in the set-up hides the type errors");
  add(compiler?.getTsSemanticDiagnostics() ?? program.getSemanticDiagnostics());
  if (!compiler) return;
  const angular = add([...compiler.getNgStructuralDiagnostics(), ...compiler.getNgSemanticDiagnostics()]);
  // Codes from NG8000 on are about templates. After others, Angular gives up on the components concerned.
  const broken = angular.filter(({ code }) => /^NG[1-7]/.test(code) && code !== TEMPLATE_SYNTAX);
  if (broken.length) stop("an error in a component hides the errors in templates", [...resources, ...broken.map(({ file }) => file)]);
}

function plain(ts, { file, start, code, messageText, category }, config, early) {
  const { line, character } = file && start !== undefined ? file.getLineAndCharacterOfPosition(start) : {};
  const name = code < 0 ? `NG${String(code).slice("-99".length)}` : `TS${code}`;
  return {
    // A template that is computed gets a file of its own, named after the component's.
    file: file?.fileName.replace(/ \([^/]* template\)$/, "") ?? config,
    line: line + 1,
    column: character + 1,
    code: name,
    message: ts.flattenDiagnosticMessageText(messageText, "\n"),
    level: category === ts.DiagnosticCategory.Error ? "error" : "warning",
    early: early || name === TEMPLATE_SYNTAX,
  };
}

main(process.argv.slice(2)).catch((error) => {
  console.error(String(error?.message ?? error));
  process.exit(1);
});
