"use strict";
// One tsconfig's program, kept in step with the disk.

const { dirname, resolve } = require("node:path");
const { Disk } = require("./disk.cjs");
const { FileResults } = require("./results.cjs");
const { Outputs, declaration } = require("./outputs.cjs");
const { parsingKey, sharedSourceFile } = require("./sources.cjs");

const STRUCTURE_REUSED = 2;

class TsProject {
  /** `config` is "" where the command names its files. `upstream` gives a referenced config's project. */
  constructor(ts, config, commandLine, cwd, upstream) {
    Object.assign(this, { ts, config, commandLine, cwd, upstream });
    this.request = undefined;
    this.overlay = {};
    this.upstreams = new Map(); // every referenced project, however indirectly -> its `parsed` as last seen
    this.reset();
  }

  reset() {
    this.disk = new Disk(this.ts, this.overlay);
    this.fileResults = new FileResults(this.ts);
    this.files = new Map();
    this.parsed = this.program = undefined;
    this.configErrors = [];
  }

  /** Looks at the disk, once for each request. */
  sync(request) {
    if (this.request === request) return;
    this.request = request;
    const seen = this.disk.refresh(request.suspects);
    if (seen.settingsChanged || !this.parsed) this.reset();
    let moved = seen.lookupsChanged;
    if (!this.parsed || seen.listingsChanged || moved) {
      const parsed = this.parse();
      // Editors and other tools leave files that the config does not take in.
      if (!parsed || !this.parsed || String(parsed.fileNames) !== String(this.parsed.fileNames)) {
        this.parsed = parsed;
        moved = true;
      }
    }
    if (!this.parsed) return;
    const upstreams = this.syncUpstreams(request);
    const upstreamMoved = [...upstreams].some(([project, parsed]) => this.upstreams.get(project) !== parsed);
    if (upstreamMoved || upstreams.size !== this.upstreams.size) {
      this.fileResults = new FileResults(this.ts);
      moved = true;
    }
    this.upstreams = upstreams;
    if (moved) {
      this.disk.forgetLookups();
      this.outputs = new Outputs(this.ts, this.disk, upstreams.keys());
    }
    const rebuilt = [...this.files].filter(([path, { file, built }]) => built && this.isRebuilt(path, file));
    const edited = [...seen.edited, ...rebuilt.map(([path]) => path)];
    for (const path of edited) this.files.delete(path);
    if (moved || edited.length) this.build(moved ? undefined : this.program);
  }

  /** Takes the state that a check of another tree would have left. It had these texts, and errors in `failing`. */
  startFrom(texts, failing) {
    this.overlay = texts;
    this.sync({ suspects: new Set() });
    this.overlay = this.disk.overlay = {};
    // A link may have led past those texts, and a referenced project has read the present ones.
    const hasLinks = [...this.files.keys()].some((path) => !path.includes("/node_modules/") && this.ts.sys.realpath(path) !== path);
    if (!this.program || this.upstreams.size || hasLinks) return this.reset();
    this.settle();
    this.fileResults.takeAsClean((path) => !failing.has(path), failing.size === 0);
  }

  isRebuilt(path, file) {
    return !this.outputs.hasFile(path) || this.outputs.text(path) !== file.text;
  }

  syncUpstreams(request) {
    const upstreams = new Map();
    for (const reference of this.parsed.projectReferences ?? []) {
      const project = this.upstream(this.ts.resolveProjectReferencePath(reference));
      project.sync(request);
      for (const each of [project, ...project.upstreams.keys()]) upstreams.set(each, each.parsed);
    }
    upstreams.delete(this);
    return upstreams;
  }

  parse() {
    const { ts, config, commandLine, cwd } = this;
    const options = ts.convertToOptionsWithAbsolutePaths(commandLine.options, (path) => resolve(cwd, path));
    if (!config) return { options, fileNames: commandLine.fileNames.map((path) => resolve(cwd, path)), errors: [] };
    this.configErrors = [];
    this.disk.listings.known.clear();
    return ts.getParsedCommandLineOfConfigFile(config, options, {
      ...this.fileSystem(),
      // A base config that turns up later is a change of settings.
      fileExists: (path) => this.disk.settings.get(path) !== undefined,
      directoryExists: undefined,
      useCaseSensitiveFileNames: ts.sys.useCaseSensitiveFileNames,
      onUnRecoverableConfigFileDiagnostic: (found) => this.configErrors.push(found),
    });
  }

