// What the labelling and review screens share: the book, the picker, the dialogs and the keyboard.

import { api, isAccessError, make } from "./dom.js";
import { DOUBLE_PRESS_MS, ignoreSecondClicks } from "./double_press.js";
import { Picker } from "./picker.js";

const LEAVE_THE_BOOK = ["save", "skip", "refer", "cancel"];
const MOST_DEFINED = 500; // nodes in the guidelines' table; of more, only the genres are listed
const MODIFIERS = ["Alt", "Control", "Meta", "Shift"];

// The browser keeps covers for a while, and an edit may have replaced this one.
const coverAddress = ({ id, revision }) => `api/covers/${id}?revision=${revision}`;

export class BookScreen {
  #covers = new Map();
  #touch = matchMedia("(pointer: coarse)").matches;
  #lastPress = null; // a key, or the action that was clicked
  #unseenUntil = 0;

  // `actions` are by name; `altKeys` give an action's name for a key's code.
  constructor(root, actions, altKeys, onChange = () => {}) {
    this.root = root;
    this.parts = Object.fromEntries([...root.querySelectorAll("[data-part]")].map((element) => [element.dataset.part, element]));
    this.picker = new Picker(this.parts, { onChange: () => (this.say(""), onChange()), onProblem: (text) => this.say(text) });
    this.actions = {
      help: () => this.openDialog("help"),
      guidelines: () => this.openDialog("guidelines"),
      note: () => this.parts.note.focus(),
      zoom: () => this.#zoom(),
      ...actions,
    };
    this.altKeys = { KeyG: "guidelines", KeyN: "note", KeyZ: "zoom", KeyS: "skip", ...altKeys };
    this.parts.note.addEventListener("input", onChange);
    this.parts.cover.addEventListener("error", () => (this.parts.cover.hidden = true));
    ignoreSecondClicks();
    addEventListener("keydown", ({ key, code }) => MODIFIERS.includes(key) || this.#notePress(key === "Enter" ? key : code), true);
    document.addEventListener("keydown", (event) => this.#key(event) && event.preventDefault());
    root.addEventListener("pointerdown", ({ pointerType }) => (this.#touch = pointerType === "touch"));
    root.addEventListener("click", ({ target, detail }) => {
      const action = target.closest("[data-action]")?.dataset.action;
      if (target.matches("dialog, .zoom img, [data-close]")) target.closest("dialog").close();
      if (detail) this.#notePress(action); // otherwise a key made the click
      this.#run(action);
      if (target.closest("button, [role=option]")) this.#focusSearch();
    });
  }

  // By default with the latest guidelines.
  async loadSetup(guideline) {
    const setup = await api(guideline ? `scheme?guideline=${guideline}` : "scheme");
    const { taxonomy, guidelines } = setup;
    this.setup = { ...setup, person: this.setup?.person ?? setup.person }; // the screen stays its first user's
    this.picker.setTaxonomy(taxonomy);
    this.parts.guidelines.querySelector("p").textContent = guidelines;
    const nodes = [...this.picker.tree.nodes.values()];
    const entries = [...taxonomy.categories.filter(({ id }) => id), ...(nodes.length > MOST_DEFINED ? this.picker.tree.genres : nodes)];
    this.parts.guidelines.querySelector("table").replaceChildren(...entries.map((e) => make("tr", { className: e.parent ? "under" : "" }, make("th", {}, e.name ?? e.id), make("td", {}, e.definition))));
  }

  // Fetches the taxonomy and the guidelines if the server's `versions` are others. Returns whether they were.
  async updateSetup(versions) {
    const changed = String(versions) !== String(this.setup.versions);
    if (changed) await this.loadSetup(versions[1]);
    return changed;
  }

  openDialog(name) {
    this.parts[name].showModal();
    if (!this.#touch) this.parts[name].querySelector("input")?.focus();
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
      const image = make("img", { src: coverAddress(card) });
      image.decode().catch(() => this.#covers.delete(card.id));
      this.#covers.set(card.id, image);
    }
    for (const id of [...this.#covers.keys()].slice(0, -30)) this.#covers.delete(id);
  }

  show(card, labels) {
    const { cover, title, byline, blurb, main, empty, note } = this.parts;
    this.card = card;
    cover.hidden = !card.cover;
    cover.removeAttribute("src"); // never leave the last book's cover up while this one's loads
    if (card.cover) cover.src = coverAddress(card);
    title.textContent = card.title || "No title";
    byline.textContent = [card.authors.join("; "), card.publisher].filter(Boolean).join(" · ");
    blurb.textContent = card.blurb || "No blurb.";
    blurb.scrollTop = 0;
    note.value = labels?.note ?? "";
    this.picker.set(labels ?? {});
    main.dataset.book = card.id;
    [main.hidden, empty.hidden] = [false, true];
    this.#unseenUntil = performance.now() + DOUBLE_PRESS_MS;
    this.#scrollToTop();
    this.#focusSearch();
  }

  showEmpty(heading, text, signIn = false) {
    const { main, empty } = this.parts;
    this.card = null;
    delete main.dataset.book;
    [main.hidden, empty.hidden] = [true, false];
    [empty.querySelector("h2").textContent, empty.querySelector("p").textContent] = [heading, text];
    empty.querySelector("a").hidden = !signIn;
    this.#scrollToTop();
  }

  // In place of the book, why the work cannot go on.
  showFailure(error, more = "") {
    this.say("");
    this.parts.withdraw?.close();
    if (error.status === 401) this.showEmpty("You are signed out", `Your session has ended, or your account was deactivated. ${more}`, true);
    else this.showEmpty(isAccessError(error) ? "Your role has changed" : "The server cannot be reached", `${error.message} ${more}`);
  }

  #scrollToTop() {
    if (this.root.getBoundingClientRect().top < 0) this.root.scrollIntoView();
  }

  // On a touch screen the focus would raise the keyboard.
  #focusSearch() {
    if (!this.#touch && !this.#dialog) this.parts.find.focus({ preventScroll: true });
  }

  // A book counts as unseen for a moment after it appears, unless another key or button than the last is pressed.
  #notePress(press) {
    if (press !== this.#lastPress) this.#unseenUntil = 0;
    this.#lastPress = press;
  }

  #run(name) {
    const now = performance.now();
    if (LEAVE_THE_BOOK.includes(name) && now < this.#unseenUntil) this.#unseenUntil = now + DOUBLE_PRESS_MS;
    else this.actions[name]?.();
  }

  get #dialog() {
    return this.root.querySelector("dialog[open]");
  }

  #zoom() {
    if (!this.card?.cover) return;
    this.parts.zoom.firstElementChild.src = `${coverAddress(this.card)}&side=1600`;
    this.openDialog("zoom");
  }

  #key(event) {
    const { key, code, altKey, target } = event;
    const { find, note, blurb } = this.parts;
    const command = event.ctrlKey || event.metaKey;
    const run = (name) => name in this.actions && (event.repeat || this.#run(name), true);
    if (this.#dialog || event.isComposing || !this.setup) return false;
    if (altKey && !command) return run(this.altKeys[code]);
    if (target === note) return (key === "Enter" || key === "Escape") && (find.focus(), true);
    if (command) return key.toLowerCase() === "z" && run("undo");
    if (key === "?") return run("help");
    if (!this.card || target.closest("a, nav")) return false;
    if (key === "PageDown" || key === "PageUp") return blurb.scrollBy(0, (key === "PageUp" ? -0.8 : 0.8) * blurb.clientHeight), true;
    if (this.picker.key(event)) return true;
    if (key === "Enter") return run("save");
    if (key === "Escape") return run("cancel");
    if (key.length === 1) find.focus();
    return false;
  }
}
