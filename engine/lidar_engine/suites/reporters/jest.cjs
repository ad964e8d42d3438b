"use strict";
// Reports each of Jest's tests.

const { Events, restoreVariables } = require("./events.cjs");

let events;
const nameOf = ({ path, context }) => `${projectOf(context)} ${path}`;
const projectOf = ({ config }) => config.displayName?.name ?? config.displayName ?? "";

class Reporter {
  constructor({ seed }) {
    this.seed = seed;
    this.order = [];
  }

  /** The `jest-config` package, but that the config which it reads names this reporter too. */
  static withReporter(jestConfig) {
    const readConfigs = async (...given) => {
      restoreVariables();
      events = new Events("jest");
      const read = await jestConfig.readConfigs(...given);
      return { ...read, globalConfig: Object.freeze(amended(read.globalConfig)) };
    };
    return new Proxy(jestConfig, { get: (all, name) => (name === "readConfigs" ? readConfigs : all[name]) });
  }

  onTestStart(test) {
    this.order.push(nameOf(test));
    events.report("start", { file: test.path, project: projectOf(test.context) });
  }

  onTestResult({ path: file, context }, { testResults, testExecError, failureMessage }) {
    const project = projectOf(context);
    if (testExecError) {
      const problem = { message: testExecError.message || failureMessage, stack: testExecError.stack };
      events.report("failed", { file, project, problems: [problem] });
    } else {
      events.report("passed", { file, project });
    }
    for (const { status, ancestorTitles, title, failureMessages } of testResults) {
      const event = status === "passed" || status === "failed" ? status : "skipped";
      const problems = failureMessages.map((text) => ({ message: text, stack: text }));
      events.report(event, { file, project, names: [...ancestorTitles, title], problems });
    }
  }

  onRunComplete(_, { wasInterrupted, runExecError }) {
    events.send("order", { order: this.order, seed: this.seed });
    events.send("end", { gap: runExecError?.message ?? (wasInterrupted ? "it stopped early" : "") });
  }
}

function amended(config) {
  const { order, seed = config.seed } = events.firstRun;
  if (order) keepOrder(config.testSequencer);
  const reporters = [...(config.reporters ?? [["default", {}]]), [__filename, {}]];
  // With these, it would never end, or would leave tests out.
  const whole = { bail: 0, watch: false, watchAll: false, onlyChanged: false, onlyFailures: false };
  return { ...config, ...whole, seed, reporters };
}

/** Jest would run the files that failed first, and so hide what one file leaves for another. */
function keepOrder(sequencerFile) {
  let exported;
  try {
    exported = require(sequencerFile);
  } catch {
    return; // the project's own, as an ES module, has its own order
  }
  const { prototype } = exported.default ?? exported;
  const sort = prototype.sort;
  prototype.sort = async function (tests) {
    return events.inFirstOrder(await sort.call(this, tests), nameOf);
  };
}

module.exports = Reporter;
