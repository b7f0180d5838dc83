import * as vscode from "vscode";
import { count, oneLine } from "../../sdk/src/display.js";
import type { Entry, Server } from "../../sdk/src/types.js";
import type { Relay } from "./relay.js";
import { icon, riskIcon } from "./text.js";

const healthIcons = {
  ready: icon("pass-filled", "testing.iconPassed"),
  starting: icon("loading~spin"),
  down: icon("error", "testing.iconFailed"),
};

/** The tree of servers, their health and their tools. */
export function registerServersView(relay: Relay): vscode.Disposable {
  const online = () => relay.status.state === "online";
  const view = vscode.window.createTreeView<Server | Entry>("toolsift.servers", {
    showCollapseAll: true,
    treeDataProvider: {
      onDidChangeTreeData: relay.onChange,
      getChildren: (server) =>
        server ? relay.sift?.entries({ server: server.name, detail: true }) : relay.sift?.servers(),
      getTreeItem: (node) => ("tool" in node ? toolItem(node) : serverItem(node, online())),
    },
  });
  const update = () => {
    const { state } = relay.status;
    const hasServers = Boolean(relay.sift?.servers().length);
    view.description = state === "closed" ? "" : relay.host;
    // A message would hide the empty state's buttons.
    view.message = hasServers && state === "offline" ? "The relay is away. Search still works; calls do not." : "";
    void vscode.commands.executeCommand("setContext", "toolsift.state", state);
  };
  update();
  return vscode.Disposable.from(view, relay.onChange(update));
}

function serverItem({ name, status, reason, description, tools, tokens }: Server, online: boolean): vscode.TreeItem {
  const { Collapsed, None } = vscode.TreeItemCollapsibleState;
  const health = reason ? `${status}: ${reason}` : status;
  return {
    id: `server ${name}`,
    label: oneLine(name),
    description: oneLine(status === "ready" ? count(tools, "tool") : health),
    tooltip: [description, health, `${count(tools, "tool")}, about ${count(tokens, "token")}`]
      .filter(Boolean)
      .join("\n"),
    iconPath: online ? healthIcons[status] : icon("circle-large-outline"),
    collapsibleState: tools > 0 ? Collapsed : None,
  };
}

function toolItem({ id, tool, risk, signature = "", summary = "" }: Entry): vscode.TreeItem {
  return {
    id,
    label: oneLine(tool),
    description: oneLine(summary),
    tooltip: [signature, summary, `Risk: ${risk}`].map(oneLine).join("\n\n"),
    iconPath: riskIcon(risk),
    contextValue: "tool",
    command: { command: "toolsift.definition", title: "View the definition", arguments: [{ id }] },
  };
}
