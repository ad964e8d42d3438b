// Reports each test of `node --test`.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import events from "./events.cjs";

const { report, send } = events;

export default async function* reporter(source) {
  // By file: the names of the groups that are open, and how many tests have begun and not ended.
  const [groups, waiting, complaints] = [new Map(), new Map(), new Map()];
  for await (const { type, data } of source) {
    const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file && resolve(data.file);
    if (!file) continue;
    const isFile = data.nesting === 0 && resolve(data.name ?? "") === file;
    if (type === "test:stderr" && /^\w*Error\b/m.test(data.message)) complaints.set(file, data.message.match(/^\w*Error\b.*/m)[0]);
    if (type === "test:enqueue" && !isFile) waiting.set(file, (waiting.get(file) ?? 0) + 1);
    if (type === "test:start") groups.set(file, [...(groups.get(file) ?? []).slice(0, data.nesting), data.name]);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, type: kind } = data.details;
    const cause = error?.cause ?? error;
    const problem = { message: (isFile && complaints.get(file)) || (cause?.message ?? cause), stack: cause?.stack, line: data.line };
    if (isFile) {
      // A file passes as such only if it reported no test, as when it exits while it loads.
      report("failed", file, [], error ? problem : { message: "it ended before any test was reported" });
      continue;
    }
    waiting.set(file, (waiting.get(file) ?? 0) - 1);
    if (error?.failureType === "subtestsFailed" || (kind === "suite" && !error)) continue;
    const event = data.skip || data.todo ? "skipped" : error ? "failed" : "passed";
    report(event, file, [...(groups.get(file) ?? []).slice(0, data.nesting), data.name], problem, kind === "suite");
  }
  const [cutShort] = [...waiting].find(([, count]) => count > 0) ?? [];
  send("end", { gap: cutShort ? `${cutShort} ended before all of its tests had run` : "" });
}
