"use strict";
// Bulk suppressions. ESLint shows all of a file's violations of a rule or none, by their count. We need each one,
// to know which is new, so they are marked and left in.

const { existsSync, readFileSync } = require("node:fs");
const { relative } = require("node:path");

class Suppressions {
  // Of the last run: the service that read the file, and its counts by file and rule.
  applied = undefined;

  constructor(home) {
    const path = `${home}/lib/services/suppressions-service.js`;
    if (!existsSync(path)) return;
    const own = this;
    require(path).SuppressionsService.prototype.applySuppressions = function (results, counts) {
      own.applied = { service: this, counts };
      return { results, unused: {} };
    };
  }

  /** Gives each of a file's messages its `allowance`, and says whether that covers it. */
  mark(file, messages) {
    const allowed = this.applied?.counts[relative(this.applied.service.cwd, file)];
    const occurring = allowed && violations(messages);
    for (const message of allowed ? messages : []) {
      if (message.severity !== 2 || !Object.hasOwn(allowed, message.ruleId)) continue;
      message.allowance = allowed[message.ruleId].count;
      message.suppressed = occurring.get(message.ruleId) <= message.allowance;
    }
    return messages;
  }

  /** A message for each count that is higher than it need be, since that fails ESLint. */
  unpruned(results) {
    if (!this.applied) return [];
    const { service, counts } = this.applied;
    let lines;
    return [...results].flatMap(({ filePath, messages, fatalErrorCount }) => {
      const name = relative(service.cwd, filePath);
      if (fatalErrorCount || !Object.hasOwn(counts, name)) return [];
      const occurring = violations(messages);
      const spare = Object.entries(counts[name]).filter(([rule, { count }]) => count > (occurring.get(rule) ?? 0));
      return spare.map(([rule]) => ({
        file: service.filePath,
        line: (lines ??= readFileSync(service.filePath, "utf8").split("\n")).findIndex((text) => text.includes(JSON.stringify(name))) + 1,
        ruleId: "unpruned-suppression",
        message: `More violations of ${rule} are suppressed in ${name} than occur, which fails ESLint. Run eslint --prune-suppressions.`,
        severity: 2,
      }));
    });
  }
}

function violations(messages) {
  const counts = new Map();
  for (const { ruleId, severity } of messages) if (severity === 2) counts.set(ruleId, (counts.get(ruleId) ?? 0) + 1);
  return counts;
}

module.exports = { Suppressions };
