import { once } from "node:events";
import { connect } from "node:net";
import WebSocket from "ws";
import { newPage, signIn, visit } from "../test/support.js";

const STALLED_SOCKETS = 50;

export function percentile(times, share) {
  return times.toSorted((a, b) => a - b)[Math.floor((times.length - 1) * share)];
}

/** Makes `count` calls, one after another, over a WebSocket, and returns the milliseconds of each. */
export async function timeCalls(relay, count) {
  const socket = new WebSocket(relay.wsUrl, ["mcp", `mcp.auth.${relay.token}`]);
  await once(socket, "open");
  const request = async (id, method, params) => {
    socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    for (;;) {
      const reply = JSON.parse((await once(socket, "message"))[0]);
      if (reply.error || reply.result?.isError) throw new Error(JSON.stringify(reply));
      if (reply.id === id) return;
    }
  };
  await request(0, "initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  const times = [];
  for (let id = 1; id <= count; id++) {
    const started = performance.now();
    await request(id, "tools/call", { name: "bench__echo", arguments: { id } });
    times.push(performance.now() - started);
  }
  socket.close();
  return times;
}

/** Opens the feed in Chromium, and returns the function that closes it. */
export async function watchFeed(browser, relay) {
  const page = await newPage(browser);
  await signIn(page, relay.url, relay.adminToken);
  await visit(page, `${relay.url}/activity`);
  return Object.assign(() => page.context().close(), { page });
}

/** As watchFeed, with the page frozen in the debugger, and with feeds and an export that are never read. */
export async function stallFeed(browser, relay) {
  const close = await watchFeed(browser, relay);
  const debug = await close.page.context().newCDPSession(close.page);
  await debug.send("Debugger.enable");
  const paused = once(debug, "Debugger.paused");
  debug.send("Runtime.evaluate", { expression: "debugger" }).catch(() => {});
  await paused;

  const { hostname, port, host } = new URL(relay.url);
  const upgrade =
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
  const open = async (path, headers, status) => {
    const socket = connect(port, hostname);
    socket.write(
      `GET ${path} HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${relay.adminToken}\r\n${headers}\r\n`,
    );
    await once(socket, "readable");
    if (String(socket.read(12)) !== `HTTP/1.1 ${status}`) throw new Error(`${path} was refused`);
    return socket;
  };
  const sockets = [await open("/activity.csv", "", 200)];
  for (let i = 0; i < STALLED_SOCKETS; i++) sockets.push(await open("/activity", upgrade, 101));
  return () => {
    for (const socket of sockets) socket.destroy();
    return close();
  };
}
