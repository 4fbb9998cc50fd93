// The review screen: everyone's answers side by side, settled by keyboard.

import { BookScreen } from "./screen.js";
import { api, make, tags } from "./dom.js";

const QUEUES = {
  disputed: ["Disputed", "No book has answers that differ, or a referral."],
  doubted: ["Doubted by the model", "An admin fills this queue with “Find doubtful labels” on the Models page."],
};
const ids = (genres) => (genres ? genres.split("|") : []);

class Reviewing {
  queue = "disputed";
  passed = [];
  history = [];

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
    await this.screen.loadSetup();
    this.screen.button("save").disabled = !this.screen.scheme.may_rule;
    await this.load({ refresh: true, book: Number(new URLSearchParams(location.search).get("book")) || null });
  }

  async load(request = {}) {
    try {
      const { waiting, case: found } = await api("review/next", { queue: this.queue, passed: this.passed, ...request });
      for (const [queue, [name]] of Object.entries(QUEUES)) {
        this.screen.button(queue).textContent = `${name} (${waiting[queue].toLocaleString()})`;
        this.screen.pressed(queue, queue === this.queue);
      }
      this.case = found;
      this.screen.say(found?.doubt ?? "");
      if (!found) return this.screen.showEmpty("Nothing to settle", this.passed.length ? "You have passed on the rest. Open the queue again to see them." : QUEUES[this.queue][1]);
      this.screen.show(found.book, { category: found.final.category, genres: ids(found.final.genres) });
      this.screen.pressed("gold", found.book.gold);
      this.drawVotes();
    } catch (error) {
      this.screen.say(error.message);
    }
  }

  drawVotes() {
    if (!this.case) return;
    const { answers, final } = this.case;
    const votes = answers.map((answer, index) => {
      const name = this.screen.pressed("names") ? `Annotator ${index + 1}` : answer.name;
      const remarks = [answer.kind === "refer" && "No genre fits.", answer.bad_cover && "Cover says nothing.", answer.bad_text && "Blurb says nothing.", answer.note];
      const head = make("div", { className: "spread" }, make("b", {}, name), index < 9 && make("kbd", {}, `Alt+${index + 1}`));
      return make("div", { className: "card vote", onclick: () => this.take(answer) }, head, tags(answer.names, answer.category), make("small", { className: "muted" }, remarks.filter(Boolean).join(" ")));
    });
    const source = final.label_source === "consensus" ? `Consensus, ${Math.round(100 * final.confidence)}% sure` : `Final (${final.label_source})`;
    const finalCard = final.genres && make("div", { className: "card vote final", onclick: () => this.take(final) }, make("b", {}, source), tags(final.names, final.category));
    this.screen.parts.votes.replaceChildren(...votes, finalCard || "");
  }

  take(answer) {
    if (answer?.genres) this.screen.picker.set({ category: answer.category, genres: ids(answer.genres) });
  }

  // One step at a time, so that a second Enter never rules on a book that the reviewer has not seen.
  async leave(step) {
    if (!this.screen.card || this.busy) return;
    this.busy = true;
    try {
      await step();
      this.history.push(this.screen.card.id);
      await this.load();
    } catch (error) {
      this.screen.say(`Not saved: ${error.message}`);
    }
    this.busy = false;
  }

  rule() {
    const { picker, parts, card } = this.screen;
    if (picker.missing) return this.screen.say(picker.missing);
    this.leave(() => api("review/ruling", { book: card.id, category: picker.category, genres: picker.genres, note: parts.note.value, gold: this.screen.pressed("gold") }));
  }
}

export function mount(root) {
  new Reviewing(root).start();
}
