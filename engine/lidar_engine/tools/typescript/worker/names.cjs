"use strict";
// Follows a change by the names that it touches, so that a file which imports other names is left alone.
// Whatever is not understood counts as affected.

const { isJavaScript, jsxNames } = require("./statements.cjs");

/**
 * What changed `names` mean for one import of their module: true if the importer's own code may depend
 * on them, else the names under which it passes them on.
 */
function effectOn(ts, importer, specifier, names, options) {
  const statement = specifier.parent;
  const taken = (list) => list.elements.filter((element) => names.has((element.propertyName ?? element.name).text));
  if (specifier.pos < 0) return true; // the JSX runtime or tslib, which the compiler imports by itself
  if (ts.isExportDeclaration(statement)) {
    const list = statement.exportClause;
    if (!list) return [...names];
    return ts.isNamespaceExport(list) ? [list.name.text] : taken(list).map((element) => element.name.text);
  }
  if (!ts.isImportDeclaration(statement)) return true;
  const { name, namedBindings: list } = statement.importClause ?? {};
  if (name && names.has("default")) return true;
  if (!list) return [];
  if (list.name && jsxNames(importer, options).includes(list.name.text)) return true;
  const isUsed = ts.isNamespaceImport(list) ? usesThrough(ts, importer, list.name, names) : taken(list).length > 0;
  return isUsed || [];
}

/** Whether `import * as space` is used as a whole, or to reach one of `names`. */
function usesThrough(ts, importer, space, names) {
  const isUse = (node) => {
    if (ts.isIdentifier(node)) return node !== space && node.text === space.text;
    const [left, right] = ts.isQualifiedName(node) ? [node.left, node.right] : [node.expression, node.name];
    if (!ts.isQualifiedName(node) && !ts.isPropertyAccessExpression(node)) return ts.forEachChild(node, isUse);
    return ts.isIdentifier(left) && left.text === space.text ? names.has(right.text) : isUse(left);
  };
  // In JavaScript, comments hold types too.
  return isJavaScript(importer) || Boolean(isUse(importer));
}

module.exports = { effectOn };
