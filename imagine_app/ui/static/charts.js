// Draws the Plotly figures that the server put into `data-figure` attributes, in the page's colours.

let loading;

function plotly() {
  loading ??= window.Plotly
    ? Promise.resolve()
    : new Promise((onload, onerror) => {
        document.head.append(Object.assign(document.createElement("script"), { src: "ui/plotly/plotly.min.js", onload, onerror }));
      });
  return loading.then(() => window.Plotly);
}

async function draw(element, onClick) {
  const Plotly = await plotly();
  if (!element.clientWidth || !element.dataset.figure) return;
  const { data, layout } = JSON.parse(element.dataset.figure);
  const style = getComputedStyle(element);
  const clear = "rgba(0,0,0,0)";
  for (const axis of [layout.xaxis, layout.yaxis]) axis.gridcolor = "rgba(140,145,165,0.2)";
  const look = { width: element.clientWidth, paper_bgcolor: clear, plot_bgcolor: clear, font: { color: style.color, family: style.fontFamily, size: 12 } };
  if (layout.hovermode) look.hoverlabel = { bgcolor: style.getPropertyValue("--card") };
  await Plotly.newPlot(element, data, { ...layout, ...look }, { displayModeBar: false });
  element.on("plotly_click", ({ points: [point] }) => point.customdata && onClick?.(point.customdata));
}

// A figure is drawn when it first has a width, and again when that changes.
export function drawCharts(root, onClick) {
  const observer = new ResizeObserver((entries) => entries.forEach(({ target }) => draw(target, onClick)));
  for (const element of root.querySelectorAll("[data-figure]")) observer.observe(element);
  return () => observer.disconnect();
}
