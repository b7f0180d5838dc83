// Each contestant loads its code, and returns a function that builds a search from a catalog file's bytes.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../web/package.json", import.meta.url));
const dist = new URL("../../web/sdk/dist/", import.meta.url);
const hits = 5;

/** What the peers index: the same text as the engine, with names cut into words. */
function documents(bytes) {
  const spaced = (name) => name.replace(/([a-z\d])([A-Z])/g, "$1 $2").replace(/[_.-]+/g, " ");
  return JSON.parse(bytes.toString())
    .servers.flatMap((server) => server.tools.map((tool) => ({ server, tool })))
    .map(({ server, tool }, id) => ({
      id,
      hit: { server: server.name, tool: tool.name },
      name: spaced(tool.name),
      server: spaced(server.name),
      description: tool.description ?? "",
      parameters: Object.entries(tool.inputSchema?.properties ?? {})
        .map(([name, schema]) => `${spaced(name)} ${schema?.description ?? ""}`)
        .join(" "),
    }));
}

const fields = ["name", "server", "description", "parameters"];

function minisearch() {
  const MiniSearch = require("minisearch");
  return (bytes) => {
    const docs = documents(bytes);
    const index = new MiniSearch({ fields, searchOptions: { boost: { name: 2, parameters: 0.3 } } });
    index.addAll(docs);
    const top = (query) => index.search(query).slice(0, hits);
    return { search: (query) => top(query).map(({ id }) => docs[id].hit) };
  };
}

function flexsearch() {
  const { Index } = require("flexsearch");
  return (bytes) => {
    const docs = documents(bytes);
    const index = new Index();
    for (const doc of docs) index.add(doc.id, fields.map((field) => doc[field]).join(" "));
    // Without suggest, one word that a tool lacks rules it out.
    return { search: (query) => index.search(query, { limit: hits, suggest: true }).map((id) => docs[id].hit) };
  };
}

async function toolsift(meaning) {
  const { createToolSearch } = await import(new URL("node.js", dist));
  const wasm = await WebAssembly.compile(readFileSync(new URL("toolsift.wasm", dist)));
  const vectors = meaning && readFileSync(new URL("toolsift.vectors", dist));
  // The SDK keeps the instance to itself, and its memory is one of the figures.
  let memory;
  const instantiate = WebAssembly.instantiate;
  WebAssembly.instantiate = async (...values) => {
    const instance = await instantiate(...values);
    memory = instance.exports.memory;
    return instance;
  };
  return async (catalog) => {
    const sift = await createToolSearch({ catalog, wasm, vectors });
    return { search: (query) => sift.search(query).hits, memory: () => memory.buffer.byteLength, sift };
  };
}

export const contestants = {
  toolsift: () => toolsift(true),
  "toolsift, words only": () => toolsift(false),
  MiniSearch: minisearch,
  FlexSearch: flexsearch,
};
