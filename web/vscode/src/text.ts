// VS Code reads links in notifications and icons in labels. Text from tools must stay text in both.

import { ThemeColor, ThemeIcon, window } from "vscode";
import { oneLine } from "../../sdk/src/display.js";
import { messageOf } from "../../sdk/src/errors.js";
import type { Risk } from "../../sdk/src/types.js";

export function notice(text: string): string {
  return oneLine(text).replaceAll("](", "] (");
}

export function label(text: string): string {
  return oneLine(text).replaceAll("$(", "$\u200a(");
}

export function showError(error: unknown): void {
  void window.showErrorMessage(notice(`toolsift: ${messageOf(error)}`));
}

export function icon(id: string, color?: string): ThemeIcon {
  return new ThemeIcon(id, color ? new ThemeColor(color) : undefined);
}

const riskIcons: Record<Risk, [id: string, color?: string]> = {
  read: ["eye"],
  write: ["edit", "list.warningForeground"],
  destructive: ["warning", "list.errorForeground"],
  exec: ["terminal", "list.errorForeground"],
  billing: ["credit-card", "list.errorForeground"],
};

export function riskIcon(risk: Risk): ThemeIcon {
  return icon(...riskIcons[risk]);
}
