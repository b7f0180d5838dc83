// Measures one contestant in a fresh process, and prints the figures as JSON.
//   node --expose-gc measure.js CONTESTANT CATALOG QUERIES SEARCHES
// With SEARCHES of 0 it prints each query's hits instead, for toolsift eval --results.

import { readFileSync } from "node:fs";
import { contestants } from "./contestants.js";

const [name, catalogPath, queriesPath, searches] = process.argv.slice(2);
const catalog = readFileSync(catalogPath);
const queries = readFileSync(queriesPath, "utf8").trim().split("\n").map(JSON.parse);
const build = await contestants[name]();

function heap() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

const heapBefore = heap();
const start = performance.now();
const { search, memory = () => heap() - heapBefore, sift } = await build(catalog);
// Whatever a contestant puts off until its first search counts as building.
search(queries[0].query);
const buildMs = performance.now() - start;

/** The time to change the largest server's tools and search again. */
function replaceMs() {
  const [server] = JSON.parse(catalog).servers.sort((a, b) => b.tools.length - a.tools.length);
  const changed = JSON.stringify({ servers: [{ ...server, tools: server.tools.slice(1) }] });
  const before = performance.now();
  sift.load(changed);
  search(queries[0].query);
  return performance.now() - before;
}

function time() {
  const memoryBuilt = memory();
  for (const { query } of queries.slice(0, Number(searches))) search(query);
  const times = new Float64Array(Number(searches));
  let memoryMidway;
  for (let i = 0; i < times.length; i++) {
    if (i === times.length >> 1) memoryMidway = memory();
    const before = performance.now();
    search(queries[i % queries.length].query);
    times[i] = performance.now() - before;
  }
  times.sort();
  const at = (share) => times[Math.floor(share * times.length)];
  const figures = { buildMs, p50: at(0.5), p99: at(0.99), memoryBuilt, memoryMidway, memoryAfter: memory() };
  return { ...figures, replaceMs: sift && catalogPath.endsWith(".json") ? replaceMs() : undefined };
}

if (searches === "0") for (const { id, query } of queries) console.log(JSON.stringify({ id, hits: search(query) }));
else console.log(JSON.stringify(time()));
