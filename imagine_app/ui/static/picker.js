// Choosing a category, genres and the nodes under them, by keyboard or mouse.

import { make } from "./dom.js";
import { NodeTree } from "./node_tree.js";

const MOST_RESULTS = 40;
const MOST_LISTED = 200; // genres, or children of one node

export class Picker {
  category = null;
  #chosen = []; // nodes in the order of choosing, each after its ancestors
  #offered = []; // those that the arrow keys go through
  #cursor = -1;

  constructor(parts, { onChange, onProblem }) {
    Object.assign(this, { parts, onChange, onProblem });
    parts.find.addEventListener("input", () => {
      this.#cursor = this.#typed ? 0 : -1;
      this.#draw();
    });
  }

  setTaxonomy(taxonomy) {
    const before = this.value;
    this.taxonomy = taxonomy;
    this.tree = new NodeTree(taxonomy);
    this.flat = taxonomy.categories[0].id === "";
    this.parts.categories.hidden = this.flat;
    this.categoryButtons = taxonomy.categories.map(({ id, definition }, index) =>
      make("button", { type: "button", role: "radio", tabIndex: -1, title: definition, onclick: () => this.#chooseCategory(id) }, id, make("kbd", {}, this.#letter(id)?.toUpperCase() ?? index + 1)),
    );
    this.parts.categories.replaceChildren(...this.categoryButtons);
    this.parts.genres.classList.toggle("compact", this.tree.isDeep);
    this.set(before);
  }

  // `genres` are keys of any depth. Of a node that is gone, or is not for the category, the ancestors stay.
  set({ category, genres } = {}) {
    this.category = this.flat ? "" : (this.taxonomy.categories.find(({ id }) => id === category)?.id ?? null);
    const keys = (genres ?? []).flatMap((key) => key.split("\t").map((_, depth, ids) => ids.slice(0, depth + 1).join("\t")));
    this.#chosen = [...new Set(keys)].map((key) => this.tree.nodes.get(key)).filter((node) => node && this.#fits(node));
    this.#clearSearch();
  }

  // A node implies its ancestors, so only the deepest are given.
  get value() {
    return { category: this.category, genres: this.#chosen.filter((node) => !this.#chosen.some(({ parent }) => parent === node)).map(({ key }) => key) };
  }

  // The genres, and the deepest nodes under them.
  names(keys) {
    const deepest = keys.filter((key) => !keys.some((other) => other.startsWith(`${key}\t`)));
    const shown = new Set(deepest.flatMap((key) => [key.split("\t")[0], key]));
    return [...shown].map((key) => this.tree.nodes.get(key)?.label ?? key.split("\t").at(-1));
  }

  get missing() {
    if (this.category === null) return `Choose ${this.taxonomy.categories.map(({ id }) => id).join(" or ")} first.`;
    return this.#chosen.length ? "" : "Choose at least one genre.";
  }

  // Returns whether the key was used.
  key({ key }) {
    const typed = this.#typed;
    const ids = this.taxonomy.categories.map(({ id }) => id);
    const byKey = ids[Number(key) - 1] ?? (this.category === null ? ids.find((id) => this.#letter(id) === key.toLowerCase()) : undefined);
    const step = { ArrowDown: 1, ArrowUp: -1, ArrowRight: 1, ArrowLeft: -1 }[key];
    const count = this.#offered.length;
    if (!typed && byKey) this.#chooseCategory(byKey);
    else if (!typed && !this.flat && (key === "ArrowLeft" || key === "ArrowRight")) this.#chooseCategory(ids.at((ids.indexOf(this.category) + step) % ids.length));
    else if (this.category === null) return key.length === 1 && (this.onProblem(this.missing), true);
    else if (key === "ArrowDown" || key === "ArrowUp") {
      this.#cursor = (Math.max(this.#cursor, step < 0 ? 0 : -1) + step + count) % (count || 1);
      this.#showCursor();
    } else if (key === "Enter" && this.#cursor >= 0) {
      if (this.#offered[this.#cursor]) this.#toggle(this.#offered[this.#cursor].node);
      else this.onProblem(`No genre matches “${typed}”.`);
    } else if (key === "Backspace" && !this.parts.find.value) {
      if (!this.#chosen.pop() && !this.flat) this.category = null;
      this.#changed();
    } else if (key === "Escape" && this.#cursor >= 0) this.#clearSearch();
    else return false;
    return true;
  }

  get #typed() {
    return this.parts.find.value.trim();
  }

  get #genreCount() {
    return this.#chosen.filter(({ parent }) => !parent).length;
  }

  #letter(id) {
    return this.taxonomy.categories.filter((other) => other.id[0] === id[0]).length === 1 ? id[0]?.toLowerCase() : undefined;
  }

  #fits(node) {
    return this.category === null || node.categories.includes(this.category);
  }

  #chooseCategory(category) {
    this.set({ ...this.value, category });
    this.onChange();
  }

  // Taking a node takes its ancestors, and dropping one drops what is under it.
  #toggle(node) {
    const most = this.taxonomy.max_genres;
    if (this.category === null) return this.onProblem(this.missing);
    if (this.#chosen.includes(node)) this.#chosen = this.#chosen.filter(({ path }) => !path.includes(node));
    else if (this.#chosen.includes(node.path[0]) || this.#genreCount < most) this.#chosen = [...new Set([...this.#chosen, ...node.path])];
    else if (most === 1) this.#chosen = [...node.path];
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

  #define(node) {
    const chosen = this.names(this.value.genres).join(", ");
    this.parts.definition.replaceChildren(...(node ? [make("b", {}, node.name + (node.definition ? ": " : "")), node.definition] : chosen ? [make("b", {}, "Chosen: "), chosen] : []));
  }

  // The options of the first `most` nodes, which are added to those that are offered.
  #options(nodes, most, withPath = false) {
    const elements = nodes.slice(0, most).map((node) => {
      const above = withPath && node.parent && make("small", {}, node.path.slice(0, -1).reverse().map(({ name }) => name).join(" ‹ "));
      const title = [node.path.map(({ name }) => name).join(" › "), node.definition].filter(Boolean).join(": ");
      const element = make("div", { role: "option", id: `option-${this.#offered.length}`, title }, node.code && make("code", {}, node.code), node.name, above);
      element.ariaSelected = this.#chosen.includes(node);
      element.onclick = () => this.#toggle(node);
      element.onmousemove = () => this.#define(node);
      element.onmouseleave = () => this.#define(this.#offered[this.#cursor]?.node);
      this.#offered.push({ node, element });
      return element;
    });
    return nodes.length > most ? [...elements, make("span", { className: "muted" }, `${(nodes.length - most).toLocaleString()} more: type to narrow them down`)] : elements;
  }

  // With text typed, the search's results. Otherwise the genres, and under them the children of each chosen node, latest first.
  #draw() {
    const { genres, narrower, find } = this.parts;
    const [typed, fits] = [this.#typed, (node) => this.#fits(node)];
    this.#offered = [];
    this.categoryButtons.forEach((button, index) => (button.ariaChecked = this.taxonomy.categories[index].id === this.category));
    const parents = typed ? [] : this.#chosen.filter(({ children }) => children.some(fits)).reverse();
    const groups = parents.map(({ name, children }) => make("div", { role: "group", ariaLabel: name }, make("span", { className: "muted" }, `${name} ›`), ...this.#options(children.filter(fits), MOST_LISTED)));
    narrower.replaceChildren(...(groups.length ? groups : [make("span", { className: "muted" }, "The sub-genres of what you choose show here. Typing finds them too.")]));
    narrower.hidden = Boolean(typed) || !this.tree.isDeep;
    narrower.scrollTop = 0;
    const listed = typed ? this.tree.search(typed, fits, (node) => this.#chosen.includes(node)) : this.tree.genres.filter(fits);
    genres.replaceChildren(...this.#options(listed, typed ? MOST_RESULTS : MOST_LISTED, Boolean(typed)));
    genres.classList.toggle("results", Boolean(typed));
    genres.classList.toggle("dimmed", this.category === null);
    find.placeholder = this.category === null ? this.missing : `Type to find a genre, Enter to take it (${this.#genreCount} of at most ${this.taxonomy.max_genres})`;
    this.#showCursor();
  }

  #showCursor() {
    const current = this.#offered[this.#cursor];
    for (const option of this.#offered) option.element.classList.toggle("current", option === current);
    current?.element.scrollIntoView({ block: "nearest" });
    this.parts.find.setAttribute("aria-activedescendant", current?.element.id ?? "");
    this.#define(current?.node);
  }
}
