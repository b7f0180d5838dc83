import type { ExtensionContext } from "vscode";
import { connect } from "../../sdk/src/browser.js";
import { start } from "./extension.js";

export function activate(context: ExtensionContext): void {
  start(context, connect);
}
