// The labelling screen. Books are leased a few ahead and answers go through an outbox, so no key waits for the network.
//
// A card is a book's fields, with any of: `answer`, the person's current one; `suggestion`, the model's;
// `round`, the one that it was given in; `draft`, what was entered and not saved; `refused`, why the server did not save that draft.

import { api, isAccessError } from "./dom.js";
import { myLabels } from "./my_labels.js";
import { BookScreen } from "./screen.js";
import { Drafts, Outbox } from "./storage.js";

const FLAGS = ["bad_cover", "bad_text"];
const RETRY_MS = 1500;
const POLL_MS = 8000;
const BATCH = 50;
const EMPTY = {
  done: ["Nothing is left for you", "Every book has your answer, or enough answers from others."],
  waiting: ["The rest is with others for now", "The remaining books are leased to other people. If a lease runs out, its book will show here."],
  "round done": ["You have finished your part of this round", "More books will show here when an admin closes it, or opens another."],
  working: ["Fetching more books", "Your answers are safe in this browser until the server has them."],
};
const task = (book, round) => `${book}:${round ?? 0}`; // a later round may give a book again
const isAnswered = (card) => Boolean(card.answer) && card.answer.kind !== "skip";

class Labelling {
  queue = []; // the cards after the one that is shown
  history = []; // the cards that Undo goes back to, each book once
  answered = new Set(); // tasks answered in this tab, which a reply that was already on its way may still list
  status = "working";

  constructor(root) {
    const toggle = (flag) => () => (this.screen.pressed(flag, !this.screen.pressed(flag)), this.keepDraft());
    const actions = {
      save: () => this.submit("label"),
      skip: () => (this.screen.card && isAnswered(this.screen.card) ? this.screen.openDialog("withdraw") : this.submit("skip")),
      withdraw: () => (this.screen.parts.withdraw.close(), this.submit("skip")),
      refer: () => this.submit("refer"),
      cancel: () => this.cancel(),
      undo: () => this.undo(),
      mine: () => this.openMyLabels(),
      ...Object.fromEntries(FLAGS.map((flag) => [flag, toggle(flag)])),
    };
    this.screen = new BookScreen(root, actions, { KeyR: "refer", KeyM: "mine", KeyC: "bad_cover", KeyB: "bad_text" }, () => this.keepDraft());
    this.openMyLabels = myLabels(this.screen, (card) => this.reopen(card));
  }

  async start() {
    try {
      await this.screen.loadSetup();
    } catch (error) {
      this.screen.showFailure(error);
      return setTimeout(() => this.start(), RETRY_MS);
    }
    const { namespace, answered } = this.screen.setup;
    Object.assign(this, { outbox: new Outbox(namespace), drafts: new Drafts(namespace), count: answered });
    for (const { answer } of this.unsent()) this.answered.add(task(answer.book, answer.round));
    this.queue = this.drafts.cards();
    this.next();
    addEventListener("online", () => this.sync());
    document.addEventListener("visibilitychange", () => this.secondsInView());
    this.sync();
  }

  secondsInView() {
    if (this.since) this.seconds += (performance.now() - this.since) / 1000;
    this.since = document.hidden ? null : performance.now();
    return this.seconds;
  }

  entered() {
    const { picker, parts } = this.screen;
    const flags = Object.fromEntries(FLAGS.map((flag) => [flag, this.screen.pressed(flag)]));
    return { category: picker.category ?? "", genres: picker.value.genres, note: parts.note.value, seconds: this.secondsInView(), ...flags };
  }

  keepDraft() {
    const { card } = this.screen;
    if (card) this.drafts.keep(Object.assign(card, { draft: this.entered() }));
  }

  message({ answer, refused, suggestion, draft }) {
    if (!answer) return refused ? `Not saved. ${refused}` : suggestion && !draft ? "The model suggests these labels. Check them." : "";
    const stored = { skip: "skipped", refer: "referred" }[answer.kind] ?? this.screen.picker.names(answer.genres).join(", ");
    if (refused) return `Not saved. ${refused} Stored now: ${stored}. Save replaces that, and Cancel keeps it.`;
    return answer.kind === "skip" ? "" : `Revising: your earlier answer (${stored}) stays until you save.`;
  }

  show(card) {
    const labels = card.draft ?? card.answer ?? card.suggestion;
    this.screen.show(card, labels);
    for (const flag of FLAGS) this.screen.pressed(flag, Boolean(labels?.[flag]));
    this.screen.button("cancel").hidden = !(card.answer || card.refused);
    [this.seconds, this.since] = [labels?.seconds ?? 0, performance.now()];
    this.screen.say(this.message(card));
    if (card.draft || card.answer) this.keepDraft();
  }

  next() {
    if (this.queue.length) return this.show(this.queue.shift());
    this.screen.say("");
    this.screen.showEmpty(...EMPTY[this.status]);
  }

  // Returns the shown book to the front of the queue.
  putBack() {
    if (this.screen.card?.draft) this.keepDraft();
    if (this.screen.card) this.queue.unshift(this.screen.card);
  }

