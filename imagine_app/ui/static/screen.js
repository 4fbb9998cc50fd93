// What the labelling and review screens share: the book, the picker, the dialogs and the keyboard.

import { api, make } from "./dom.js";
import { Picker } from "./picker.js";

export class BookScreen {
  #covers = new Map();

  // `actions` are by name; `altKeys` give an action's name for a key's code.
  constructor(root, actions, altKeys, onChange = () => {}) {
    this.root = root;
    this.parts = Object.fromEntries([...root.querySelectorAll("[data-part]")].map((element) => [element.dataset.part, element]));
    this.picker = new Picker(this.parts, { onChange: () => (this.say(""), onChange()), onProblem: (text) => this.say(text) });
    this.actions = {
      help: () => this.parts.help.showModal(),
      guidelines: () => this.parts.guidelines.showModal(),
      note: () => this.parts.note.focus(),
      zoom: () => this.#zoom(),
      ...actions,
    };
    this.altKeys = { KeyG: "guidelines", KeyN: "note", KeyZ: "zoom", KeyS: "skip", ...altKeys };
    this.parts.note.addEventListener("input", onChange);
    document.addEventListener("keydown", (event) => this.#key(event) && event.preventDefault());
    root.addEventListener("click", ({ target }) => {
      if (target.matches("dialog, .zoom img")) target.closest("dialog").close();
      this.actions[target.closest("[data-action]")?.dataset.action]?.();
      if (target.closest("button, [role=option]") && !this.#dialog) this.parts.find.focus();
    });
  }

  async loadSetup() {
    this.scheme = await api("scheme");
    const { taxonomy, guidelines } = this.scheme;
    this.picker.setTaxonomy(taxonomy);
    this.parts.guidelines.querySelector("p").textContent = guidelines;
    const entries = [...taxonomy.categories.filter(({ id }) => id), ...taxonomy.genres];
    this.parts.guidelines.querySelector("table").replaceChildren(...entries.map((e) => make("tr", {}, make("th", {}, e.name ?? e.id), make("td", {}, e.definition))));
  }

  say(text) {
    this.parts.message.textContent = text;
  }

  button(action) {
    return this.root.querySelector(`button[data-action="${action}"]`);
  }

  pressed(action, value) {
    if (value !== undefined) this.button(action).ariaPressed = value;
    return this.button(action).ariaPressed === "true";
  }

  // Fetches and decodes covers ahead of time, so that the next book paints at once.
  preload(cards) {
    for (const card of cards.filter(({ id, cover }) => cover && !this.#covers.has(id))) {
      const image = make("img", { src: `api/covers/${card.id}` });
      image.decode().catch(() => this.#covers.delete(card.id));
      this.#covers.set(card.id, image);
    }
    for (const id of [...this.#covers.keys()].slice(0, -30)) this.#covers.delete(id);
  }

  show(card, labels) {
    const { cover, title, byline, blurb, main, empty, note, find } = this.parts;
    this.card = card;
    cover.hidden = !card.cover;
    cover.removeAttribute("src"); // never leave the last book's cover up while this one's loads
    if (card.cover) cover.src = `api/covers/${card.id}`;
    title.textContent = card.title || "No title";
    byline.textContent = [card.authors.join("; "), card.publisher].filter(Boolean).join(" · ");
    blurb.textContent = card.blurb || "No blurb.";
    blurb.scrollTop = 0;
    note.value = labels?.note ?? "";
    this.picker.set(labels ?? {});
    main.dataset.book = card.id;
    [main.hidden, empty.hidden] = [false, true];
    if (!this.#dialog) find.focus({ preventScroll: true });
  }

  showEmpty(heading, text) {
    const { main, empty } = this.parts;
    this.card = null;
    delete main.dataset.book;
    [main.hidden, empty.hidden] = [true, false];
    [empty.firstElementChild.textContent, empty.lastElementChild.textContent] = [heading, text];
  }

  get #dialog() {
    return this.root.querySelector("dialog[open]");
  }

  #zoom() {
    if (!this.card?.cover) return;
    this.parts.zoom.firstElementChild.src = `api/covers/${this.card.id}?side=1600`;
    this.parts.zoom.showModal();
  }

  #key(event) {
    const { key, code, altKey, target } = event;
    const { find, note, blurb } = this.parts;
    const command = event.ctrlKey || event.metaKey;
    const run = (name) => name in this.actions && (event.repeat || this.actions[name](), true);
    if (this.#dialog || event.isComposing || !this.scheme) return false;
    if (altKey && !command) return run(this.altKeys[code]);
    if (target === note) return (key === "Enter" || key === "Escape") && (find.focus(), true);
    if (command) return key.toLowerCase() === "z" && run("undo");
    if (key === "?") return run("help");
    if (!this.card || target.closest("a, nav")) return false;
    if (key === "PageDown" || key === "PageUp") return blurb.scrollBy(0, (key === "PageUp" ? -0.8 : 0.8) * blurb.clientHeight), true;
    if (this.picker.key(event)) return true;
    if (key === "Enter") return run("save");
    if (key.length === 1) find.focus();
    return false;
  }
}
