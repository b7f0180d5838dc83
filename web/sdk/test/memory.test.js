import assert from "node:assert/strict";
import { test } from "node:test";
import { createToolSearch } from "toolsift";
import { tool } from "./catalog.js";

const tools = (count) =>
  Array.from({ length: count }, (_, i) => ({ ...tool(`get_${i}`, `Gets thing ${i}. `.repeat(20)), execute: () => "" }));

function reload(sift, count) {
  sift.load(tools(count));
  sift.search("thing");
}

const work = {
  "a small catalog": (sift) => reload(sift, 40),
  "a larger catalog": (sift) => reload(sift, 600),
  "a large argument": (sift) => sift.handle("get_0", { text: "x".repeat(300_000) }),
};

for (const [name, once] of Object.entries(work)) {
  test(`a new instance does not grow with ${name} given again and again`, async (t) => {
    const instantiate = t.mock.method(WebAssembly, "instantiate");
    const sift = await createToolSearch({ tools: tools(1) });
    const { memory } = (await instantiate.mock.calls[0].result).exports;
    const sizeAfter = async (rounds) => {
      for (let i = 0; i < rounds; i++) await once(sift);
      return memory.buffer.byteLength;
    };
    const [early, late] = [await sizeAfter(20), await sizeAfter(100)];
    assert.ok(late < 1.5 * early, `it grew from ${early} bytes to ${late}`);
  });
}
