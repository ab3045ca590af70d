/** The one run that the window shows, kept up to date, and remembered across a reload. */

import type * as vscode from "vscode";
import { follow } from "./client";
import { isOpen } from "./editor";
import { NotFound } from "./problem";
import type { ChangeBody, Run } from "./served";
import type { Servers } from "./servers";

const KEY = "followed.v1";

export interface Followed {
  folder: string;
  id: string;
  hasEnded?: boolean;
}

export interface Listener {
  onChange(): void;
  /** The run is no longer being followed. */
  onStalled(error: unknown): void;
}

export class Following implements vscode.Disposable {
  followed?: Followed;
  run?: Run;
  note = "";
  private stopping?: AbortController;

  constructor(
    private readonly memory: vscode.Memento,
    private readonly servers: Servers,
    private readonly listener: Listener,
  ) {
    const remembered = memory.get<Followed>(KEY);
    if (remembered && isOpen(remembered.folder)) this.followed = remembered;
  }

  get isActive(): boolean {
    return this.stopping !== undefined;
  }

  /** The change in view: on offer, or as it was last reviewed. */
  get change(): ChangeBody | undefined {
    const body = this.run?.card?.body;
    return body?.type === "change" ? body : this.run?.change?.body;
  }

  open(folder: string, id: string): Promise<void> {
    this.close();
    this.remember({ folder, id });
    return this.refresh();
  }

  /** Follows the run afresh. Resolves at the first news of it, so that nothing older is in view afterwards. */
  refresh(): Promise<void> {
    const { followed } = this;
    if (!followed) return Promise.resolve();
    this.stopping?.abort();
    const { signal } = (this.stopping = new AbortController());
    if (!this.run) this.say("Connecting to the server…");
    return new Promise((resolve) => {
      const onRun = (run: Run) => {
        if (run.has_ended !== this.followed?.hasEnded) this.remember({ ...followed, hasEnded: run.has_ended });
        this.run = run;
        this.say("");
        resolve();
      };
      const onLost = () => {
        this.say("The connection to the server was lost. Trying again…");
        resolve();
      };
      const connect = async () => {
        const client = await this.servers.connect(followed.folder);
        await client.setup(); // an older server would only say that it has no such run
        return client;
      };
      follow(followed.id, { connect, onRun, onLost }, signal)
        .catch((error) => this.stall(error))
        .finally(resolve);
    });
  }

  /** The run itself goes on. */
  close(): void {
    this.dispose();
    this.run = undefined;
    this.remember(undefined);
    this.say("");
  }

  dispose(): void {
    this.stopping?.abort();
    this.stopping = undefined;
  }

  private stall(error: unknown): void {
    if (error instanceof NotFound) this.close();
    this.dispose();
    this.say("");
    this.listener.onStalled(error);
  }

  private remember(followed: Followed | undefined): void {
    this.followed = followed;
    void this.memory.update(KEY, followed);
  }

  private say(note: string): void {
    this.note = note;
    this.listener.onChange();
  }
}
