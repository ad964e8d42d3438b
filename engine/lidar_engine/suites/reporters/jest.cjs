"use strict";
// Reports each of jest's tests.

const { report, send } = require("./events.cjs");

module.exports = class Reporter {
  onTestFileStart({ path }) {
    report("start", path, []);
  }

  onTestFileResult({ path }, { testResults, testExecError, failureMessage }) {
    const text = testExecError?.message || failureMessage;
    report(testExecError ? "failed" : "passed", path, [], testExecError && { message: text, stack: testExecError.stack });
    for (const { status, ancestorTitles, title, failureMessages } of testResults) {
      const event = status === "passed" || status === "failed" ? status : "skipped";
      report(event, path, [...ancestorTitles, title], { message: failureMessages[0], stack: failureMessages[0] });
    }
  }

  onRunComplete(_, { wasInterrupted, runExecError }) {
    send("end", { gap: runExecError?.message ?? (wasInterrupted ? "it stopped early" : "") });
  }
};
