"use strict";
// The declaration files that `tsc -b` would write for referenced projects, served from memory.

const { dirname, basename } = require("node:path");

class Outputs {
  constructor(ts, disk, upstreams) {
    this.disk = disk;
    this.files = new Map();
    this.folders = new Set();
    for (const project of upstreams) {
      const { parsed } = project;
      if (!parsed || parsed.options.outFile) continue;
      for (const source of parsed.fileNames) {
        if (ts.isDeclarationFileName(source) || source.endsWith(".json")) continue;
        const output = ts.getOutputDeclarationFileName(source, parsed, !ts.sys.useCaseSensitiveFileNames);
        this.files.set(output, { project, source });
        for (let up = dirname(output); !this.folders.has(up); up = dirname(up)) this.folders.add(up);
      }
    }
  }

  /** Also for a path that does not exist: a package linked into node_modules leads to its unbuilt output. */
  realPath(path) {
    if (this.disk.kind(path) !== "missing" || path === dirname(path)) return this.disk.realPaths.get(path);
    return `${this.realPath(dirname(path)).replace(/\/$/, "")}/${basename(path)}`;
  }

  hasFile(path) {
    return this.files.size > 0 && /\.d\.[cm]?ts$/.test(path) && this.files.has(this.realPath(path));
  }

  hasFolder(path) {
    return this.files.size > 0 && this.folders.has(this.realPath(path));
  }

  text(path) {
    const { project, source } = this.files.get(this.realPath(path));
    return project.declarationOf(source);
  }
}

/** A file's .d.ts text. */
function declaration(program, file) {
  const options = program.getCompilerOptions();
  const { declarationMap, removeComments } = options;
  Object.assign(options, { declarationMap: false, removeComments: true });
  try {
    let text;
    program.emit(file, (_, written) => (text = written), undefined, true, undefined, true);
    return text;
  } finally {
    Object.assign(options, { declarationMap, removeComments });
  }
}

module.exports = { Outputs, declaration };
