// The review screen: everyone's answers on a book side by side, and a ruling on it.

import { api, isAccessError, make, tags } from "./dom.js";
import { BookScreen } from "./screen.js";

const QUEUES = {
  disputed: ["Disputed", "No book has answers that differ, or a referral."],
  doubted: ["Doubted by the model", "An admin fills this queue with “Find doubtful labels” on the Models page."],
};
const ids = (genres) => (genres ? genres.split("|") : []);

class Reviewing {
  queue = "disputed";
  passed = [];
  history = [];
  requests = 0;

  constructor(root) {
    const digits = [1, 2, 3, 4, 5, 6, 7, 8, 9];
    const open = (queue) => () => ((this.queue = queue), (this.passed = []), this.load({ refresh: true }));
    const actions = {
      save: () => this.rule(),
      skip: () => this.leave(() => this.passed.push(this.screen.card.id)),
      undo: () => this.history.length && this.load({ book: this.history.pop() }),
      gold: () => this.screen.pressed("gold", !this.screen.pressed("gold")),
      names: () => (localStorage.setItem("imagine:hide-names", this.screen.pressed("names", !this.screen.pressed("names"))), this.drawVotes()),
      disputed: open("disputed"),
      doubted: open("doubted"),
      other: () => open(this.queue === "disputed" ? "doubted" : "disputed")(),
      ...Object.fromEntries(digits.map((digit) => [`take${digit}`, () => this.take(this.case?.answers[digit - 1])])),
    };
    const altKeys = { KeyO: "gold", KeyH: "names", KeyQ: "other", ...Object.fromEntries(digits.map((digit) => [`Digit${digit}`, `take${digit}`])) };
    this.screen = new BookScreen(root, actions, altKeys);
    this.screen.pressed("names", localStorage.getItem("imagine:hide-names") === "true");
  }

  async start() {
    try {
      await this.screen.loadSetup();
    } catch (error) {
      return this.screen.showFailure(error, "Reload the page to try again.");
    }
    this.screen.button("save").disabled = !this.screen.setup.may_rule;
    await this.load({ refresh: true, book: Number(new URLSearchParams(location.search).get("book")) || null });
  }

  async load(request = {}) {
    const own = ++this.requests;
    try {
      const { waiting, case: found, versions } = await api("review/next", { queue: this.queue, passed: this.passed, ...request });
      await this.screen.updateSetup(versions);
      if (own !== this.requests) return;
      for (const [queue, [name]] of Object.entries(QUEUES)) {
        this.screen.button(queue).textContent = `${name} (${waiting[queue].toLocaleString()})`;
        this.screen.pressed(queue, queue === this.queue);
      }
      this.case = found;
      this.screen.say(found?.doubt ?? "");
      if (!found) return this.screen.showEmpty("Nothing to settle", this.passed.length ? "You have passed on the rest. Open the queue again to see them." : QUEUES[this.queue][1]);
      this.screen.show(found.book, { category: found.final?.category, genres: ids(found.final?.genres) });
      this.screen.pressed("gold", found.book.gold);
      this.preselected = JSON.stringify(this.screen.picker.value);
      this.drawVotes();
    } catch (error) {
      if (isAccessError(error)) this.screen.showFailure(error);
      else this.screen.say(error.status ? error.message : "No connection. Try again.");
    }
  }

  // Shows the book as it is now. What the reviewer entered stays.
  async showConflict(reason) {
    const { picker, parts, card } = this.screen;
    const [chosen, note, gold] = [picker.value, parts.note.value, this.screen.pressed("gold")];
    const [edited, goldEdited] = [JSON.stringify(chosen) !== this.preselected, gold !== card.gold];
    await this.load({ book: card.id });
    if (edited) picker.set(chosen);
    if (goldEdited) this.screen.pressed("gold", gold);
    parts.note.value = note;
    this.screen.say(`Not saved. ${reason} Check it, then rule again or pass.`);
  }

  drawVotes() {
    if (!this.case) return;
    const { answers, rulings, final } = this.case;
    const names = ({ genres }) => this.screen.picker.names(ids(genres));
    const votes = answers.map((answer, index) => {
      const name = this.screen.pressed("names") ? `Annotator ${index + 1}` : answer.name;
      const remarks = [!answer.genres && (answer.kind === "refer" ? "No genre fits." : "Its genres were retired."), answer.bad_cover && "Cover says nothing.", answer.bad_text && "Blurb says nothing.", answer.note];
      const head = make("div", { className: "spread" }, make("b", {}, name), index < 9 && make("kbd", {}, `Alt+${index + 1}`));
      return make("div", { className: "card vote", onclick: () => this.take(answer) }, head, tags(names(answer), answer.category), make("small", { className: "muted" }, remarks.filter(Boolean).join(" ")));
    });
    if (final?.genres) {
      const ruling = rulings.at(-1);
      const ruler = this.screen.pressed("names") ? "Ruling" : `Ruling by ${ruling?.name}`;
      const source = ruling ? ruler : final.label_source === "consensus" ? `Consensus, ${Math.round(100 * final.confidence)}% sure` : final.label_source === "model" ? "Settled by the model" : "Imported";
      const remarks = make("small", { className: "muted" }, ruling?.gold && "Gold. ", ruling?.note);
      votes.push(make("div", { className: "card vote final", onclick: () => this.take(final) }, make("b", {}, source), tags(names(final), final.category), remarks));
    }
    this.screen.parts.votes.replaceChildren(...votes);
  }

  take(answer) {
    if (answer?.genres) this.screen.picker.set({ category: answer.category, genres: ids(answer.genres) });
  }

  // Runs `step` and loads the next book. Presses in the meantime are ignored.
  async leave(step) {
    if (!this.screen.card || this.busy) return;
    this.busy = true;
    try {
      const { id } = this.screen.card;
      await step();
      this.history.push(id);
      await this.load();
    } catch (error) {
      if (error.status === 409) await this.showConflict(error.message);
      else this.screen.say(`Not saved. ${error.status ? error.message : "No connection. Try again."}`);
    }
    this.busy = false;
  }

  rule() {
    const { picker, parts, card } = this.screen;
    if (card && picker.missing) return this.screen.say(picker.missing);
    this.leave(() => api("review/ruling", { book: card.id, ...picker.value, note: parts.note.value, gold: this.screen.pressed("gold"), seen: this.case.version }));
  }
}

export function mount(root) {
  new Reviewing(root).start();
}
