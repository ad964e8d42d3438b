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

  /** For each edit, the old and the new span of each body whose inferred type may differ. */
  inferences() {
    return nextAnswer();
  }

  /**
   * Returns `{files, declarations, isGlobal, hasChangedDeclarations}`. `verdictOn` takes a function's path and
   * the spans of its body. It gives the types that the return type names, or null if that may differ.
   */
  reach(entries, options, changes, verdictOn) {
    const { jsxFactory, jsxFragmentFactory, reactNamespace } = options;
    const factories = [jsxFactory, jsxFragmentFactory, reactNamespace].join(" ");
    send({ question: "reach", program: this.number, factories, ...this.news(entries), ...changes });
    for (;;) {
      const answer = nextAnswer();
      if (!answer.doubts) return answer;
      const changed = new Set();
      const verdicts = answer.doubts.map(({ path, statement, was, now }) => {
        const verdict = changed.has(`${statement} ${path}`) ? null : verdictOn(path, was, now);
        if (!verdict) changed.add(`${statement} ${path}`);
        return verdict;
      });
      send({ question: "settle", verdicts });
    }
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
      const messages = errors?.map(({ code, message }) => [`TS${code}`, message]);
      const isCommonJs = file.impliedNodeFormat === this.ts.ModuleKind.CommonJS;
      files[path] = { links: [...links], isAmbient: isAmbient(file), isCommonJs, messages };
      if (told?.file.text !== file.text) files[path].text = path.includes("/node_modules/") ? null : file.text;
    }
    return { files, gone };
  }
}

module.exports = { Analysis };
