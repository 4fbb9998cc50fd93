// Choosing a category and genres, by keyboard or mouse.

import { make } from "./dom.js";

export class Picker {
  category = null;
  genres = [];
  #cursor = -1;

  constructor(parts, { onChange, onProblem }) {
    Object.assign(this, { parts, onChange, onProblem });
    parts.find.addEventListener("input", () => {
      this.#cursor = parts.find.value.trim() ? 0 : -1;
      this.#draw();
    });
  }

  setTaxonomy(taxonomy) {
    this.taxonomy = taxonomy;
    this.flat = taxonomy.categories[0].id === "";
    this.parts.categories.hidden = this.flat;
    this.categoryButtons = taxonomy.categories.map(({ id, definition }, index) =>
      make("button", { type: "button", role: "radio", tabIndex: -1, title: definition, onclick: () => this.#chooseCategory(id) }, id, make("kbd", {}, this.#letter(id)?.toUpperCase() ?? index + 1)),
    );
    this.parts.categories.replaceChildren(...this.categoryButtons);
    this.options = [...taxonomy.genres].sort((a, b) => a.name.localeCompare(b.name)).map((genre) => {
      const element = make("div", { role: "option", id: `genre-${genre.id}`, title: `${genre.name}: ${genre.definition}` }, genre.name);
      element.onclick = () => this.#toggle(genre);
      element.onmousemove = () => this.#define(genre);
      return { genre, element, words: genre.name.toLowerCase().split(/[^\p{L}\p{N}']+/u) };
    });
    this.parts.genres.replaceChildren(...this.options.map(({ element }) => element));
    this.set(this);
  }

  set({ category, genres } = {}) {
    this.category = this.flat ? "" : (this.taxonomy.categories.find(({ id }) => id === category)?.id ?? null);
    this.genres = (genres ?? []).filter((id) => this.options.some(({ genre }) => genre.id === id && this.#fits(genre)));
    this.#clearSearch();
  }

  get value() {
    return { category: this.category, genres: [...this.genres] };
  }

  names(ids) {
    return ids.map((id) => this.taxonomy.genres.find((genre) => genre.id === id)?.name ?? id);
  }

  get missing() {
    if (this.category === null) return `Choose ${this.taxonomy.categories.map(({ id }) => id).join(" or ")} first.`;
    return this.genres.length ? "" : "Choose at least one genre.";
  }

  // Returns whether the key was used.
  key({ key }) {
    const typed = this.parts.find.value.trim();
    const ids = this.taxonomy.categories.map(({ id }) => id);
    const byKey = ids[Number(key) - 1] ?? (this.category === null ? ids.find((id) => this.#letter(id) === key.toLowerCase()) : undefined);
    const step = { ArrowDown: 1, ArrowUp: -1, ArrowRight: 1, ArrowLeft: -1 }[key];
    const matches = this.#matches();
    if (!typed && byKey) this.#chooseCategory(byKey);
    else if (!typed && !this.flat && (key === "ArrowLeft" || key === "ArrowRight")) this.#chooseCategory(ids.at((ids.indexOf(this.category) + step) % ids.length));
    else if (this.category === null) return key.length === 1 && (this.onProblem(this.missing), true);
    else if (key === "ArrowDown" || key === "ArrowUp") {
      this.#cursor = (Math.max(this.#cursor, step < 0 ? 0 : -1) + step + matches.length) % (matches.length || 1);
      this.#draw();
    } else if (key === "Enter" && this.#cursor >= 0) {
      if (matches[this.#cursor]) this.#toggle(matches[this.#cursor].genre);
      else this.onProblem(`No genre matches “${typed}”.`);
    } else if (key === "Backspace" && !this.parts.find.value) {
      if (!this.genres.pop() && !this.flat) this.category = null;
      this.#changed();
    } else if (key === "Escape" && this.#cursor >= 0) this.#clearSearch();
    else return false;
    return true;
  }

  #letter(id) {
    return this.taxonomy.categories.filter((other) => other.id[0] === id[0]).length === 1 ? id[0]?.toLowerCase() : undefined;
  }

  #fits(genre) {
    return !genre.categories.length || this.category === null || genre.categories.includes(this.category);
  }

  // Names that start with the typed text come first, then names with a word that does.
  #matches() {
    const typed = this.parts.find.value.trim().toLowerCase();
    const rank = ({ genre, words }) => {
      const name = genre.name.toLowerCase();
      if (name.startsWith(typed) || words.join("").startsWith(typed)) return 0;
      return words.some((word) => word.startsWith(typed)) ? 1 : typed.length > 2 && name.includes(typed) ? 2 : -1;
    };
    return this.options.filter((option) => this.#fits(option.genre) && rank(option) >= 0).sort((a, b) => rank(a) - rank(b));
  }

  #chooseCategory(category) {
    this.set({ category, genres: this.genres });
    this.onChange();
  }

  #toggle(genre) {
    const most = this.taxonomy.max_genres;
    if (this.category === null) return this.onProblem(this.missing);
    if (this.genres.includes(genre.id)) this.genres = this.genres.filter((id) => id !== genre.id);
    else if (most === 1) this.genres = [genre.id];
    else if (this.genres.length < most) this.genres.push(genre.id);
    else return this.#clearSearch(), this.onProblem(`A book takes at most ${most} genres.`);
    this.#changed();
  }

  #changed() {
    this.#clearSearch();
    this.onChange();
  }

  #clearSearch() {
    this.parts.find.value = "";
    this.#cursor = -1;
    this.#draw();
  }

  #define(genre) {
    const chosen = this.names(this.genres).join(", ");
    this.parts.definition.replaceChildren(...(genre ? [make("b", {}, `${genre.name}: `), genre.definition] : chosen ? [make("b", {}, "Chosen: "), chosen] : []));
  }

  #draw() {
    const matches = this.#matches();
    const current = matches[this.#cursor];
    this.categoryButtons.forEach((button, index) => (button.ariaChecked = this.taxonomy.categories[index].id === this.category));
    for (const option of this.options) {
      option.element.hidden = !this.#fits(option.genre);
      option.element.ariaSelected = this.genres.includes(option.genre.id);
      option.element.className = option === current ? "current" : this.category === null || !matches.includes(option) ? "dimmed" : "";
    }
    current?.element.scrollIntoView({ block: "nearest" });
    this.parts.find.setAttribute("aria-activedescendant", current?.element.id ?? "");
    this.parts.find.placeholder = this.category === null ? this.missing : `Type to find a genre, Enter to take it (${this.genres.length} of at most ${this.taxonomy.max_genres})`;
    this.#define(current?.genre);
  }
}
