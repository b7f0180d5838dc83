// A Cloudflare worker. Such runtimes compile WebAssembly only at deployment, so the module is imported.

import { createToolSearch } from "toolsift";
import vectors from "toolsift/toolsift.vectors";
import wasm from "toolsift/toolsift.wasm";
import catalog from "./tools.pack";

const sift = await createToolSearch({ wasm, vectors, catalog });

export default {
  fetch: (request) => Response.json(sift.search(new URL(request.url).searchParams.get("q") ?? "")),
};
