"use strict";
// Follows a change by the names that it touches, so that a file which imports other names is left alone.
// Whatever is not understood counts as affected.

const UNNAMED = "*";

/** A .d.ts as pairs of a name and what is said about it. */
function* declarations(ts, shape) {
  const file = ts.createSourceFile("shape.d.ts", shape, ts.ScriptTarget.Latest);
  for (const statement of file.statements) {
    const text = statement.getText(file);
    const list = statement.importClause?.namedBindings ?? statement.exportClause;
    if (list?.elements?.length) {
      const around = text.replace(list.getText(file), "");
      for (const element of list.elements) yield [element.name.text, `${element.getText(file)} ${around}`];
    }
    const declared = ts.isVariableStatement(statement) ? statement.declarationList.declarations : [statement];
    const names = [...declared, statement.importClause, list].flatMap((node) => node?.name ?? []);
    const isAugmentation = ts.isAmbientModule(statement);
    const isDefault = ts.isExportAssignment(statement) ? !statement.isExportEquals : /^export default /.test(text);
    if (isDefault) yield ["default", text];
    if (isAugmentation || !names.every(ts.isIdentifier)) yield [UNNAMED, text];
    else if (names.length) yield* names.map((name) => [name.text, text]);
    else if (!isDefault && !list?.elements?.length) yield [UNNAMED, text];
  }
}

function byName(ts, shape) {
  const said = new Map();
  for (const [name, text] of declarations(ts, shape)) said.set(name, `${said.get(name) ?? ""}${text}\n`);
  return said;
}

/** The names that mean something else now, or null if that may be any. */
function changedNames(ts, before, after) {
  if (/^\s*export (?:=|as namespace)/m.test(before + after)) return null;
  const [old, current] = [byName(ts, before), byName(ts, after)];
  const changed = new Set([...old.keys(), ...current.keys()].filter((name) => old.get(name) !== current.get(name)));
  const words = [...current].map(([name, text]) => [name, new Set(text.match(/[\p{ID_Continue}$]+/gu))]);
  for (const name of changed) for (const [other, used] of words) if (used.has(name)) changed.add(other);
  return changed.has(UNNAMED) ? null : changed;
}

/**
 * What changed `names` mean for one import of their module: true if the importer's own code may depend
 * on them, else the names under which it passes them on.
 */
function effectOn(ts, importer, specifier, names) {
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
  return /\.[cm]?jsx?$/.test(importer.fileName) || Boolean(isUse(importer));
}

module.exports = { changedNames, effectOn };
