"use strict";
// ESLint from scratch for each line of input, at a fraction of a new process's cost: the packages that keep
// anything about files are loaded anew, and only the code of ESLint, TypeScript and the rules stays.

const { createRequire } = require("node:module");
const { createInterface } = require("node:readline");

const STATEFUL = /\/(?:eslint-plugin-import|eslint-module-utils|@typescript-eslint\/(?:parser|typescript-estree))\/(?!node_modules)|eslint\.config/;
const config = `${process.cwd()}/eslint.config.cjs`;
const { ESLint } = createRequire(config)("eslint");
// As under the command, where typescript-eslint sees that each file is linted once.
process.env.TSESTREE_SINGLE_RUN = "true";

createInterface({ input: process.stdin }).on("line", async () => {
  const loaded = Object.values(require.cache);
  for (const { filename } of loaded) if (STATEFUL.test(filename)) delete require.cache[filename];
  for (const each of loaded) each.children.length = 0;
  const engine = new ESLint({ overrideConfigFile: true, overrideConfig: createRequire(config)(config) });
  console.log(JSON.stringify(await engine.lintFiles(["."])));
});
