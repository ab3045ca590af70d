/** What the view shows besides its run: that an action is under way, and what stopped one. */

import * as vscode from "vscode";
import { closeDiffs } from "./diffs";
import { folders, isOpen } from "./editor";
import { Following } from "./following";
import type { Notice, Remedy } from "./messages";
import type { Panel } from "./panel";
import { Problem } from "./problem";
import type { Servers } from "./servers";

export class Stage implements vscode.Disposable {
  readonly following: Following;
  /** By folder. */
  readonly warnings = new Map<string, Notice | undefined>();
  private problem?: Notice;
  private note = "";
  private busy = false;
  private redrawing?: NodeJS.Timeout;
  private offer?: string;

  constructor(
    memory: vscode.Memento,
    servers: Servers,
    private readonly panel: Panel,
  ) {
    this.following = new Following(memory, servers, {
      onChange: () => this.redraw(),
      onStalled: (error) => this.report(error),
    });
  }

  /** Runs an action, one at a time, and shows what stopped it. */
  async attempt(action: () => unknown): Promise<void> {
    if (this.busy) return;
    [this.busy, this.problem] = [true, undefined];
    this.redraw();
    try {
      await action();
      if (!this.problem && !this.following.isActive) void this.following.refresh();
    } catch (error) {
      this.report(error);
      await this.panel.reveal();
    } finally {
      [this.busy, this.note] = [false, ""];
      this.redraw();
    }
  }

  /** Until the action ends. */
  say(note: string): void {
    this.note = note;
    this.redraw();
  }

  report(error: unknown): void {
    if (!(error instanceof Problem)) console.error(error);
    const isStalled = this.following.followed && !this.following.isActive;
    const remedies: Remedy[] = isStalled ? ["reconnect"] : [];
    if (error instanceof Problem) remedies.push(...error.remedies);
    this.problem = { text: error instanceof Error ? error.message : String(error), remedies };
    this.redraw();
  }

  /** Changes come in bursts, as when a selection is dragged. */
  redraw(): void {
    this.redrawing ??= setTimeout(() => {
      this.redrawing = undefined;
      this.draw();
    }, 40);
  }

  dispose(): void {
    this.following.dispose();
    clearTimeout(this.redrawing);
  }

  private draw(): void {
    const { following, busy, problem } = this;
    if (following.followed && !isOpen(following.followed.folder)) following.close();
    const { followed, run } = following;
    const open = folders().map((one) => ({ ...one, warning: this.warnings.get(one.path) }));
    const folder = open.find(({ path }) => path === followed?.folder);
    this.panel.show({
      folders: open,
      note: this.note || following.note,
      busy,
      problem,
      followed: followed && folder && { folder, id: followed.id, run },
    });
    this.closeOutdatedDiffs();
  }

  private closeOutdatedDiffs(): void {
    const { run, change } = this.following;
    if (!run) return;
    const offer = JSON.stringify([run.id, run.change?.is_settled ?? false, change?.changes.map(({ after }) => after)]);
    if (this.offer && this.offer !== offer) void closeDiffs();
    this.offer = offer;
  }
}
