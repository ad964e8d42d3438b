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
  if (!file.externalModuleIndicator || file.fileName.endsWith(".json")) return null;
  if (file.isDeclarationFile) return isAmbient(file) ? null : file.text;
  const { text, whole } = declaration(program, file, { stripInternal: false, removeComments: true });
  if (!whole) return null;
  // A call narrows by `asserts` or `never` only through a name whose type is written out.
  const annotated = file.statements
    .filter(ts.isVariableStatement)
    .flatMap((statement) => statement.declarationList.declarations)
    .filter(({ type, name }) => type && text.includes(` ${name.text}: `));
  const marks = annotated.map(({ name }) => `declare var ${name.text}: "annotated";\n`);
  // It comes and goes with declarations that are not exported, and says nothing of the source.
  return text.replace(/^export \{\};\r?\n/m, "") + marks.join("");
}

/** Matches `value["name"]` for a private member, whose type that sees but a .d.ts leaves out. */
function privateAccessPattern(shape) {
  const members = shape.matchAll(/^\s*private (?:(?:static|readonly|abstract|get|set|accessor) )*([\w$]+)/gm);
  const names = [...members].map((found) => found[1].replaceAll("$", "\\$"));
  return names.length ? new RegExp(`\\[\\s*["'\`](?:${names.join("|")})["'\`]\\s*\\]`) : undefined;
}

/** Whether files that do not import it can see what it declares. */
function isAmbient(file) {
  if (file.fileName.endsWith(".json")) return false;
  const isModule = file.externalModuleIndicator || file.commonJsModuleIndicator;
  return Boolean(!isModule || file.moduleAugmentations?.length || file.symbol?.globalExports || file.jsGlobalAugmentations);
}

function specifiersOf(file) {
  return [...(file.imports ?? []), ...(file.moduleAugmentations ?? []).filter((name) => !name.escapedText)];
}

/** For each module name that it imports, the files that declare that module: none if it is missing. */
function linksOf(checker, file) {
  const links = new Map();
  for (const specifier of specifiersOf(file)) {
    const found = checker.getSymbolAtLocation(specifier)?.declarations ?? [];
    const paths = [...(links.get(specifier.text) ?? []), ...found.map((node) => node.getSourceFile().path)];
    links.set(specifier.text, [...new Set(paths)]);
  }
  return links;
}

module.exports = { declaration, isAmbient, linksOf, privateAccessPattern, shapeOf, specifiersOf };
