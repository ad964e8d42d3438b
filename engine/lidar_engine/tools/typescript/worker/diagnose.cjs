"use strict";
// A project's errors, in the stages in which tsc collects them: one that finds any ends the run.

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

  const reported = new Set();
  const check = (entry) => {
    const errors = typeErrors(project, entry);
    if (errors.length && !project.fileResults.isCold && !reported.has(entry)) reportEarly(errors);
    reported.add(entry);
    return errors;
  };
  project.settle(check);
  const fresh = checkFiles(project, check);
  if (!project.fileResults.isCold && fresh.some(({ code }) => circularCodes.includes(code))) {
    project.startOver();
    project.settle();
    checkFiles(project, (entry) => typeErrors(project, entry));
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

/** Checks the files that need it, and returns their errors. */
function checkFiles({ fileResults }, check) {
  return fileResults.unchecked().flatMap((entry) => (entry.results.semantic = check(entry)));
}

function typeErrors({ ts, fileResults }, entry) {
  const found = fileResults.check(entry).filter(({ skippedOn }) => skippedOn !== "noEmit");
  return plain(ts, found, "types");
}

module.exports = { diagnose, plain };
