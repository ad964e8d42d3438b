// Orders vitest's files, and reports each test. Before vitest 3, results come only at the end.

import events from "./events.cjs";

const { ranked, report, send } = events;

export default class Reporter {
  reported = new Set();

  onInit({ config }) {
    config.sequence.sequencer = class extends config.sequence.sequencer {
      async sort(files) {
        return ranked(await super.sort(files), (file) => file.moduleId ?? file[1]);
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
    const stray = errors.length ? `an error came from outside any test (${errors[0].message})` : "";
    send("end", { gap: stray || (reason === "interrupted" || this.unfinished ? "it stopped early" : "") });
  }

  reportFile(file) {
    if (this.reported.has(file.id)) return;
    this.reported.add(file.id);
    const visit = (task, names) => {
      const [error] = task.result?.errors ?? [];
      const problem = error && {
        message: `${error.name ?? "Error"}: ${error.message}`,
        line: error.stacks?.find((frame) => frame.file === file.filepath)?.line,
        stack: error.stacks ? undefined : error.stack,
      };
      if (task.tasks) {
        // A group's own error is its hook's, which keeps its tests from running.
        if (error) report("failed", file.filepath, names, problem, true);
        for (const inner of task.tasks) visit(inner, [...names, inner.name]);
      } else {
        const state = task.result?.state;
        this.unfinished ||= state === "run" || state === "queued";
        report(state === "pass" ? "passed" : state === "fail" ? "failed" : "skipped", file.filepath, names, problem);
      }
    };
    visit(file, []);
  }
}
