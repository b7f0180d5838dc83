import * as vscode from "vscode";
import { approvalNote, indentJSON, realName, scopeLabel } from "../../sdk/src/display.js";
import type { Approval, Scope } from "../../sdk/src/types.js";
import type { Documents } from "./documents.js";
import { notice } from "./text.js";

interface Choice extends vscode.MessageItem {
  scope?: Scope;
}

const dialogLines = 20;
const dialogCharacters = 1200;
const reject: Choice = { title: "Reject", isCloseAffordance: true };
const review: Choice = { title: "Review the arguments" };

/** Puts the relay's approvals before the user, one at a time. Nothing here answers by itself. */
export class Approvals {
  readonly #documents: Documents;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(documents: Documents) {
    this.#documents = documents;
  }

  ask(approval: Approval): Promise<Scope | undefined> {
    const answer = this.#queue.then(() => (approval.signal.aborted ? undefined : this.#show(approval)));
    this.#queue = answer.catch(() => {});
    return answer;
  }

  async #show(approval: Approval): Promise<Scope | undefined> {
    const question = `Run ${realName(approval)}?`;
    const args = indentJSON(approval.argumentsText);
    const allow = approval.choices.map((scope): Choice => ({ title: scopeLabel(scope), scope }));
    // What does not fit is never approved unseen: the dialog then offers only to open it.
    const fits = args.length <= dialogCharacters && args.split("\n").length <= dialogLines;
    const detail = `${approvalNote(approval)}\n\n${fits ? args : "The arguments are too long to show here."}`;
    const choices = [...(fits ? allow : [review]), reject];
    let choice = await vscode.window.showWarningMessage(question, { modal: true, detail }, ...choices);
    if (choice === review) {
      await this.#documents.show(`${approval.id} arguments.json`, args);
      choice = await vscode.window.showWarningMessage(notice(`${question} Its arguments are open.`), ...allow, reject);
    }
    // An extension cannot close a dialog, so a late answer has to be explained.
    if (approval.signal.aborted) {
      const why = "it was answered elsewhere, cancelled, or expired";
      void vscode.window.showInformationMessage(
        notice(`Your answer about ${realName(approval)} was not used: ${why}.`),
      );
    }
    return choice?.scope;
  }
}
