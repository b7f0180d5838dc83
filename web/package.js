// Writes the npm tarball, the .vsix and the browser extension's zip into the folder that is its argument.

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createVSIX } from "@vscode/vsce";
import { zipSync } from "fflate";

const web = fileURLToPath(new URL(".", import.meta.url));
const output = resolve(process.argv[2]);
const staging = mkdtempSync(join(tmpdir(), "toolsift-package-"));
const { version } = JSON.parse(readFileSync(join(web, "sdk/package.json"), "utf8"));

/** Copies some of a folder's files beside the project's licence and notices. */
function stage(folder, names) {
  const staged = join(staging, folder);
  for (const name of names) cpSync(join(web, folder, name), join(staged, name), { recursive: true });
  for (const name of ["LICENSE", "NOTICE"]) cpSync(join(web, "..", name), join(staged, name));
  return staged;
}

try {
  mkdirSync(output, { recursive: true });

  const sdk = stage("sdk", ["package.json", "README.md", "dist", "examples"]);
  execFileSync("npm", ["pack", "--silent", "--pack-destination", output], { cwd: sdk, stdio: "inherit" });

  await createVSIX({
    cwd: stage("vscode", ["package.json", "README.md", "dist", "media"]),
    packagePath: join(output, `toolsift-${version}.vsix`),
    dependencies: false,
    allowMissingRepository: true,
  });

  const browser = stage("browser/dist", ["."]);
  cpSync(join(web, "browser/README.md"), join(browser, "README.md"));
  const files = readdirSync(browser).map((name) => [name, readFileSync(join(browser, name))]);
  writeFileSync(join(output, `toolsift-browser-${version}.zip`), zipSync(Object.fromEntries(files)));
} finally {
  rmSync(staging, { recursive: true, force: true });
}
