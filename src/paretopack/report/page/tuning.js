// The charts of a search for settings.

const search = JSON.parse(byId("data").textContent);
const THROUGHPUT = (search.per_accelerator ? "Tokens/s per accelerator" : "Tokens/s") + (search.simulated ? " (simulated)" : "");
let marked = null;

// One trace for each setting. `across` names the figure on the x axis.
function trialTraces(colours, across, mode) {
  return search.settings.map(({ name }, place) => {
    const { colour, symbol, dash } = lookOf({ look: place }, colours);
    const own = search.trials.filter((trial) => trial.setting === place).sort((a, b) => a.concurrency - b.concurrency);
    const told = (trial) =>
      [plain(name), `Concurrency ${whole(trial.concurrency)}: ${plain(trial.outcome)}`, `${THROUGHPUT}: ${figure(trial.y)}`, `Per user: ${figure(trial.x)}`];
    return {
      name: plain(name),
      mode,
      x: own.map((trial) => trial[across]),
      y: own.map((trial) => trial.y),
      hovertext: own.map((trial) => told(trial).join("<br>")),
      hoverinfo: "text",
      opacity: marked === null || marked === place ? 1 : 0.15,
      line: { color: colour, width: 1.2, dash },
      marker: { color: colour, size: 9, symbol: own.map((trial) => (trial.sound ? symbol : `${symbol}-open`)) },
    };
  });
}

// The outline of the area under some points, from the y axis to the x axis.
function steps(points, more) {
  const corners = [];
  let height = 0;
  for (const { x, y } of [...points].sort((a, b) => b.x - a.x)) {
    if (y > height) corners.push([x, height], [x, (height = y)]);
  }
  corners.push([0, height]);
  return { mode: "lines", hoverinfo: "skip", x: corners.map(([x]) => x), y: corners.map(([, y]) => y), ...more };
}

function curveChart(colours) {
  const rings = {
    name: "points",
    mode: "markers+text",
    hoverinfo: "skip",
    x: search.points.map((point) => point.x),
    y: search.points.map((point) => point.y),
    text: search.points.map((point) => whole(point.concurrency)),
    textposition: "top right",
    textfont: { color: colours.ink },
    cliponaxis: false,
    marker: { symbol: "circle-open", size: 17, color: colours.ink },
  };
  const data = [
    steps(search.points, { name: "curve", fill: "tozeroy", fillcolor: `${colours.edge}22`, line: { color: colours.ink, width: 1.5 } }),
    steps(search.frontier, { name: "frontier", line: { color: colours.edge, width: 1.5, dash: "dot" } }),
    ...trialTraces(colours, "x", "markers"),
    rings,
  ];
  const fromZero = { rangemode: "tozero" };
  return { data, layout: layoutOf(colours, { xaxis: axis(colours, "Tokens/s per user", fromZero), yaxis: axis(colours, THROUGHPUT, fromZero) }) };
}

function loadChart(colours) {
  const levels = search.trials.map((trial) => trial.concurrency);
  const scale = levels.length ? logScale(Math.min(...levels), Math.max(...levels), 2) : {};
  const layout = layoutOf(colours, { xaxis: axis(colours, "Concurrency", scale), yaxis: axis(colours, THROUGHPUT, { rangemode: "tozero" }) });
  return { data: trialTraces(colours, "concurrency", "lines+markers"), layout };
}

async function show() {
  const colours = theme();
  byId("charts").setAttribute("aria-busy", "true");
  for (const button of byId("legend").children) button.setAttribute("aria-pressed", marked === Number(button.dataset.setting));
  for (const holder of document.querySelectorAll("[data-setting]")) {
    holder.querySelector(".key")?.remove();
    holder.prepend(legendKey({ look: Number(holder.dataset.setting) }, colours));
  }
  await Promise.all([draw(byId("curve"), curveChart(colours)), draw(byId("loads"), loadChart(colours))]);
  byId("charts").setAttribute("aria-busy", "false");
}

search.settings.forEach(({ name, wrong }, place) => {
  const onclick = () => {
    marked = marked === place ? null : place;
    show();
  };
  byId("legend").append(element("button", { "data-setting": place, onclick }, name, wrong && element("small", {}, " · rejected for its answers")));
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();
