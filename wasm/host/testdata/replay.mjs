// Runs the operations on stdin in the module, under Node's own WASI, and prints the replies.
//   node replay.mjs MODULE

import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

// WASI makes stdin non-blocking, so it is read first.
const steps = JSON.parse(readFileSync(0, "utf8"));
const wasi = new WASI({ version: "preview1" });
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), wasi.getImportObject());
wasi.initialize(instance);
const { exports } = instance;
const handle = exports.open();

const replies = steps.map((step) => {
  const options = Buffer.from(JSON.stringify(step.options));
  const request = Buffer.concat([options, Buffer.from(step.body ?? "", "base64")]);
  const at = exports.input(request.length);
  new Uint8Array(exports.memory.buffer).set(request, at);
  const size = exports[step.operation](handle, options.length, request.length - options.length);
  const start = exports.output();
  return Buffer.from(exports.memory.buffer, start, Math.abs(size)).toString("base64");
});
console.log(JSON.stringify(replies));
