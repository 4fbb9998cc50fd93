// "My labels": the dialog in which a person finds and reopens their own answers.

import { api, make, tags } from "./dom.js";

export function myLabels(screen, reopen) {
  const { picker, parts: { mine: dialog } } = screen;
  const [search, list] = [dialog.querySelector("input"), dialog.querySelector(".mine-list")];
  let request = 0;
  let loading;

  function row(card) {
    const { kind, category, genres } = card.answer;
    const said = kind === "label" ? tags(picker.names(genres), category) : make("span", { className: "muted" }, kind === "skip" ? "Skipped" : "Referred");
    return make("button", { type: "button", onclick: () => (dialog.close(), reopen(card)) }, make("b", {}, card.title || "No title"), said);
  }

  async function load(page = 0) {
    const own = ++request;
    const found = await api(`my-labels?${new URLSearchParams({ search: search.value, page })}`)
      .then(async (reply) => (await screen.updateSetup([reply.versions[0], screen.setup.versions[1]]), reply))
      .catch((error) => ({ cards: [], error }));
    if (own !== request) return;
    const more = found.more && make("button", { type: "button", onclick: () => (more.remove(), load(page + 1)) }, "More");
    const rows = found.cards.map(row);
    if (!page) list.replaceChildren(...(rows.length ? [] : [make("p", { className: "muted" }, found.error?.message ?? "Nothing here.")]));
    list.append(...rows, more || "");
    if (page) rows[0]?.focus();
  }

  // Waits for the rows of what was typed. Typing more meanwhile cancels it.
  async function openFirst() {
    const own = request;
    await loading;
    if (own === request && dialog.open) list.querySelector("button")?.onclick();
  }

  search.addEventListener("input", () => (loading = load()));
  dialog.addEventListener("keydown", (event) => {
    const stops = [search, ...list.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(document.activeElement) + step]?.focus();
    else if (event.key === "Enter" && event.target === search) openFirst();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
  return () => {
    search.value = "";
    list.replaceChildren();
    screen.openDialog("mine");
    loading = load();
  };
}
