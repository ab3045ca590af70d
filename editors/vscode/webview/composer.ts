/**
 * The one box, and the buttons that send it: a request, an answer to the open card, or a follow-up.
 *
 * The box is never rebuilt, so it keeps the cursor while the run moves on. Its text is kept by run, not by question, since
 * a review is asked again as a new question after a conflict.
 */

import type { Folder, Screen, Sent } from "../src/messages";
import type { Card, Choice, Run } from "../src/served";
import { takenPaths } from "./change.js";
import { button, draw, h } from "./dom.js";
import { keep, kept, send } from "./host.js";

const REQUEST = "request";
const FOLDER = "folder";
const WITHOUT_CONTEXT = "without context";

interface Offer {
  label: string;
  isPrimary: boolean;
  /** Ctrl+Enter presses it. */
  sendsBox: boolean;
  isOff: boolean;
  act(): void;
}

const AFRESH: Offer = {
  label: "New request",
  isPrimary: false,
  sendsBox: false,
  isOff: false,
  act: () => send({ type: "new" }),
};

export class Composer {
  private readonly box = Object.assign(h("textarea"), { rows: 2 });
  private readonly chooser = Object.assign(h("select"), { ariaLabel: "Folder" });
  private readonly onlyFolder = h("strong");
  private readonly where = h("label", "where", h("span", "dim", "In"), this.chooser, this.onlyFolder);
  private readonly include = Object.assign(h("input"), { type: "checkbox", checked: !kept(WITHOUT_CONTEXT) });
  private readonly contextWords = h("span");
  private readonly context = h("label", "dim", this.include, this.contextWords);
  private readonly buttons = h("div", "row");
  readonly element = h("section", "composer", this.where, this.box, this.context, this.buttons);
  private screen?: Screen;
  private key = "";
  private offers: Offer[] = [];

  constructor(private readonly onFolder: (folder: Folder | undefined) => void) {
    this.box.oninput = () => {
      // Once a request is begun, looking at another file no longer changes its folder.
      if (this.key === REQUEST) keep(FOLDER, this.chooser.value);
      this.keepAndUpdate(this.key, this.box.value);
    };
    this.chooser.onchange = () => this.keepAndUpdate(FOLDER, this.chooser.value);
    this.include.onchange = () => this.keepAndUpdate(WITHOUT_CONTEXT, this.include.checked ? "" : "yes");
    this.box.onkeydown = ({ key, ctrlKey, metaKey }) => {
      if (key === "Enter" && (ctrlKey || metaKey)) this.press(this.offers.find(({ sendsBox }) => sendsBox));
    };
  }

  show(screen: Screen): void {
    this.screen = screen;
    this.update();
  }

  focus(): void {
    this.box.focus({ preventScroll: true });
  }

  /** What was typed meanwhile stays. */
  forget({ key, text }: Sent): void {
    if (kept(key) !== text) return;
    if (key === REQUEST) keep(FOLDER, "");
    this.keepAndUpdate(key, "");
  }

  update(): void {
    if (!this.screen) return;
    const { followed, folders } = this.screen;
    const run = followed?.run;
    const folder = followed?.folder ?? chosenFolder(folders);
    this.element.hidden = !folder;
    this.onFolder(folder);
    if (!folder) return;

    this.key = followed ? draftKey(followed.id, run?.card) : REQUEST;
    if (this.box.value !== kept(this.key)) this.box.value = kept(this.key);
    this.box.placeholder = this.box.ariaLabel = followed ? promptOf(run) : "Ask about the code, or describe a change";
    this.box.classList.toggle("tall", !followed);

    this.where.hidden = Boolean(followed);
    this.showFolders(folders, folder);
    const takesRequest = !followed || Boolean(run?.has_ended);
    this.context.hidden = !(takesRequest && folder.context);
    draw(this.contextWords, folder.context, (words) => [`Include ${words}`]);

    if (run?.card) this.offers = this.answers(run.id, run.card);
    else if (run?.has_ended) this.offers = [this.request(folder, run.id), AFRESH];
    else this.offers = followed ? [] : [this.request(folder)];
    this.showOffers(this.screen.busy);
  }

