"use strict";
// A module's top-level statements, each with the names that it declares and its function bodies set apart.

const WORD = /[\p{ID_Continue}$]+/gu;

const wordsOf = (text) => text.match(WORD) ?? [];
const isJavaScript = (file) => /\.[cm]?jsx?$/.test(file.fileName);

/** Only the comments before the first statement can hold them. */
function directivesOf(file) {
  const header = file.text.slice(0, file.statements[0]?.getStart(file));
  return (header.match(/\/\/\/.*|@jsx\w*.*/gi) ?? []).join("\n");
}

/** The names that JSX uses without mentioning them. */
function jsxNames(file, { jsxFactory, jsxFragmentFactory, reactNamespace }) {
  if (/\.[cm]?ts$/.test(file.fileName)) return [];
  return wordsOf(["React JSX", jsxFactory, jsxFragmentFactory, reactNamespace, directivesOf(file)].join(" "));
}

/** `names` is empty for one that runs, or that may declare any name. An import or export gives one a name. */
function statementsOf(ts, file) {
  // In JavaScript, the comments before a statement are part of it.
  const isTyped = !isJavaScript(file);
  return [...file.statements, file.endOfFileToken].flatMap((node) => {
    const start = isTyped ? node.getStart(file) : node.pos;
    const text = file.text.slice(start, node.end);
    const list = node.importClause?.namedBindings ?? node.exportClause;
    if (!isTyped || !(ts.isImportDeclaration(node) || list?.elements?.length)) {
      return [{ node, start, text, names: isTyped ? namesOf(ts, node) : [] }];
    }
    const around = list?.elements ? text.replace(list.getText(file), "") : text;
    const bound = [node.importClause, ...(list?.elements ?? [list])].filter((each) => each?.name);
    const own = (each) => (each === node.importClause ? "" : each.getText(file));
    return bound.map((each) => ({ node, start, text: `${own(each)} ${around}`, names: [each.name.text] }));
  });
}

function namesOf(ts, node) {
  if (ts.isAmbientModule(node) || ts.isNamespaceExportDeclaration(node)) return [];
  if (ts.isExportAssignment(node)) return node.isExportEquals ? [] : ["default"];
  const declared = ts.isVariableStatement(node) ? node.declarationList.declarations : [node.exportClause ?? node];
  const named = (each) => (each.name?.elements ? each.name.elements.flatMap(named) : (each.name?.text ?? []));
  const isDefault = node.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.DefaultKeyword);
  return [...declared.flatMap(named), ...(isDefault ? ["default"] : [])];
}

/** Those that lie in no other, and whether the code around them can narrow a type for later statements. */
function functionsOf(ts, statement) {
  if (!statement.functions) {
    const found = { functions: [], hasEffects: false };
    const visit = (node) => {
      if (!ts.isFunctionLikeDeclaration(node) || !node.body) {
        found.hasEffects ||= isEffect(ts, node);
        ts.forEachChild(node, visit);
      } else if (ts.getImmediatelyInvokedFunctionExpression(node)) found.hasEffects = true;
      else found.functions.push(node);
    };
    visit(statement.node);
    Object.assign(statement, found);
  }
  return statement;
}

function isEffect(ts, node) {
  const { CommaToken, PlusPlusToken, MinusMinusToken } = ts.SyntaxKind;
  const operator = node.operatorToken?.kind ?? node.operator;
  return ts.isBlock(node) || ts.isAssignmentOperator(operator) || [CommaToken, PlusPlusToken, MinusMinusToken].includes(operator);
}

/** Its text around the bodies of these functions. */
function without({ text, start }, functions) {
  const starts = [0, ...functions.map(({ body }) => body.end - start)];
  return starts.map((from, index) => text.slice(from, index < functions.length ? functions[index].body.pos - start : undefined));
}

/** Whether nothing at all is inferred from its body. */
function hasWrittenType(ts, node) {
  if (isJavaScript(node.getSourceFile())) return false;
  if (!ts.isConstructorDeclaration(node)) return Boolean(node.type) || ts.isSetAccessor(node);
  return node.parent.members.every((member) => !ts.isPropertyDeclaration(member) || member.type || member.initializer);
}

module.exports = { directivesOf, functionsOf, hasWrittenType, isJavaScript, jsxNames, namesOf, statementsOf, without, wordsOf };
