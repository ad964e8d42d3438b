"use strict";
// Any file that reaches for a private member marks it as used, on a symbol that outlives the type checker.
// A cold run has judged the member's own file by then, so there it is still reported as unused.

const scanned = new WeakMap();

/** The symbols of a file's private members. */
function privateMembers(ts, file) {
  if (!scanned.has(file)) {
    const members = [];
    const visit = (node) => {
      if (node.symbol && node.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.PrivateKeyword)) members.push(node.symbol);
      ts.forEachChild(node, visit);
    };
    if (!file.isDeclarationFile && file.text.includes("private")) visit(file);
    scanned.set(file, members);
  }
  return scanned.get(file);
}

function unmark(symbols) {
  for (const symbol of symbols) symbol.isReferenced = undefined;
}

module.exports = { privateMembers, unmark };