  private get draft(): Sent {
    return { key: this.key, text: this.box.value };
  }

  private get hasWords(): boolean {
    return this.box.value.trim() !== "";
  }

  private request({ path }: Folder, follows?: string): Offer {
    const act = () =>
      send({ type: "request", folder: path, draft: this.draft, withContext: this.include.checked, follows });
    const label = follows ? "Follow up" : "Send";
    return { label, isPrimary: !follows || this.hasWords, sendsBox: true, isOff: !this.hasWords, act };
  }

  private answers(run: string, card: Card): Offer[] {
    const decisions = card.choices.filter(({ in_body }) => !in_body);
    const forWords =
      decisions.find(({ text }) => text === "required") ??
      decisions.find(({ text, tone }) => text === "optional" && tone !== "danger");
    const answer = ({ name }: Choice, paths?: string[]) =>
      send({
        type: "answer",
        run,
        card: card.id,
        choice: name,
        draft: card.text_label ? this.draft : undefined,
        paths,
      });

    return decisions.map((choice) => {
      const offer: Offer = {
        label: choice.label,
        isPrimary: this.hasWords && forWords ? choice === forWords : choice.tone === "primary",
        sendsBox: choice === forWords && this.hasWords,
        isOff: false,
        act: () => (choice.text === "required" && !this.hasWords ? this.focus() : answer(choice)),
      };
      const take = card.choices.find(({ name }) => name === "take");
      if (choice.name !== "approve" || !take || card.body.type !== "change") return offer;
      const paths = takenPaths(run, card.body);
      const total = card.body.changes.length;
      if (paths.length === total) return offer;
      return {
        ...offer,
        label: `Take ${paths.length} of ${total}`,
        isOff: !paths.length,
        act: () => answer(take, paths),
      };
    });
  }

  private showFolders(folders: Folder[], chosen: Folder): void {
    const isShared = ({ name, path }: Folder) => folders.some((other) => other.name === name && other.path !== path);
    const options = folders.map((folder) => ({
      path: folder.path,
      label: isShared(folder) ? folder.path : folder.name,
    }));
    draw(this.chooser, options, (all) =>
      all.map(({ path, label }) => Object.assign(h("option", "", label), { value: path })),
    );
    draw(this.onlyFolder, chosen.name, (name) => [name]);
    this.chooser.value = this.where.title = chosen.path;
    this.chooser.hidden = folders.length === 1;
    this.onlyFolder.hidden = folders.length > 1;
  }

  /** A button that cannot be pressed keeps its focus, which a disabled one would lose. */
  private showOffers(isBusy: boolean): void {
    const identity = [this.screen?.followed?.run?.card?.id, this.offers.map(({ label }) => label)];
    draw(this.buttons, identity, () =>
      this.offers.map(({ label }, place) => button(label, "", () => this.press(this.offers[place]))),
    );
    for (const [place, { isPrimary, isOff, sendsBox }] of this.offers.entries()) {
      const element = this.buttons.children[place] as HTMLElement;
      element.classList.toggle("primary", isPrimary);
      element.ariaDisabled = String(isOff || isBusy);
      element.title = sendsBox ? "Ctrl+Enter" : "";
    }
  }

  private press(offer: Offer | undefined): void {
    if (offer && !offer.isOff && !this.screen?.busy) offer.act();
  }

  private keepAndUpdate(key: string, value: string): void {
    keep(key, value);
    this.update();
  }
}

/** The user's choice, or else the open file's folder, or else the first. */
function chosenFolder(folders: Folder[]): Folder | undefined {
  return folders.find(({ path }) => path === kept(FOLDER)) ?? folders.find(({ context }) => context) ?? folders[0];
}

/** Words for the team share the run's draft. Others, such as a new limit, have their own. */
function draftKey(run: string, card: Card | null | undefined): string {
  const hasOwnWords = card?.text_label && !card.choices.some(({ name }) => name === "revise");
  return hasOwnWords ? `answer ${run} ${card.id}` : `words ${run}`;
}

function promptOf(run: Run | undefined): string {
  if (run?.has_ended) return "Ask a follow-up, or for the next change";
  return run?.card?.text_label || "Write what comes next, to send later";
}
