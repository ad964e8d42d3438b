"use strict";
// Reports each of Vitest's tests. Before Vitest 3, results come only at the end.

const { readFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");
const { Events, restoreVariables } = require("./events.cjs");

/** `--reporter` would replace the project's reporters, so ours joins whichever built-in one starts. */
async function addReporter(vitestFolder) {
  restoreVariables();
  const hasMoved = readFileSync(`${vitestFolder}/dist/node.js`, "utf8").includes("ReportersMap");
  const { ReportersMap } = await import(pathToFileURL(`${vitestFolder}/dist/${hasMoved ? "node" : "reporters"}.js`));
  let reporter;
  for (const { prototype } of new Set(Object.values(ReportersMap))) {
    const onInit = prototype.onInit;
    prototype.onInit = function (vitest, ...rest) {
      if (!reporter) vitest.reporters.push((reporter = new Reporter(vitest)));
      return onInit?.call(this, vitest, ...rest);
    };
  }
}

class Reporter {
  reported = new Set();

  constructor({ config, projects = [] }) {
    const events = (this.events = new Events("vitest"));
    const seed = events.firstRun.seed ?? config.sequence.seed;
    for (const each of [config, ...projects.map((project) => project.config)]) {
      // With these, it would never end, or an old failure would keep other tests from running.
      Object.assign(each, { watch: false, bail: 0 });
      each.sequence.seed = seed;
    }
    // In a repeat, Vitest would run the files that failed first.
    const nameOf = (spec) => `${(spec.project ?? spec[0])?.config?.name ?? ""} ${spec.moduleId ?? spec[1]}`;
    config.sequence.sequencer = class extends config.sequence.sequencer {
      async sort(files) {
        const sorted = events.inFirstOrder(await super.sort(files), nameOf);
        events.send("order", { order: sorted.map(nameOf), seed });
        return sorted;
      }
    };
  }

  onTestModuleEnd({ task }) {
    this.reportFile(task);
  }

  onTestRunEnd(modules, errors, reason) {
    this.onFinished(modules.map(({ task }) => task), errors, reason);
  }

  onFinished(files = [], errors = [], reason = "") {
    if (this.hasEnded) return;
    this.hasEnded = true;
    for (const file of files) this.reportFile(file);
    for (const error of errors) {
      const file = error.VITEST_TEST_PATH ?? process.cwd();
      this.events.report("failed", { file, names: ["(outside any test)"], problems: [problemOf(error, file)] });
    }
    this.events.send("end", { gap: reason === "interrupted" || this.isUnfinished ? "it stopped early" : "" });
  }

  reportFile(file) {
    if (this.reported.has(file)) return;
    this.reported.add(file);
    const visit = (task, names) => {
      const problems = (task.result?.errors ?? []).map((error) => problemOf(error, file.filepath));
      const test = { file: file.filepath, project: file.projectName, names, problems };
      if (task.tasks) {
        // A group's own error is its hook's, which keeps its tests from running.
        if (problems.length) this.events.report("failed", { ...test, isLoad: true });
        for (const inner of task.tasks) visit(inner, [...names, inner.name]);
      } else {
        const state = task.result?.state;
        this.isUnfinished ||= state === "run" || state === "queued";
        this.events.report({ pass: "passed", fail: "failed" }[state] ?? "skipped", test);
      }
    };
    visit(file, []);
  }
}

function problemOf(error, file) {
  const diff = error.message?.includes("…") || error.diff?.split("\n").length > 6 ? `\n${error.diff ?? ""}` : "";
  return {
    message: `${error.name ?? "Error"}: ${error.message}${diff}`,
    line: error.stacks?.find((frame) => frame.file === file)?.line,
    stack: error.stacks ? undefined : error.stack,
  };
}

module.exports = { addReporter };
