"use strict";
// `astro sync` through Astro's API, which can move Vite's cache. esbuild fills that in native code.

const { createRequire } = require("node:module");
const { pathToFileURL } = require("node:url");

async function main([home, root]) {
  const { sync } = await import(pathToFileURL(createRequire(`${home}/package.json`).resolve("astro")));
  const cacheDir = `${JSON.parse(process.env.LIDAR_OVERLAY).folder}/.vite`;
  // Older versions give an exit status, and newer ones throw.
  process.exit((await sync({ root, vite: { cacheDir } })) || 0);
}

main(process.argv.slice(2)).catch((error) => {
  console.error(String(error?.message ?? error));
  process.exit(1);
});
