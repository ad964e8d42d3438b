"use strict";
// What other files can see of a file.

/** The file's .d.ts text, with `whole` false if the compiler could not write down one of its types. */
function declaration(program, file, overrides) {
  const options = program.getCompilerOptions();
  const own = { ...options };
  Object.assign(options, { declarationMap: false }, overrides);
  try {
    let text;
    const result = program.emit(file, (_, written) => (text = written), undefined, true, undefined, true);
    return { text, whole: text !== undefined && result.diagnostics.length === 0 };
  } finally {
    for (const name of ["declarationMap", ...Object.keys(overrides)]) {
      if (name in own) options[name] = own[name];
      else delete options[name];
    }
  }
}

/** Equal for two versions of a file only if no importer can tell them apart; null if that is not sure. */
function shapeOf(ts, program, file) {
  if (file.isDeclarationFile || !file.externalModuleIndicator || file.fileName.endsWith(".json")) return null;
  const { text, whole } = declaration(program, file, { stripInternal: false, removeComments: true });
  if (!whole) return null;
  // A call narrows by `asserts` or `never` only through a name whose type is written out.
  const annotated = file.statements
    .filter(ts.isVariableStatement)
    .flatMap((statement) => statement.declarationList.declarations)
    .filter(({ type, name }) => type && text.includes(` ${name.text}: `));
  return text + annotated.map(({ name }) => `// annotated ${name.text}\n`).join("");
}

/** Matches `value["name"]` for a private member, whose type that sees but a .d.ts leaves out. */
function privateAccessPattern(shape) {
  const members = shape.matchAll(/^\s*private (?:(?:static|readonly|abstract|get|set|accessor) )*([\w$]+)/gm);
  const names = [...members].map((found) => found[1].replaceAll("$", "\\$"));
  return names.length ? new RegExp(`\\[\\s*["'\`](?:${names.join("|")})["'\`]\\s*\\]`) : undefined;
}

/** A guess at the names whose declarations differ, to check the files that use them first. */
function changedNames(before, after) {
  const [old, current] = [before, after].map((text) => new Set(text.split("\n")));
  const differing = [...old, ...current].filter((line) => !(old.has(line) && current.has(line)));
  const leading =
    /^\s*(?:(?:export|declare|default|abstract|readonly|static|function|const|let|class|interface|type|enum) )*([\w$]+)/;
  return differing.flatMap((line) => leading.exec(line)?.[1] ?? []);
}

/** Whether files that do not import it can see what it declares. */
function isAmbient(file) {
  if (file.fileName.endsWith(".json")) return false;
  const isModule = file.externalModuleIndicator || file.commonJsModuleIndicator;
  return Boolean(!isModule || file.moduleAugmentations?.length || file.symbol?.globalExports || file.jsGlobalAugmentations);
}

/** The files that its imports lead to, and whether one leads nowhere. */
function linksOf(checker, file) {
  const imports = [];
  let unresolved = false;
  for (const name of [...(file.imports ?? []), ...(file.moduleAugmentations ?? [])]) {
    if (name.escapedText === "global") continue;
    const declarations = checker.getSymbolAtLocation(name)?.declarations ?? [];
    unresolved ||= declarations.length === 0;
    // The empty path keeps each import's place, so that two which swap their files differ.
    imports.push("", ...declarations.map((found) => found.getSourceFile().path));
  }
  return { imports, unresolved };
}

module.exports = { changedNames, declaration, isAmbient, linksOf, privateAccessPattern, shapeOf };
