import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { officialServers, repository, scratch, startRelay } from "../../testing/index.js";

const folder = scratch();
const run = (program, args, env) =>
  execFileSync(program, args, { cwd: folder, encoding: "utf8", env: { ...process.env, ...env } });
const write = (name, text) => writeFileSync(join(folder, name), text);
const installed = (name) => readFileSync(join(folder, "node_modules/toolsift", name), "utf8");

const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url)));
write("package.json", '{"type": "module"}');
run("npm", ["install", "--offline", join(repository, `dist/toolsift-${version}.tgz`)]);
const [own, relayed] = Array.from(installed("README.md").matchAll(/```js\n(.*?)```/gs), (match) => match[1]);

test("the tarball installs alone, with its licence", () => {
  assert.deepEqual(readdirSync(join(folder, "node_modules")), [".package-lock.json", "toolsift"]);
  assert.match(installed("LICENSE"), /Apache License/);
  assert.equal(installed("NOTICE"), readFileSync(join(repository, "NOTICE"), "utf8"));
});

test("the README's first example prints what its comments say", () => {
  write("own.js", own);
  const promised = Array.from(own.matchAll(/^\/\/ (.*\n)/gm), (match) => match[1]);
  assert.equal(promised.length, 2);
  assert.equal(run(process.execPath, ["own.js"]), promised.join(""));
});

test("the README's second example searches a relay, and exits", async (t) => {
  const relay = await startRelay({ config: { mcpServers: officialServers() } });
  t.after(() => relay.stop());
  write("relayed.js", relayed.replace("ws://127.0.0.1:7437/ws", relay.wsUrl));
  assert.match(run(process.execPath, ["relayed.js"], { TOOLSIFT_TOKEN: relay.token }), /filesystem__read_text_file/);
  await relay.record({ kind: "search", query: "read a text file" });
});

test("its types hold for Node and for bundlers", () => {
  write(
    "typed.ts",
    `import { createToolSearch } from "toolsift";
    import { anthropicTools } from "toolsift/anthropic";
    const sift = await createToolSearch({ tools: [{ name: "a", execute: ({ n }: { n: number }) => n }] });
    export const score: number | undefined = sift.search(anthropicTools(sift)[0]?.name ?? "").hits[0]?.score;
    // @ts-expect-error
    sift.search(1);`,
  );
  for (const module of ["nodenext", "preserve"]) {
    run(join(repository, "web/node_modules/.bin/tsc"), ["--strict", "--noEmit", "--module", module, "typed.ts"]);
  }
});
