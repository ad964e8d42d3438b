"use strict";
// How a file is tied to the others.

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

module.exports = { isAmbient, linksOf };
