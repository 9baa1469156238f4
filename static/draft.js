// One page's work in progress. Each change is kept in this browser until the server has it.

import { send } from "./server.js";

const SAVE_AFTER = 400;
const RETRY_AFTER = 3000;
const IDLE_AFTER = 120000; // A longer pause is a break, and counts only this much.

export class Draft {
  #unsent = {};
  #timer;
  #sending = false;
  #ended = false;
  #touched = performance.now();

  /** `report` is told "saved", "saving", "offline", "local", or "refused" with the reason. */
  constructor(page, report, preview) {
    this.id = page.id;
    this.report = report;
    // The server keeps no draft of an edit, of practice or of a preview.
    this.local = page.revision !== 0 || preview;
    this.prefix = `rejoinder ${location.pathname} ${page.id}${page.revision ? `.${page.revision}` : ""} `;
    this.answers = page.draft.answers;
    this.comment = page.draft.comment;
    this.flagged = page.draft.flagged;
    this.changed = false;
    this.seconds = page.draft.seconds ?? 0;
    for (const [field, value] of this.#stored()) this.#change(field, value);
  }

  rate(key, criterion, value) {
    this.#change(`${key} ${criterion}`, value);
  }

  /** `field` is "comment" or "flagged". */
  remark(field, value) {
    this.#change(field, value);
  }

  whole() {
    this.#tick();
    return { answers: this.answers, comment: this.comment, flagged: this.flagged, seconds: this.#rounded() };
  }

  /** Another page is being shown. What is unsent waits in this browser. */
  leave() {
    this.#ended = true;
    clearTimeout(this.#timer);
  }

  /** The server has the submitted page, so the copy here can go. */
  end() {
    this.leave();
    for (const [field] of this.#stored()) this.#store(field, null);
  }

  #change(field, value) {
    this.#tick();
    apply(this, field, value);
    this.#unsent[field] = value;
    this.#store(field, value);
    this.changed = true;
    this.report(this.local ? "local" : "saving");
    if (!this.local) this.#later(SAVE_AFTER);
  }

  #later(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#save(), delay);
  }

  // Only changes are sent, one request at a time, so neither a second tab nor a slow request
  // can put back an older value.
  async #save() {
    if (this.#sending) return;
    const sent = Object.entries(this.#unsent);
    const body = { answers: {}, seconds: this.#rounded() };
    for (const [field, value] of sent) apply(body, field, value);
    this.#sending = true;
    const answer = await send("PUT", `pages/${this.id}/draft`, body);
    this.#sending = false;
    if (this.#ended) return;
    if (!answer) {
      this.report("offline");
      return this.#later(RETRY_AFTER);
    }
    if (answer.status !== 200) return this.report("refused", answer.data.error);
    for (const [field, value] of sent) {
      if (this.#unsent[field] !== value) continue;
      delete this.#unsent[field];
      this.#store(field, null);
    }
    if (Object.keys(this.#unsent).length) this.#later(SAVE_AFTER);
    else this.report("saved");
  }

  #tick() {
    const now = performance.now();
    this.seconds += Math.min(now - this.#touched, IDLE_AFTER) / 1000;
    this.#touched = now;
  }

  #rounded() {
    return Math.round(this.seconds * 10) / 10;
  }

  // Storage can be full or forbidden. The server's draft is then the only copy.
  #store(field, value) {
    try {
      if (value === null) localStorage.removeItem(this.prefix + field);
      else localStorage.setItem(this.prefix + field, JSON.stringify(value));
    } catch {}
  }

  #stored() {
    try {
      return Object.entries(localStorage)
        .filter(([name]) => name.startsWith(this.prefix))
        .map(([name, value]) => [name.slice(this.prefix.length), JSON.parse(value)]);
    } catch {
      return [];
    }
  }
}

function apply(target, field, value) {
  const [key, criterion] = field.split(" ");
  if (criterion) (target.answers[key] ??= {})[criterion] = value;
  else target[field] = value;
}
