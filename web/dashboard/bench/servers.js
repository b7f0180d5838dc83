import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Lists each of a catalog's servers on one loopback port, and returns their `mcpServers` entries. */
export async function serveCatalog({ servers }) {
  const listener = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    const { name, tools } = servers[request.url.slice(1)];
    const result = {
      initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name, version: "1" } },
      "tools/list": { tools },
    }[method];
    response.setHeader("Content-Type", "application/json");
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: result ?? {} }));
  });
  await once(listener.listen(0, "127.0.0.1", 4096).unref(), "listening");
  listener.on("connection", (socket) => socket.unref());
  const base = `http://127.0.0.1:${listener.address().port}`;
  return Object.fromEntries(
    servers.map(({ name }, i) => [name, { type: "http", url: `${base}/${i}`, protocol: "legacy" }]),
  );
}
