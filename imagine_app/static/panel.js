// A panel shows HTML that the server rendered, and reports clicks on it as its `click` event.

import { drawCharts } from "./charts.js";

export function mount(element, trigger, watch) {
  const report = (data) => trigger("click", data);
  let stopDrawing;
  function rendered() {
    stopDrawing?.();
    stopDrawing = drawCharts(element, report);
    element.querySelector("[data-reveal]")?.scrollIntoView({ behavior: "smooth", block: "start" });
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
}
