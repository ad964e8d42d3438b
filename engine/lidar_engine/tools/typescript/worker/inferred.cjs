"use strict";
// A function's return type as text that two programs can compare.
//
// Equal print proves nothing: two private interfaces may share a name, and a literal that widens prints as
// one that does not. So each type is also taken apart, down to what is declared outside the function.
// Only the kinds of type below are understood.

const MOST_TYPES = 200;
// The object flags that say what a type is, and not what was worked out about it so far.
const MEANINGFUL = (1 << 18) - 1;
const DOUBT = Symbol("doubt");

/** undefined where in doubt. `named` gets the path and the name of each type that it names. */
function describeReturnType(ts, checker, node, named = []) {
  const { TypeFlags, ObjectFlags, SymbolFlags, TypeFormatFlags, SignatureKind } = ts;
  const file = node.getSourceFile();
  let typesLeft = MOST_TYPES;

  /** By names and kinds from the top of its file, since positions move with the edit. */
  const place = (declaration) => {
    if (declaration === node.body) throw DOUBT;
    if (!declaration.parent) return declaration.fileName;
    // Two blocks of one function may each declare the name.
    const position = declaration.getSourceFile() !== file ? declaration.pos : ts.isBlock(declaration) ? bodyOffset(declaration) : "";
    return `${place(declaration.parent)} ${declaration.kind} ${declaration.name?.text} ${position}`;
  };
  const bodyOffset = (block) => block.pos - ts.findAncestor(block, ({ parent }) => parent === file).pos;
  const name = (symbol) => {
    if (!symbol?.declarations?.length || String(symbol.escapedName).startsWith("__")) throw DOUBT;
    if (!(symbol.flags & SymbolFlags.TypeParameter)) {
      for (const each of symbol.declarations) named.push([each.getSourceFile().path, symbol.name]);
    }
    return symbol.declarations.map(place);
  };
  const results = (signature) => [checker.getReturnTypeOfSignature(signature), checker.getTypePredicateOfSignature(signature)?.type ?? []].flat();
  const symbols = (list) =>
    list.map((each) => {
      if (String(each.escapedName).startsWith("__@")) throw DOUBT; // keyed by a unique symbol
      return [each.escapedName, each.flags, ts.getCheckFlags(each), describe(checker.getTypeOfSymbol(each))];
    });
  const signature = (each) => {
    // A callback that returns a function is inferred in two rounds, and we see only the second.
    if (each.typeParameters || each.thisParameter || takesContext(ts, node)) throw DOUBT;
    return [each.flags & ~ts.SignatureFlags.CallChainFlags, each.minArgumentCount, symbols(each.parameters), results(each).map(describe)];
  };
  const members = (type) => {
    if (checker.getIndexInfosOfType(type).length || checker.getSignaturesOfType(type, SignatureKind.Construct).length) throw DOUBT;
    return [symbols(checker.getPropertiesOfType(type)), checker.getSignaturesOfType(type, SignatureKind.Call).map(signature)];
  };
  const parts = (type) => {
    const { flags, symbol } = type;
    const kind = flags & TypeFlags.Object ? type.objectFlags : 0;
    if (type.aliasSymbol) return [name(type.aliasSymbol), type.aliasTypeArguments?.map(describe)];
    if (flags & TypeFlags.UnionOrIntersection) return type.types.map(describe);
    if (flags & (TypeFlags.EnumLike | TypeFlags.TypeParameter)) return name(symbol);
    if (flags & (TypeFlags.Intrinsic | TypeFlags.Literal)) return [type.intrinsicName, type.value];
    // One with no symbol is a tuple, whose print says the rest.
    if (kind & ObjectFlags.Reference) return [symbol && name(symbol), checker.getTypeArguments(type).map(describe)];
    if (kind & ObjectFlags.ClassOrInterface) return name(symbol);
    const shapes = SymbolFlags.Function | SymbolFlags.Method | SymbolFlags.TypeLiteral | SymbolFlags.ObjectLiteral;
    if (kind & ObjectFlags.Anonymous && symbol?.flags & shapes) return members(type);
    throw DOUBT;
  };
  const describe = (type) => {
    if (typesLeft-- === 0) throw DOUBT;
    return [type.flags, type.objectFlags & MEANINGFUL, type.freshType === type, parts(type)];
  };

  try {
    const own = checker.getSignatureFromDeclaration(node);
    const inFull = TypeFormatFlags.NoTruncation | TypeFormatFlags.UseFullyQualifiedType;
    const printed = results(own).map((each) => checker.typeToString(each, undefined, inFull));
    return JSON.stringify([results(own).map(describe), printed, checker.getTypePredicateOfSignature(own)?.parameterIndex]);
  } catch (error) {
    if (error !== DOUBT) throw error;
  }
}

/** Whether a function may be inferred as part of a call. */
function takesContext(ts, node) {
  return !ts.isFunctionDeclaration(node) && !ts.isClassLike(node.parent) && !ts.isVariableDeclaration(node.parent);
}

/** The function whose body has this span. */
function functionAt(ts, file, [start, end]) {
  const search = (node) => {
    if (node.pos > start || node.end < end) return undefined;
    const body = ts.isFunctionLikeDeclaration(node) ? node.body : undefined;
    if (body?.end === end && body.getStart(file) === start) return node;
    return ts.forEachChild(node, search);
  };
  return search(file);
}

module.exports = { describeReturnType, functionAt, takesContext };
