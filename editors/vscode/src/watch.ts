/** One run, kept up to date from its stream. */

import { type Client, follow, type Run } from "./client";
import type { RunView } from "./messages";
import { present } from "./present";
import { Progress } from "./progress";

// The server says how a run stands. These are the events after which that is worth asking.
const TURNS = ["question_asked", "question_answered", "driver_started", "driver_stopped", "run_cancelled"];

export class Watch {
  private readonly progress = new Progress();
  private readonly stopping = new AbortController();
  private run?: Run;
  private reading: Promise<void> = Promise.resolve();
  private queued = false;
  note = "Connecting to the server…";

  constructor(
    readonly folder: string,
    readonly id: string,
    private readonly connect: () => Promise<Client>,
    private readonly onChange: () => void,
  ) {}

  get view(): RunView | undefined {
    return this.run && present(this.run, this.progress);
  }

  /** Until the run ends or `stop` is called. */
  async follow(): Promise<void> {
    let client: Client;
    try {
      await follow(
        this.id,
        {
          connect: async () => {
            await this.refresh((client = await this.connect()));
            this.say("");
            return client;
          },
          onEvent: (event) => {
            this.progress.add(event);
            // If this fails, the stream fails too, and reconnecting reads the run again.
            if (TURNS.includes(event.type) && !this.queued) this.refresh(client).catch(() => {});
            this.onChange();
          },
          onLost: () => this.say("The connection to the server was lost. Trying again…"),
        },
        this.stopping.signal,
      );
      if (!this.stopping.signal.aborted) await this.refresh(client!);
    } finally {
      this.say("");
    }
  }

  /** One read at a time, so that an older answer never replaces a newer one. */
  refresh(client: Client): Promise<void> {
    const read = async () => {
      this.queued = false;
      this.run = await client.run(this.id);
      this.onChange();
    };
    this.queued = true;
    return (this.reading = this.reading.then(read, read));
  }

  stop(): void {
    this.stopping.abort();
  }

  private say(note: string): void {
    this.note = note;
    this.onChange();
  }
}
