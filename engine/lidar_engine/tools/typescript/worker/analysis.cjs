"use strict";
// Asks Python which files a change reaches. worker_analysis.py answers, with the analysis that all versions share.

const { nextAnswer } = require("./input.cjs");
const { isAmbient } = require("./links.cjs");
const { send } = require("../../../ecosystems/node/channel.cjs");

let programsSoFar = 0;

class Analysis {
  constructor(ts) {
    this.ts = ts;
    this.number = ++programsSoFar;
    // What Python has been told: path -> {file, links, errors}
    this.told = new Map();
  }

  /** Has Python compare the edited files' two texts, which it does while the caller goes on. */
  beginComparing(edits) {
    const texts = edits.map(({ old, entry }) => ({ path: entry.file.path, old: old.file.text, new: entry.file.text }));
    send({ question: "compare", edits: texts });
  }

  /** For each edit, the functions whose inferred type may differ: `{was, now}`, with no node where none is found. */
  inferencesIn(edits) {
    const bodies = nextAnswer();
    return edits.map(({ old, entry }, index) =>
      bodies[index].map(([was, now]) => ({ was: this.functionAt(old.file, was), now: this.functionAt(entry.file, now) })),
    );
  }

  /** Returns `{files, declarations, isGlobal, hasChangedDeclarations}`. */
  reach(entries, options, changes) {
    const { jsxFactory, jsxFragmentFactory, reactNamespace } = options;
    const factories = [jsxFactory, jsxFragmentFactory, reactNamespace].join(" ");
    send({ question: "reach", program: this.number, factories, ...this.news(entries), ...changes });
    return nextAnswer();
  }

  news(entries) {
    const gone = [...this.told.keys()].filter((path) => !entries.has(path));
    for (const path of gone) this.told.delete(path);
    const files = {};
    for (const [path, { file, links, results }] of entries) {
      const told = this.told.get(path);
      const errors = results.semantic?.length ? results.semantic : undefined;
      if (told?.file === file && told.links === links && told.errors === errors) continue;
      this.told.set(path, { file, links, errors });
      const messages = errors?.map(({ message }) => message);
      const isCommonJs = file.impliedNodeFormat === this.ts.ModuleKind.CommonJS;
      files[path] = { links: [...links], isAmbient: isAmbient(file), isCommonJs, messages };
      if (told?.file.text !== file.text) files[path].text = path.includes("/node_modules/") ? null : file.text;
    }
    return { files, gone };
  }

  /** The function whose body has this span. */
  functionAt(file, [start, end]) {
    const { ts } = this;
    const search = (node) => {
      if (node.pos > start || node.end < end) return undefined;
      const body = ts.isFunctionLikeDeclaration(node) ? node.body : undefined;
      if (body?.end === end && body.getStart(file) === start) return node;
      return ts.forEachChild(node, search);
    };
    return search(file);
  }
}

module.exports = { Analysis };
