"use strict";
// A project's errors, in the stages in which tsc collects them: one that finds any ends the run.

const EARLY_REPORT_GAP_MS = 100;

function plain(ts, diagnostics, stage) {
  return diagnostics.map(({ file, start, code, category, messageText, relatedInformation }) => {
    const other = relatedInformation?.find((each) => each.file && each.start !== undefined);
    const place = file && start !== undefined ? ts.getLineAndCharacterOfPosition(file, start) : undefined;
    return {
      file: file?.fileName,
      line: (place?.line ?? 0) + 1,
      column: (place?.character ?? 0) + 1,
      code,
      message: ts.flattenDiagnosticMessageText(messageText, "\n"),
      warning: category !== ts.DiagnosticCategory.Error,
      stage,
      related: other && [other.file.fileName, ts.getLineAndCharacterOfPosition(other.file, other.start).line + 1],
    };
  });
}

/** Returns `{diagnostics, stoppedAt}`, where `stoppedAt` is the stage that hid the type errors. */
function diagnose(project, withDeclarations, circularCodes, reportEarly) {
  const { ts, program } = project;
  if (!project.parsed) return { diagnostics: plain(ts, project.configErrors, "config"), stoppedAt: "setup" };
  const config = plain(ts, program.getConfigFileParsingDiagnostics(), "config");
  const syntax = plain(ts, program.getSyntacticDiagnostics(), "syntax");
  if (syntax.length) return { diagnostics: [...config, ...syntax], stoppedAt: "syntax" };
  const setup = plain(ts, [...program.getOptionsDiagnostics(), ...project.findGlobalErrors()], "setup");
  if (setup.length) return { diagnostics: [...config, ...setup], stoppedAt: "setup" };

  project.settle();
  const fresh = checkFiles(project, reportEarly);
  if (!project.fileResults.isCold && fresh.some(({ code }) => circularCodes.includes(code))) {
    project.startOver();
    project.settle();
    checkFiles(project, () => {});
  }
  const entries = [...project.fileResults.entries.values()];
  let found = entries.flatMap(({ file, results }) => [
    ...results.semantic,
    ...plain(ts, program.getProgramDiagnostics(file), "types"),
  ]);
  const { declaration, composite } = project.options;
  if (!found.length && withDeclarations && (declaration || composite)) {
    found = entries.flatMap(
      ({ file, results }) => (results.declaration ??= plain(ts, program.getDeclarationDiagnostics(file), "declarations")),
    );
  }
  return { diagnostics: [...config, ...found] };
}

/** Returns the errors of those that needed it. */
function checkFiles({ ts, fileResults }, reportEarly) {
  const { near, far } = fileResults.unchecked();
  const checked = [];
  let untold = false;
  let toldAt = -Infinity;
  for (const entry of [...near, ...far]) {
    if (untold && (entry === far[0] || performance.now() - toldAt > EARLY_REPORT_GAP_MS)) {
      reportEarly(
        checked.flatMap(({ results }) => results.semantic),
        checked.map(({ file }) => file.fileName),
      );
      untold = false;
      toldAt = performance.now();
    }
    const found = fileResults.check(entry).filter(({ skippedOn }) => skippedOn !== "noEmit");
    entry.results.semantic = plain(ts, found, "types");
    if (checked.length < near.length) {
      checked.push(entry);
      untold ||= found.length > 0;
    }
  }
  return [...near, ...far].flatMap(({ results }) => results.semantic);
}

module.exports = { diagnose, plain };
