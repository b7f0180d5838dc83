import { setTimeout as pause } from "node:timers/promises";

/** Polls `check` until it gives something truthy, and returns that. */
export async function waitFor(what, check, timeout = 90_000) {
  const deadline = Date.now() + timeout;
  for (;;) {
    const value = await check();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await pause(50);
  }
}
