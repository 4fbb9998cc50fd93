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

// A trace's bars, dots, cells, nodes or links: what each says, what a click on it reports, and where it is.
function marksOf(trace, curveNumber) {
  if (trace.type === "sankey") {
    const { node, link } = trace;
    const flow = (index) => `${node.label[link.source[index]]} to ${node.label[link.target[index]]}: ${link.value[index]}`;
    return [
      ...node.label.map((text, index) => ({ text, data: node.customdata[index] })),
      ...link.customdata.map((data, index) => ({ text: flow(index), data })),
    ];
  }
  if (trace.hoverinfo === "skip") return [];
  if (trace.type === "heatmap") {
    const cell = (y, x) => ({ text: trace.hovertext[y][x], data: trace.customdata?.[y][x], place: { xval: x, yval: y } });
    return trace.z.flatMap((row, y) => row.flatMap((value, x) => (value === null ? [] : [cell(y, x)])));
  }
  return trace.x.map((x, index) => ({
    text: trace.hovertext?.[index] ?? `${trace.name ?? ""} ${x}: ${trace.y[index]}`,
    data: trace.customdata?.[index],
    place: [{ curveNumber, pointNumber: index }],
  }));
}

// The arrow keys, Home and End go through a chart's marks, and Enter or Space clicks one.
function addKeyboard(element, marks, onClick) {
  const caption = Object.assign(document.createElement("p"), { className: "mark-caption", ariaLive: "polite" });
  const help = `Arrow keys go through the ${marks.length} values${onClick && marks.some(({ data }) => data) ? "; Enter lists the books" : ""}.`;
  let current = element.currentMark ?? -1; // outlasts a redrawing
  caption.textContent = help;
  element.querySelector(".mark-caption")?.remove();
  element.append(caption);
  Object.assign(element, { tabIndex: 0, role: "application", ariaLabel: `Chart. ${help}` });
  element.onblur = () => window.Plotly.Fx.unhover(element);
  element.onkeydown = (event) => {
    const [next, previous] = [Math.min(current + 1, marks.length - 1), Math.max(current - 1, 0)];
    const moves = { ArrowRight: next, ArrowDown: next, ArrowLeft: previous, ArrowUp: previous, Home: 0, End: marks.length - 1 };
    if (event.key in moves && marks.length) {
      const { text, place } = marks[(current = element.currentMark = moves[event.key])];
      caption.textContent = new DOMParser().parseFromString(text.replaceAll("<br>", ", "), "text/html").body.textContent;
      if (place) window.Plotly.Fx.hover(element, place);
    } else if (["Enter", " "].includes(event.key)) {
      if (marks[current]?.data) onClick?.(marks[current].data);
    } else return;
    event.preventDefault();
  };
}

async function draw(element, onClick) {
  const Plotly = await plotly();
  if (!element.clientWidth || !element.dataset.figure) return;
  // Gradio reuses the element for other figures, and empties it whenever the panel changes.
  const wanted = `${element.clientWidth} ${element.dataset.figure}`;
  if (element.firstChild && element.drawn === wanted) return;
  element.drawn = wanted;
  const { data, layout } = JSON.parse(element.dataset.figure);
  const style = getComputedStyle(element);
  const clear = "rgba(0,0,0,0)";
  for (const axis of [layout.xaxis, layout.yaxis]) axis.gridcolor = "rgba(140,145,165,0.2)";
  // A heat map's column names need 11 pixels each, beside 110 for its row names.
  if (110 + 11 * layout.xaxis.ticktext?.length > element.clientWidth) {
    Object.assign(layout.xaxis, { showticklabels: false, title: { text: "in the order of the rows" } });
  }
  const look = { width: element.clientWidth, paper_bgcolor: clear, plot_bgcolor: clear, font: { color: style.color, family: style.fontFamily, size: 12 } };
  if (layout.hovermode) look.hoverlabel = { bgcolor: style.getPropertyValue("--card") };
  const marks = data.flatMap(marksOf);
  await Plotly.newPlot(element, data, { ...layout, ...look }, { displayModeBar: false });
  element.on("plotly_click", ({ points: [point] }) => point.customdata && onClick?.(point.customdata));
  addKeyboard(element, marks, onClick);
}

// A figure is drawn when it first has a width, and again when that changes.
export function drawCharts(root, onClick) {
  const observer = new ResizeObserver((entries) => entries.forEach(({ target }) => draw(target, onClick)));
  for (const element of root.querySelectorAll("[data-figure]")) observer.observe(element);
  return () => observer.disconnect();
}
