// The labelling screen. Books are leased a few ahead and answers go through an outbox, so no key waits for the network.

import { BookScreen } from "./screen.js";
import { api } from "./dom.js";
import { myLabels } from "./my_labels.js";
import { Outbox } from "./outbox.js";

const FLAGS = ["bad_cover", "bad_text"];
const RETRY_MS = 1500;
const POLL_MS = 8000;
const BATCH = 50;
const EMPTY = {
  done: ["Nothing is left for you", "Every book has your answer, or enough answers from others."],
  waiting: ["The rest is with others for now", "The remaining books are leased to other people. If a lease runs out, its book will show here."],
  working: ["Fetching more books", "Your answers are safe in this browser until the server has them."],
};

class Labelling {
  queue = []; // the cards after the one that is shown
  history = [];
  answered = new Set(); // books answered in this tab, which a reply that was already on its way may still list
  status = "working";

  constructor(root) {
    const toggle = (flag) => () => (this.screen.pressed(flag, !this.screen.pressed(flag)), this.keepDraft());
    const actions = {
      save: () => this.submit("label"),
      skip: () => this.submit("skip"),
      refer: () => this.submit("refer"),
      undo: () => (this.history.length ? this.reopen(this.history.pop()) : this.screen.say("Nothing to undo here. Earlier answers are in My labels.")),
      mine: () => this.openMine(),
      ...Object.fromEntries(FLAGS.map((flag) => [flag, toggle(flag)])),
    };
    this.screen = new BookScreen(root, actions, { KeyR: "refer", KeyM: "mine", KeyC: "bad_cover", KeyB: "bad_text" }, () => this.keepDraft());
    this.openMine = myLabels(this.screen.parts.mine, this.screen.picker, (card) => this.reopen(card));
  }

  async start() {
    try {
      await this.screen.loadSetup();
    } catch (error) {
      this.screen.showEmpty("The server cannot be reached", error.message);
      return setTimeout(() => this.start(), RETRY_MS);
    }
    const { namespace, answered } = this.screen.scheme;
    Object.assign(this, { outbox: new Outbox(namespace), draftKey: `${namespace}:draft`, count: answered });
    for (const { answer, refused } of this.outbox.entries()) if (!refused) this.answered.add(answer.book);
    const draft = JSON.parse(localStorage.getItem(this.draftKey));
    if (draft) this.show(draft);
    addEventListener("online", () => this.sync());
    document.addEventListener("visibilitychange", () => this.clock());
    this.sync();
  }

  // Adds the time that the book was in view since the last call.
  clock() {
    if (this.since) this.seconds += (performance.now() - this.since) / 1000;
    this.since = document.hidden ? null : performance.now();
    return this.seconds;
  }

  entered() {
    const { picker, parts } = this.screen;
    const flags = Object.fromEntries(FLAGS.map((flag) => [flag, this.screen.pressed(flag)]));
    return { category: picker.category ?? "", genres: [...picker.genres], note: parts.note.value, seconds: this.clock(), ...flags };
  }

  keepDraft() {
    if (this.screen.card) localStorage.setItem(this.draftKey, JSON.stringify({ ...this.screen.card, draft: this.entered() }));
  }

  show(card) {
    const labels = card.draft ?? card.answer ?? card.suggestion;
    this.screen.show(card, labels);
    for (const flag of FLAGS) this.screen.pressed(flag, Boolean(labels?.[flag]));
    [this.seconds, this.since] = [labels?.seconds ?? 0, performance.now()];
    const revising = card.answer && card.answer.kind !== "skip" && "Revising: your earlier answer stands until you save or skip.";
    this.screen.say(card.refused ? `Not saved: ${card.refused}` : revising || (card.suggestion ? "The model suggests these labels. Check them." : ""));
    this.keepDraft();
  }

  next() {
    if (this.queue.length) return this.show(this.queue.shift());
    localStorage.removeItem(this.draftKey);
    this.screen.say("");
    this.screen.showEmpty(...EMPTY[this.status]);
  }

  reopen(card) {
    const shown = this.screen.card;
    if (shown && shown.id !== card.id) this.queue.unshift({ ...shown, draft: this.entered() });
    this.queue = this.queue.filter(({ id }) => id !== card.id);
    this.show(card);
  }

  submit(kind) {
    const { card, picker, scheme } = this.screen;
    if (!card) return;
    if (kind === "label" && picker.missing) return this.screen.say(picker.missing);
    const answer = { ...this.entered(), kind, book: card.id, guideline: scheme.versions[1] };
    const done = { ...card, answer, draft: undefined, refused: undefined };
    this.outbox.add(answer, done);
    for (const entry of this.outbox.entries()) if (entry.refused && entry.answer.book === card.id) this.outbox.remove(entry.answer.key);
    this.count += (kind !== "skip") - Boolean(card.answer && card.answer.kind !== "skip");
    this.answered.add(card.id);
    this.history.push(done);
    this.status = "working";
    this.next();
    this.sync();
  }

  unsent() {
    return this.outbox.entries().filter(({ refused }) => !refused);
  }

  report(problem) {
    const waiting = this.unsent().length;
    this.screen.parts.count.textContent = `${this.count.toLocaleString()} labelled`;
    this.screen.parts.sync.textContent = problem ? `${problem} ${waiting} kept in this browser.` : waiting ? "Saving…" : "All saved";
  }

  async sync() {
    this.report(this.problem);
    if (this.syncing) return;
    this.syncing = true;
    clearTimeout(this.timer);
    try {
      const have = [this.screen.card, ...this.queue].filter(Boolean).map(({ id }) => id).slice(0, 200);
      const answers = this.unsent().slice(0, BATCH).map(({ answer }) => answer);
      await this.receive(await api("work", { person: this.screen.scheme.person, answers, have }));
      this.problem = null;
    } catch (error) {
      this.problem = error.status ? `${error.message}` : "No connection; retrying.";
    }
    this.syncing = false;
    this.report(this.problem);
    // An idle person's leases must run out, so only an empty screen asks again by itself.
    const wait = this.problem ? RETRY_MS : this.unsent().length ? 0 : this.screen.card ? null : POLL_MS;
    if (wait !== null) this.timer = setTimeout(() => this.sync(), wait);
  }

  async receive({ saved, refused, held, cards, status, versions }) {
    for (const key of saved) this.outbox.remove(key);
    for (const [key, reason] of Object.entries(refused)) this.outbox.refuse(key, reason);
    if (String(versions) !== String(this.screen.scheme.versions)) {
      await this.screen.loadSetup();
      this.screen.say("The guidelines or the genres have changed (Alt+G).");
    }
    const toCorrect = this.outbox.entries().filter((entry) => entry.refused).map((entry) => ({ ...entry.card, refused: entry.refused }));
    const kept = this.queue.filter((card) => card.draft || held.includes(card.id));
    const all = [...toCorrect, ...kept, ...cards.filter(({ id }) => !this.answered.has(id))];
    this.queue = all.filter((card, index) => card.id !== this.screen.card?.id && all.findIndex(({ id }) => id === card.id) === index);
    this.status = status;
    this.screen.preload(this.queue);
    if (!this.screen.card) this.next();
  }
}

export function mount(root) {
  new Labelling(root).start();
}
