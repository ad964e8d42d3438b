"use strict";
// A resident tsc for all packages that use one installed TypeScript. One JSON message a line:
//   in:  {checker, config, cwd, flags, changed, fresh, closed, circularCodes, nearest}
//   out: any number of {early} and {question}, then {diagnostics, stoppedAt, paths, program, analysed},
//        {failure} or {crash}
// `paths` and `program` are left out while they are what this checker was last told.

const { diagnose, plain } = require("./diagnose.cjs");
const { beginRequest, digest } = require("./disk.cjs");
const { nextRequest } = require("./input.cjs");
const { TsProject } = require("./project.cjs");
const { packageFolder, send } = require("../../../ecosystems/node/channel.cjs");

// How many projects keep their type checker. The others rebuild it when a file of theirs is edited.
const AWAKE = 3;

const ts = require(packageFolder(process.argv[2]));
const projects = new Map(); // least recently checked first
const checkers = new Map(); // checker -> config -> {project, pathsDigest}

function projectFor(config, commandLine, cwd) {
  const key = JSON.stringify([config, commandLine.options, commandLine.fileNames, cwd]);
  const upstream = (path) => projectFor(path, { options: {}, fileNames: [] }, ts.getDirectoryPath(path));
  if (!projects.has(key)) projects.set(key, Object.assign(new TsProject(ts, config, commandLine, cwd, upstream), { key }));
  return projects.get(key);
}

function check({ checker, config, cwd, flags, changed, fresh, circularCodes, nearest }) {
  const commandLine = ts.parseCommandLine(flags);
  if (commandLine.errors.length) return { failure: plain(ts, commandLine.errors)[0].message };
  // It is always on, and leaving it out lets a checked project also serve those that refer to it.
  const { noEmit, ...options } = commandLine.options;
  const folder = config && !Object.keys(options).length ? ts.getDirectoryPath(config) : cwd;
  const project = projectFor(config, { options, fileNames: commandLine.fileNames }, folder);
  projects.delete(project.key);
  projects.set(project.key, project);

  // A checker that starts again wants a cold result.
  if (fresh && project.diagnosed) project.reset();
  project.diagnosed = true;

  beginRequest();
  if (nearest && !project.program) project.startFrom(nearest.texts, new Set(nearest.failing));
  project.sync({ suspects: new Set([...changed, ...Object.keys(nearest?.texts ?? {})]) });
  // Before 5.6, only a run that emits looks for errors in declarations.
  const withDeclarations = !/^5\.[0-5]$/.test(ts.versionMajorMinor) || !(noEmit || project.parsed?.options.noEmit);
  const reply = diagnose(project, withDeclarations, circularCodes, (early) => send({ early }));
  reply.analysed = [...projects.values()].map(({ fileResults }) => fileResults.analysis.number);

  const paths = [project, ...project.upstreams.keys()].map(({ disk }) => disk.paths());
  const pathsDigest = digest(JSON.stringify(paths));
  if (!checkers.has(checker)) checkers.set(checker, new Map());
  if (checkers.get(checker).get(config)?.pathsDigest !== pathsDigest) {
    Object.assign(reply, { paths, program: project.sourcePaths() });
  }
  checkers.get(checker).set(config, { project, pathsDigest });
  return reply;
}

function tidy(closed) {
  for (const checker of closed) checkers.delete(checker);
  const asked = [...checkers.values()].flatMap((configs) => [...configs.values()].map(({ project }) => project));
  const needed = new Set(asked.flatMap((project) => [project, ...project.upstreams.keys()]));
  for (const [key, project] of projects) if (!needed.has(project)) projects.delete(key);
  for (const project of [...projects.values()].slice(0, -AWAKE)) project.rest();
}

async function serve() {
  for (let request = await nextRequest(); request; request = await nextRequest()) {
    try {
      send(check(request));
    } catch (error) {
      send({ crash: String(error?.message ?? error) });
      process.exit(1); // its state may be half updated
    }
    tidy(request.closed);
  }
}

serve();
