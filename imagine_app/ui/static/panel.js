// A panel shows HTML that the server rendered, and reports clicks on it as its `click` event.
// This is the body of Gradio's `js_on_load`, not a module, so that the very first click is heard.

const report = (data) => trigger("click", data);
let stopDrawing;

async function rendered() {
  element.querySelector("[data-reveal]")?.scrollIntoView({ behavior: imagine.scrolling(), block: "start" });
  if (!element.querySelector("[data-figure]")) return;
  const { drawCharts } = await import(new URL("ui/charts.js", document.baseURI));
  stopDrawing?.();
  stopDrawing = drawCharts(element, report);
}

element.addEventListener("click", (event) => {
  const source = event.target.closest("[data-click]");
  if (source) report(JSON.parse(source.dataset.click));
});
element.addEventListener("change", ({ target }) => {
  if (target.dataset.change) report({ ...JSON.parse(target.dataset.change), value: target.value });
});
watch("value", rendered);
rendered();