  build(oldProgram) {
    const { ts, parsed } = this;
    if (!oldProgram) {
      this.options = { ...parsed.options, noEmit: true, emitDeclarationOnly: undefined };
      Object.defineProperty(this.options, "configFile", { value: parsed.options.configFile });
    }
    this.program = ts.createProgram({
      rootNames: parsed.fileNames,
      options: this.options,
      projectReferences: parsed.projectReferences,
      configFileParsingDiagnostics: ts.getConfigFileParsingDiagnostics(parsed),
      host: this.compilerHost(),
      oldProgram,
    });
    this.globalErrors = this.rested = undefined;
    if (this.program.structureIsReused === STRUCTURE_REUSED) return;
    this.resolvedAnew = true;
    for (const path of this.files.keys()) {
      if (this.program.getSourceFile(path)) continue;
      this.files.delete(path);
      this.disk.sources.known.delete(path);
    }
  }

  /** Brings the results up to date. Put off while a file does not parse, since its statements are then nonsense. */
  settle(meanwhile = () => {}) {
    this.findGlobalErrors();
    this.fileResults.advance(this.program, this.resolvedAnew, meanwhile);
    this.resolvedAnew = false;
  }

  /** Must come before any other use of the type checker, which adds to them as it goes. */
  findGlobalErrors() {
    return (this.globalErrors ??= this.program.getGlobalDiagnostics());
  }

  /** Drops the type checker and all results, so that the next check is a cold one. */
  startOver() {
    this.build(this.program);
    this.fileResults = new FileResults(this.ts);
  }

  /** Frees the type checker, which is most of a project's memory, and keeps the results. */
  rest() {
    if (!this.program || this.program === this.rested || this.fileResults.program !== this.program) return;
    const { globalErrors } = this;
    this.build(this.program);
    this.globalErrors = globalErrors;
    this.fileResults.program = this.rested = this.program;
  }

  /** The program's files, without the output of referenced projects. */
  sourcePaths() {
    const paths = this.program?.getSourceFiles().map(({ fileName }) => fileName) ?? [];
    return paths.filter((path) => !this.files.get(path)?.built);
  }

  declarationOf(source) {
    const file = this.program?.getSourceFile(source);
    if (!file) return undefined;
    this.settle();
    const { results } = this.fileResults.entries.get(file.path);
    return (results.output ??= declaration(this.program, file));
  }

  fileSystem() {
    const { ts, disk, cwd } = this;
    const list = (folder) => disk.listings.get(folder);
    const caseSensitive = ts.sys.useCaseSensitiveFileNames;
    return {
      getCurrentDirectory: () => cwd,
      readFile: (path) => disk.settings.get(path),
      fileExists: (path) => disk.kind(path) === "file",
      directoryExists: (path) => disk.kind(path) === "folder",
      realpath: (path) => disk.realPaths.get(path),
      getDirectories: (folder) => disk.subfolders.get(folder),
      readDirectory: (folder, extensions, excludes, includes, depth) =>
        ts.matchFiles(folder, extensions, excludes, includes, caseSensitive, cwd, depth, list, ts.sys.realpath),
    };
  }

  compilerHost() {
    const { ts, outputs, options } = this;
    const real = this.fileSystem();
    const optionsKey = parsingKey(ts, options);
    const library = ts.getDefaultLibFilePath(options);
    return {
      ...real,
      jsDocParsingMode: ts.JSDocParsingMode?.ParseForTypeErrors,
      fileExists: (path) => real.fileExists(path) || outputs.hasFile(path),
      directoryExists: (path) => real.directoryExists(path) || outputs.hasFolder(path),
      realpath: (path) => outputs.realPath(path),
      getSourceFile: (path, how) => this.sourceFile(path, how, optionsKey),
      getParsedCommandLine: (config) => this.upstream(config).parsed,
      getDefaultLibFileName: () => library,
      getDefaultLibLocation: () => dirname(library),
      getCanonicalFileName: ts.createGetCanonicalFileName(ts.sys.useCaseSensitiveFileNames),
      useCaseSensitiveFileNames: () => ts.sys.useCaseSensitiveFileNames,
      getNewLine: () => "\n",
      writeFile() {},
    };
  }

  sourceFile(path, how, optionsKey) {
    const { ts } = this;
    const known = this.files.get(path);
    const built = this.outputs.hasFile(path);
    if (known && known.format === how.impliedNodeFormat && known.built === built) return known.file;
    const source = built ? { text: this.outputs.text(path) } : this.disk.source(path);
    if (source.text === undefined) return undefined;
    // The compiler stamps a referenced project's output with its source's path, so that is not shared.
    const file = built ? ts.createSourceFile(path, source.text, how) : sharedSourceFile(ts, path, source, how, optionsKey);
    this.files.set(path, { file, built, format: how.impliedNodeFormat });
    return file;
  }
}

module.exports = { TsProject };
