import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { unzipSync } from "fflate";
import { repository } from "../../testing/index.js";

test("the zip holds the extension that the panel's tests load, with its licence and notices", () => {
  const folder = join(repository, "web/browser/dist");
  const { version } = JSON.parse(readFileSync(join(folder, "manifest.json")));
  const zip = unzipSync(readFileSync(join(repository, `dist/toolsift-browser-${version}.zip`)));
  const built = readdirSync(folder);
  assert.deepEqual(Object.keys(zip).sort(), [...built, "LICENSE", "NOTICE", "README.md"].sort());
  for (const name of built) assert.ok(readFileSync(join(folder, name)).equals(zip[name]), name);
});
