// A panel shows HTML that the server rendered, and reports clicks on it as its `click` event.
// Buttons that not every role may press send `select` or `submit`; the latter also lists the ticked books.
// This is the body of Gradio's `js_on_load`, not a module, so that the very first click is heard.

const report = (data) => trigger("click", data);
let stopDrawing;

async function rendered() {
  for (const tick of element.querySelectorAll(".tick input")) tick.checked = false; // Gradio reuses them for other rows
  element.querySelector("[data-reveal]")?.scrollIntoView({ behavior: imagine.scrolling(), block: "start" });
  if (!element.querySelector("[data-figure]")) return;
  const { drawCharts } = await import(new URL("ui/charts.js", document.baseURI));
  stopDrawing?.();
  stopDrawing = drawCharts(element, report);
}

element.addEventListener("click", (event) => {
  const source = event.target.closest("[data-click], [data-submit], [data-select], .tick");
  const ticks = [...element.querySelectorAll(".tick input[value]")];
  if (source?.dataset.click) report(JSON.parse(source.dataset.click));
  else if (source?.dataset.select) trigger("select", JSON.parse(source.dataset.select));
  else if (source?.dataset.submit) {
    const books = ticks.filter((tick) => tick.checked).map((tick) => Number(tick.value));
    trigger("submit", { books, ...JSON.parse(source.dataset.submit) });
  } else if (event.target.matches(".tick input:not([value])")) for (const tick of ticks) tick.checked = event.target.checked;
});
element.addEventListener("change", ({ target }) => {
  if (target.dataset.change) report({ ...JSON.parse(target.dataset.change), value: target.value });
});
watch("value", rendered);
rendered();
