/** What the user can do, and the one run that the window follows. */

import { statSync } from "node:fs";
import * as vscode from "vscode";
import { describe, summarise } from "./context";
import { closeDiffs, showDiff } from "./diffs";
import { chooseFolder, currentFocus, isOpen, saveBeforeApply, saveBeforeRequest } from "./editor";
import type { FromWebview, Remedy, Screen } from "./messages";
import type { Panel } from "./panel";
import { NotFound, Problem } from "./problem";
import type { Servers } from "./servers";
import { Watch } from "./watch";

const FOLLOWED = "followed.v1";
type Message<T> = Extract<FromWebview, { type: T }>;

export class Actions implements vscode.Disposable {
  private watch?: Watch;
  private problem: Screen["problem"];
  private note = "";
  private busy = false;
  private redrawing?: NodeJS.Timeout;
  private review?: string;

  constructor(
    private readonly memory: vscode.Memento,
    private readonly servers: Servers,
    private readonly panel: Panel,
  ) {}

  /** With no unfinished run to return to, opening a window starts nothing. */
  resume(): void {
    const followed = this.memory.get<{ folder: string; id: string }>(FOLLOWED);
    if (followed && isOpen(followed.folder)) void this.follow(followed.folder, followed.id);
  }

  /** Runs an action, one at a time, and shows what stopped it. */
  async attempt(action: () => unknown): Promise<void> {
    if (this.busy) return;
    this.busy = true;
    if (!this.isStalled) this.problem = undefined;
    this.redraw();
    try {
      await action();
    } catch (error) {
      this.report(error);
      await this.panel.reveal();
    } finally {
      [this.busy, this.note] = [false, ""];
      this.redraw();
    }
  }

  async request({ task, withContext }: Message<"request">): Promise<void> {
    const folder = await chooseFolder();
    if (!folder || !(await saveBeforeRequest(folder))) return;
    const focus = withContext ? currentFocus() : undefined;
    const id = await (await this.connect(folder)).start(task, folder, focus ? describe(focus) : "");
    this.panel.post({ type: "sent" });
    void this.follow(folder, id);
  }

  async answer({ run, id, choice, text }: Message<"answer">): Promise<void> {
    const { watch } = this;
    const card = watch?.view?.cards.find((card) => card.run === run && card.id === id);
    if (!watch || !card) return;
    if (card.review) {
      const paths = card.review.changes.map(({ path }) => path);
      if (choice === "approve" && !(await saveBeforeApply(watch.folder, paths))) return;
      if (choice === "reject" && !(await confirm("Reject this change?", "Reject"))) return;
    }
    const client = await this.servers.connect(watch.folder);
    await client.answer(run, id, choice, text);
    if (this.isStalled) this.resume();
    else await watch.refresh(client);
  }

  async cancel(): Promise<void> {
    const { watch } = this;
    if (!watch?.view?.mayCancel) throw new Problem("There is no run to cancel.");
    if (await confirm("Cancel this run?", "Cancel the Run")) {
      await (await this.servers.connect(watch.folder)).cancel(watch.id);
    }
  }

  async diff({ id, path }: Message<"diff">): Promise<void> {
    const { watch } = this;
    const change = watch?.view?.cards.find((card) => card.id === id)?.review?.changes.find((c) => c.path === path);
    if (watch && change) await showDiff(watch.folder, watch.id, change);
  }

  async copyUndo(): Promise<void> {
    await vscode.env.clipboard.writeText(this.watch?.view?.undo ?? "");
  }

  async openRun(): Promise<void> {
    const folder = await chooseFolder();
    if (!folder) return;
    const runs = await (await this.connect(folder)).runs(folder);
    if (!runs.length) throw new Problem("This folder has no runs yet.");
    this.say("");
    const items = runs.map(({ run_id, name, status, created }) => ({
      id: run_id,
      label: name.replaceAll("$(", "\\$("), // would be drawn as an icon
      description: `${status} · ${new Date(created * 1000).toLocaleString()}`,
    }));
    const picked = await vscode.window.showQuickPick(items, { title: "This folder's runs", matchOnDescription: true });
    if (!picked) return;
    void this.follow(folder, picked.id);
    await this.panel.reveal();
  }

  async restart(): Promise<void> {
    const folder = this.watch?.folder ?? (await chooseFolder());
    if (!folder) return;
    this.watch?.stop();
    this.say("Stopping the server…");
    await this.servers.stop(folder);
    if (this.watch) void this.follow(folder, this.watch.id);
    else await this.connect(folder);
  }

  async showLog(): Promise<void> {
    const folder = this.watch?.folder ?? (await chooseFolder());
    if (!folder) return;
    const log = this.servers.log(folder);
    if (statSync(log, { throwIfNoEntry: false })?.size) await vscode.window.showTextDocument(vscode.Uri.file(log));
    else
      void vscode.window.showInformationMessage("The server has printed no errors. Runs are logged in storage/logs.");
  }

  /** Events come in bursts, and a replayed run in one. */
  redraw(): void {
    this.redrawing ??= setTimeout(() => {
      this.redrawing = undefined;
      const { watch, busy, problem } = this;
      const [focus, run] = [currentFocus(), watch?.view];
      this.panel.show({
        context: focus ? summarise(focus) : "",
        note: this.note || watch?.note || "",
        busy,
        problem,
        run,
      });
      if (!run) return;
      const card = run.cards.find(({ review }) => review);
      const review = card && `${card.run} ${card.id}`;
      if (this.review && this.review !== review) void closeDiffs(); // they show what is no longer on offer
      this.review = review;
    }, 40);
  }

  dispose(): void {
    this.watch?.stop();
    clearTimeout(this.redrawing);
  }

  /** Whether a problem ended the following of a run. */
  private get isStalled(): boolean {
    return this.problem?.remedies.includes("retry") ?? false;
  }

  private async follow(folder: string, id: string): Promise<void> {
    this.watch?.stop();
    let seenGoing = false;
    const changed = () => {
      seenGoing ||= watch.view?.ended === false;
      this.redraw();
    };
    const watch: Watch = new Watch(folder, id, () => this.servers.connect(folder), changed);
    [this.watch, this.problem] = [watch, undefined];
    this.redraw();
    await this.memory.update(FOLLOWED, { folder, id });
    try {
      await watch.follow();
      if (watch !== this.watch || !watch.view?.ended) return;
      if (seenGoing) void this.panel.announceEnd(id, watch.view);
    } catch (error) {
      if (watch !== this.watch) return;
      if (!(error instanceof NotFound)) return this.report(error, "retry");
      this.watch = undefined;
      this.report(error);
    }
    await this.memory.update(FOLLOWED, undefined);
  }

  private connect(folder: string): ReturnType<Servers["connect"]> {
    this.say("Connecting to the server…");
    return this.servers.connect(folder);
  }

  private say(note: string): void {
    this.note = note;
    this.redraw();
  }

  private report(error: unknown, ...more: Remedy[]): void {
    if (!(error instanceof Problem)) console.error(error);
    const remedies = error instanceof Problem ? error.remedies : [];
    this.problem = { text: error instanceof Error ? error.message : String(error), remedies: [...more, ...remedies] };
    this.redraw();
  }
}

async function confirm(question: string, yes: string): Promise<boolean> {
  const detail = "The run ends, and its work is not applied.";
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, yes)) === yes;
}
