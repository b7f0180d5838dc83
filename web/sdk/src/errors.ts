/**
 * - `not-sent`: the call never left this process, and is safe to repeat.
 * - `outcome-unknown`: the connection broke after the call was sent. It may have run.
 * - `refused`: the relay does not accept this token or origin.
 * - `invalid`: the engine refused a catalog, a setting or a query.
 * - `closed`: `close()` has been called.
 * - A number: the JSON-RPC error code of the relay or of the server behind it.
 */
export type ErrorCode = "not-sent" | "outcome-unknown" | "refused" | "invalid" | "closed" | number;

export class ToolsiftError extends Error {
  override readonly name = "ToolsiftError";
  readonly code: ErrorCode;
  /** The `data` of a JSON-RPC error, unaltered. */
  readonly data: unknown;

  constructor(code: ErrorCode, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
