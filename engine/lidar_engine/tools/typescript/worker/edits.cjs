"use strict";
// Which of a module's names an edit has changed. All have, unless it is shown that they have not.
//
// A declaration is unchanged if its text outside function bodies is the same, and so is every type that
// is inferred from those bodies. A changed one changes each that mentions it.

const { directivesOf, functionsOf, hasWrittenType, isJavaScript, jsxNames, namesOf, statementsOf, without, wordsOf } = require("./statements.cjs");

// In JavaScript, a body can declare members and parameters with these.
const DECLARES_FROM_WITHIN = /\b(?:this|super|arguments|exports|prototype|defineProperty)\b/;

class Edit {
  constructor(ts, old, file, options) {
    Object.assign(this, { ts, file, options, changed: [], editedCode: [] });
    // Functions whose body was edited and whose return type is not written: {statement, was, now}.
    this.inferences = [];
    const isModule = (each) => each.externalModuleIndicator && !each.commonJsModuleIndicator && !each.fileName.endsWith(".json");
    this.isUnderstood = isModule(old) && isModule(file) && directivesOf(old) === directivesOf(file);
    if (this.isUnderstood) this.compare(statementsOf(ts, old), (this.statements = statementsOf(ts, file)));
  }

  compare(olds, news) {
    const keyOf = ({ names, node }) => `${names} ${node.kind}`;
    const keys = olds.map(keyOf);
    let next = 0;
    for (const statement of news) {
      const match = keys.indexOf(keyOf(statement), next);
      if (match < 0) this.noteChanged([statement]);
      else {
        this.noteChanged(olds.slice(next, match));
        if (!this.differInBodies(olds[match], statement)) this.noteChanged([olds[match], statement]);
        next = match + 1;
      }
    }
    this.noteChanged(olds.slice(next));
  }

  noteChanged(statements) {
    this.changed.push(...statements);
    this.editedCode.push(...statements.map(({ text }) => text));
  }

  /** At most. If so, it takes note of what is inferred from them. */
  differInBodies(old, statement) {
    const { ts } = this;
    if (old.text === statement.text) return true;
    const [before, after] = [old, statement].map((each) => functionsOf(ts, each).functions);
    const around = without(statement, after);
    if (JSON.stringify(without(old, before)) !== JSON.stringify(around)) return false;
    // A namespace has variables of its own.
    if (ts.isModuleDeclaration(statement.node) && /\b(?:let|var)\b/.test(around.join(""))) return false;
    return after.every((now, index) => {
      const was = before[index];
      const bodies = [was, now].map(({ body }) => body.getFullText());
      if (bodies[0] === bodies[1]) return true;
      if (isJavaScript(this.file) && bodies.some((body) => DECLARES_FROM_WITHIN.test(body))) return false;
      // A callback that uses `this` is put off while its call's type arguments are inferred.
      if (takesContext(ts, now) && (was.flags ^ now.flags) & ts.NodeFlags.ContainsThis) return false;
      this.editedCode.push(...bodies);
      if (hasWrittenType(ts, now)) return true;
      this.inferences.push({ statement, was, now });
      return !ts.isConstructorDeclaration(now); // it gives the types of the fields that have none
    });
  }

  /** null if that may be any. `retyped` are the inferences that are not known to give the same type. */
  changedNames(retyped) {
    const { ts } = this;
    if (!this.isUnderstood) return null;
    // Where a variable is assigned decides how it is narrowed elsewhere.
    const mentioned = new Set(wordsOf(this.editedCode.join(" ")));
    const isVariable = ({ node }) => ts.isVariableStatement(node) && !(node.declarationList.flags & ts.NodeFlags.Const);
    const assigned = this.statements.filter((each) => isVariable(each) && namesOf(ts, each.node).some((name) => mentioned.has(name)));
    const reached = new Set([...this.changed, ...retyped.map(({ statement }) => statement), ...assigned]);
    const names = new Set();
    const mentions = (statement, name) => {
      if (!statement.text.includes(name)) return false;
      const sealed = functionsOf(ts, statement).functions.filter((each) => hasWrittenType(ts, each));
      return (statement.words ??= new Set(wordsOf(without(statement, sealed).join(" ")))).has(name);
    };
    for (const statement of reached) {
      if (!statement.names.length || functionsOf(ts, statement).hasEffects) return null;
      for (const name of statement.names.filter((each) => !names.has(each))) {
        names.add(name);
        // `default` is a word of the language too, and no statement can refer to it.
        if (name !== "default") for (const other of this.statements) if (mentions(other, name)) reached.add(other);
      }
    }
    const isWhole = this.file.symbol?.globalExports || this.file.symbol?.exports?.has("export=");
    return (names.size && isWhole) || jsxNames(this.file, this.options).some((name) => names.has(name)) ? null : names;
  }
}

/** Whether it may be inferred as part of a call. */
function takesContext(ts, node) {
  return !ts.isFunctionDeclaration(node) && !ts.isClassLike(node.parent) && !ts.isVariableDeclaration(node.parent);
}

module.exports = { Edit, takesContext };
