"use strict";
// Runs the project's @astrojs/check as `astro check` does, and prints its findings as JSON, which it can't.

const { createRequire } = require("node:module");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { send } = require("../../ecosystems/node/channel.cjs");

const LEVELS = [undefined, "error", "warning", "hint", "hint"];

async function main([home, ...flags]) {
  const ownRequire = createRequire(`${home}/package.json`);
  const { check, parseArgsAsCheckConfig } = await import(pathToFileURL(ownRequire.resolve(`${home}/${ownRequire("./package.json").main}`)));
  const { AstroCheck } = ownRequire("@astrojs/language-server");
  const options = parseArgsAsCheckConfig([process.argv[0], "astro", ...flags]);
  const { lint } = AstroCheck.prototype;
  AstroCheck.prototype.lint = async function () {
    const result = await lint.call(this, {});
    const diagnostics = result.fileResult.flatMap(({ fileUrl, errors }) => errors.map((found) => plain(fileUrl, found, options)));
    const roots = this.linter.getRootFileNames?.() ?? this.linter.languageHost.getScriptFileNames();
    const checked = roots.filter((path) => !/\.(?:vue|svelte)$/.test(path));
    send({ diagnostics: diagnostics.filter(({ level }) => level !== "hint"), checked });
    process.exit(0);
  };
  await check(options);
}

function plain(url, { range, code, message, severity, source }, { minimumFailingSeverity }) {
  const level = LEVELS[severity ?? 1];
  return {
    file: fileURLToPath(url),
    line: range.start.line + 1,
    column: range.start.character + 1,
    code: code && (source === "astro" ? `astro(${code})` : `TS${code}`),
    message,
    level: level === "hint" && minimumFailingSeverity === "hint" ? "warning" : level,
    early: level === "error" && source === "astro",
  };
}

main(process.argv.slice(2)).catch((error) => {
  console.error(String(error?.message ?? error));
  process.exit(1);
});
