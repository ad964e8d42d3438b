// Reports each test of `node --test`.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import shared from "./events.cjs";

const DECLARES_A_TEST = /^(test|it|describe|suite)\(/m;

export default async function* reporter(source) {
  const events = new shared.Events("node-test");
  // By file: the names of the groups that are open, how many tests have begun and not ended, and its last error.
  const [groups, waiting, complaints] = [new Map(), new Map(), new Map()];
  for await (const { type, data } of source) {
    const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file && resolve(data.file);
    if (!file) continue;
    const isFile = data.nesting === 0 && resolve(data.name ?? "") === file;
    const names = [...(groups.get(file) ?? []).slice(0, data.nesting), data.name];
    const complaint = type === "test:stderr" && /^\w*Error\b.*/m.exec(data.message);
    if (complaint) complaints.set(file, complaint[0]);
    if (type === "test:enqueue" && !isFile) waiting.set(file, (waiting.get(file) ?? 0) + 1);
    if (type === "test:start") groups.set(file, names);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const { error, type: kind } = data.details;
    if (isFile) {
      // A file counts as a test of its own if it reports none, as a plain script of assertions does.
      if (!error && DECLARES_A_TEST.test(readFileSync(file, "utf8"))) waiting.set(file, 1);
      const problems = error ? [problemOf(error, data, complaints.get(file))] : [];
      events.report(error ? "failed" : "passed", { file, problems, isLoad: Boolean(error) });
      continue;
    }
    waiting.set(file, (waiting.get(file) ?? 0) - 1);
    const failsByItsParts = error?.failureType === "subtestsFailed";
    if (kind === "suite" && (failsByItsParts || !error)) continue;
    if (failsByItsParts) {
      for (const event of ["start", "ended"]) events.report(event, { file, names });
      continue;
    }
    const event = data.skip || data.todo ? "skipped" : error ? "failed" : "passed";
    events.report(event, { file, names, problems: error ? [problemOf(error, data)] : [], isLoad: kind === "suite" });
  }
  const [cutShort] = [...waiting].find(([, count]) => count > 0) ?? [];
  events.send("end", { gap: cutShort ? `${cutShort} ended before all of its tests had run` : "" });
}

function problemOf(error, { line }, complaint) {
  const cause = error.cause ?? error;
  const message = cause.message === undefined ? cause : `${cause.name}: ${cause.message}`;
  return { message: complaint ?? message, stack: cause.stack, line };
}
