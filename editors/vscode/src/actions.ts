/** What the user can do with runs. */

import { join } from "node:path";
import * as vscode from "vscode";
import type { Client } from "./client";
import { describe } from "./context";
import { showDiff } from "./diffs";
import { chooseFolder, focusIn, folders, isOpen, saveBeforeRequest, saveBeforeWriting } from "./editor";
import type { Following } from "./following";
import type { FromWebview } from "./messages";
import type { Panel } from "./panel";
import { Problem } from "./problem";
import type { Servers } from "./servers";
import type { SettingUp } from "./setting-up";

type Message<T> = Extract<FromWebview, { type: T }>;

const NOT_APPLIED = "The run ends, and its work is not applied.";

export class Actions {
  constructor(
    private readonly following: Following,
    private readonly servers: Servers,
    private readonly settingUp: SettingUp,
    private readonly panel: Panel,
  ) {}

  /** The folder is the one that the view named, whichever file is open by now. */
  async request({ folder, draft, withContext, follows }: Message<"request">): Promise<void> {
    if (!isOpen(folder)) throw new Problem("That folder is no longer open. Choose another.");
    const focus = withContext ? focusIn(folder) : undefined;
    if (!(await saveBeforeRequest(folder))) return;
    const client = await this.settingUp.readyFor(folder, { needsModel: true });
    const context = focus ? describe(focus) : "";
    const id = await client.start({ task: draft.text.trim(), project: folder, context, follows });
    this.panel.post({ type: "sent", draft });
    await this.following.open(folder, id);
  }

  async answer({ run: id, card: cardId, choice: name, draft, paths }: Message<"answer">): Promise<void> {
    const { followed, run } = this.following;
    const card = run?.id === id && run.card?.id === cardId ? run.card : undefined;
    const choice = card?.choices.find((one) => one.name === name);
    if (!followed || !card || !choice) return;
    const typed = draft?.text.trim();
    const sendsWords = !paths && choice.text !== "none";
    if (typed && !sendsWords) {
      const detail = "What you wrote stays in the box.";
      if (!(await confirm("Go on without sending what you wrote?", detail, "Go On Without It"))) return;
    }
    if (card.body.type === "change") {
      const written = paths ?? (name === "approve" ? card.body.changes.map(({ path }) => path) : []);
      if (!(await saveBeforeWriting(followed.folder, written, "Apply"))) return;
      if (name === "reject" && !(await confirm("Reject this change?", NOT_APPLIED, "Reject"))) return;
    }
    await this.act(async (client) => {
      await client.answer(id, card.id, name, sendsWords ? typed || undefined : paths?.join("\n"));
      if (draft && sendsWords) this.panel.post({ type: "sent", draft });
    });
  }

  async tryAgain(): Promise<void> {
    const { followed, run } = this.following;
    if (!followed || !run?.again) return;
    const { raises_limit } = run.again;
    await this.settingUp.readyFor(followed.folder, { needsModel: false }); // the cause may have been a key
    await this.act((client) => client.resume(run.id, raises_limit));
  }

  async undo(): Promise<void> {
    const { followed, run, change } = this.following;
    if (!followed || !run?.undo) throw new Problem("The run in view has no change to undo.");
    if (!(await confirm("Take this change back?", run.undo, "Undo the Change"))) return;
    const paths = change?.changes.map(({ path }) => path) ?? [];
    if (await saveBeforeWriting(followed.folder, paths, "Undo")) await this.act((client) => client.undo(run.id));
  }

  async cancel(): Promise<void> {
    const { run } = this.following;
    if (!run?.may_cancel) throw new Problem("There is no run to cancel.");
    if (await confirm("Cancel this run?", NOT_APPLIED, "Cancel the Run")) {
      await this.act((client) => client.cancel(run.id));
    }
  }

  async showDiff({ path }: Message<"diff">): Promise<void> {
    const { followed, change } = this.following;
    const file = change?.changes.find((one) => one.path === path);
    if (followed && file) await showDiff(followed.folder, followed.id, file);
  }

  async showPlace({ path, line }: Message<"place">): Promise<void> {
    const { followed, run } = this.following;
    if (!followed || !run?.places.some((place) => place.path === path)) return;
    const selection = new vscode.Range(line - 1, 0, line - 1, 0);
    const file = vscode.Uri.file(join(followed.folder, path));
    await vscode.commands.executeCommand("vscode.open", file, { selection });
  }

  async startAfresh(): Promise<void> {
    this.following.close();
    await this.panel.focus();
  }

  async openEarlier(): Promise<void> {
    const { followed, run } = this.following;
    if (followed && run?.follows) await this.following.open(followed.folder, run.follows.id);
  }

  async openRun(): Promise<void> {
    const folder = await chooseFolder();
    if (!folder) return;
    const runs = await (await this.settingUp.connect(folder)).runs(folder);
    const title = `Runs in ${folders().find(({ path }) => path === folder)?.name}`;
    const items = runs.map(({ id, name, status, created }) => ({
      id,
      label: name.replaceAll("$(", "\\$("), // would be drawn as an icon
      description: `${status} · ${new Date(created * 1000).toLocaleString()}`,
    }));
    const placeHolder = items.length ? "Choose a run" : "This folder has no runs yet";
    const picked = await vscode.window.showQuickPick(items, { title, placeHolder, matchOnDescription: true });
    if (!picked) return;
    await this.following.open(folder, picked.id);
    await this.panel.focus();
  }

  /** Does something to the run in view, and shows how that left it, even if it was refused. */
  private async act(action: (client: Client) => Promise<void>): Promise<void> {
    const { followed } = this.following;
    if (!followed) return;
    const client = await this.servers.connect(followed.folder);
    try {
      await action(client);
    } finally {
      await this.following.refresh();
    }
  }
}

async function confirm(question: string, detail: string, yes: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, yes)) === yes;
}
