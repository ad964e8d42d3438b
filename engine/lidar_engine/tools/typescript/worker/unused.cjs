"use strict";
// `value["name"]` in any file marks a private member as used, on a symbol that outlives the type checker.
// A cold run has judged the member's own file by then, so there it is still reported as unused.

const scanned = new WeakMap();

function scan(ts, file) {
  if (!scanned.has(file)) {
    const members = [];
    const visit = (node) => {
      if (node.symbol && node.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.PrivateKeyword)) members.push(node);
      ts.forEachChild(node, visit);
    };
    if (file.text.includes("private")) visit(file);
    const bracketed = [...file.text.matchAll(/\[\s*["'`]([\w$]+)["'`]\s*\]/g)].map((found) => found[1]);
    scanned.set(file, { members, bracketed });
  }
  return scanned.get(file);
}

/** Takes such marks back. Returns the members' files, which must be checked before any other. */
function unmarkPrivateMembers(ts, program) {
  const owners = new Set();
  if (!program.getCompilerOptions().noUnusedLocals) return owners;
  const files = program.getSourceFiles().filter((file) => !file.isDeclarationFile);
  const bracketed = new Set(files.flatMap((file) => scan(ts, file).bracketed));
  for (const file of files) {
    for (const member of scan(ts, file).members.filter(({ symbol }) => bracketed.has(symbol.escapedName))) {
      member.symbol.isReferenced = undefined;
      owners.add(file);
    }
  }
  return owners;
}

module.exports = { unmarkPrivateMembers };