  reopen(card) {
    if (this.noAccess) return;
    const unsent = this.unsent().findLast(({ answer }) => answer.book === card.id);
    const latest = unsent ? { ...unsent.card, answer: unsent.answer } : card;
    this.putBack();
    const begun = this.queue.find(({ id, answer, refused }) => id === card.id && (refused || answer?.key === latest.answer.key));
    this.queue = this.queue.filter(({ id }) => id !== card.id);
    this.show(begun ?? { ...latest });
  }

  undo() {
    if (this.noAccess) return;
    if (this.history.length) this.reopen(this.history.pop());
    else this.screen.say("Nothing to undo here. Earlier answers are in My labels.");
  }

  // Forgets what was entered for the shown book, and goes on. Undo comes back to `answeredCard`.
  leave(answeredCard) {
    const { id, round } = this.screen.card;
    this.drafts.remove(id);
    this.outbox.removeRefused(id);
    this.history = this.history.filter((card) => card.id !== id);
    if (answeredCard) this.history.push(answeredCard), this.answered.add(task(id, round));
    else this.answered.delete(task(id, round));
    this.status = "working";
    this.next();
    this.sync();
  }

  cancel() {
    const { draft, refused, ...card } = this.screen.card ?? {};
    if (card.answer || refused) this.leave(card.answer && card);
  }

  submit(kind) {
    const { picker, setup } = this.screen;
    if (!this.screen.card) return;
    if (kind === "label" && picker.missing) return this.screen.say(picker.missing);
    const { draft, refused, ...card } = this.screen.card;
    this.count += (kind !== "skip") - isAnswered(card);
    this.leave(this.outbox.add({ ...this.entered(), kind, book: card.id, round: card.answer?.round ?? card.round, guideline: setup.versions[1], replaces: card.answer?.key ?? "" }, card));
  }

  unsent() {
    return this.outbox.entries().filter(({ refused }) => !refused);
  }

  showStatus() {
    const waiting = this.unsent().length;
    const refused = this.outbox.entries().length - waiting;
    const { count, sync } = this.screen.parts;
    count.textContent = `${this.count.toLocaleString()} labelled${this.round ? ` · ${this.round.name}` : ""}`;
    sync.textContent = this.problem ? `${this.problem} ${waiting} kept in this browser.` : refused ? `${refused} not saved` : waiting ? "Saving…" : "All saved";
    sync.className = this.problem || refused ? "screen-warning" : "muted";
  }

  async sync() {
    this.showStatus();
    if (this.syncing) return;
    this.syncing = true;
    clearTimeout(this.timer);
    try {
      const have = [this.screen.card, ...this.queue].filter(Boolean).map(({ id }) => id).slice(0, 200);
      const answers = this.unsent().slice(0, BATCH).map(({ answer }) => answer);
      await this.receive(await api("work", { person: this.screen.setup.person, answers, have }));
      this.problem = this.noAccess = null;
    } catch (error) {
      this.problem = isAccessError(error) ? "Not sent:" : error.status ? error.message : "No connection; retrying.";
      if (isAccessError(error)) {
        this.noAccess = true;
        this.putBack();
        this.screen.showFailure(error, "Your unsent answers and your draft stay in this browser, and are sent once you may label again.");
      }
    }
    this.syncing = false;
    this.showStatus();
    // An idle person's leases must run out, so only an empty screen asks again by itself.
    const wait = this.problem ? RETRY_MS : this.unsent().length ? 0 : this.screen.card ? null : POLL_MS;
    if (wait !== null) this.timer = setTimeout(() => this.sync(), wait);
  }

  async receive({ saved, refused, newer, held, cards, status, round, versions }) {
    for (const key of saved) this.outbox.remove(key);
    for (const [key, reason] of Object.entries(refused)) this.outbox.refuse(key, reason, newer[key]);
    const changed = await this.screen.updateSetup(versions);
    if (Object.keys(refused).length) this.count = (await api("scheme")).answered;
    if (round && this.round?.id !== round.id) this.history = this.history.filter((card) => card.round === round.id); // a round is blind
    this.round = round;
    const shown = this.screen.card?.id;
    const toCorrect = this.outbox.entries().filter((entry) => entry.refused).map(({ card, answer, refused }) => ({ ...card, draft: answer, refused }));
    const kept = this.queue.filter((card) => card.draft || (held.includes(card.id) && card.round === (round?.id ?? 0)));
    const all = [...kept.filter((card) => card.refused), ...toCorrect, ...kept, ...cards.filter((card) => !this.answered.has(task(card.id, card.round)))];
    this.queue = all.filter((card, index) => card.id !== shown && all.findIndex(({ id }) => id === card.id) === index);
    this.status = status;
    this.screen.preload(this.queue);
    const reopened = toCorrect.find(({ id }) => id === shown && !this.screen.card.refused);
    if (!shown) this.next();
    else if (reopened) this.show({ ...reopened, draft: this.screen.card.draft ?? reopened.draft });
    else if (this.queue[0]?.refused && Object.keys(refused).length) this.screen.say(`Your answer on “${this.queue[0].title}” was not saved. That book comes next.`);
    else if (changed) this.screen.say("The guidelines or the genres have changed (Alt+G).");
  }
}

export function mount(root) {
  new Labelling(root).start();
}
