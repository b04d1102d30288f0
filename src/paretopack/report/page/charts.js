// The four official charts.

const MOST_CEILINGS = 3;
const THROUGHPUTS = {
  system: () => ({ of: (point) => point.throughput, title: throughputTitle(shownKind()) }),
  accelerator: () => ({ of: (point) => point.perAccelerator, title: `${shownKind().rate} per accelerator` }),
  kw: () => ({ of: (point) => point.perKw, title: `${shownKind().rate} per kW` }),
};
const delayMeasure = () => ({ of: (point) => point.delay, title: delayTitle(shownKind()), worse: Math.max });
const MEASURES = {
  concurrency: () => ({ of: (point) => point.concurrency, title: "Concurrency" }),
  throughput: () => THROUGHPUTS[view.per](),
  interactivity: () => ({ of: (point) => point.speed, title: shownKind().speed }),
  ttft: delayMeasure,
  latency: delayMeasure,
  tail: () => ({ of: (point) => point.tail, title: "Latency P99 (ms)", worse: Math.max }),
};
const CHARTS = OF_TOKENS.charts.map(() => ({})); // `nameCharts` gives each its measures

function seriesOf(chart, curve) {
  const [x, y] = [MEASURES[chart.x](), MEASURES[chart.y]()];
  const points = curve.points.filter((point) => x.of(point) != null && y.of(point) != null);
  const pairs = points.filter(isValid).map((point) => [x.of(point), y.of(point)]);
  const sign = x.worse ? -1 : 1;
  const beaten = ([a, b]) => pairs.some(([c, d]) => sign * c >= sign * a && d >= b && (c !== a || d > b));
  const joined = chart.x === "concurrency" ? pairs : pairs.filter((pair) => !beaten(pair));
  const corners = steps(joined.sort((a, b) => a[0] - b[0]), y.worse ?? Math.min);
  return { curve, points, xs: points.map(x.of), ys: points.map(y.of), corners };
}

// The concurrency beside each point of the Pareto curve that has room for it. `scale` is in pixels a unit.
function labelsOf({ curve, points, xs, ys }, scale) {
  const across = scale.log ? xs.map(Math.log10) : xs;
  const apart = (a, b) => Math.abs(across[a] - across[b]) * scale.x > 36 || Math.abs(ys[a] - ys[b]) * scale.y > 14;
  const placed = [];
  return points.map((point, place) => {
    if (curve.dominated.has(point) || !placed.every((other) => apart(place, other))) return "";
    placed.push(place);
    return point.rate ? `${point.rate}/s` : whole(point.concurrency);
  });
}

function tracesOf(series, colours, scale) {
  const { curve, points, xs, ys, corners } = series;
  const { colour, symbol, dash } = lookOf(curve.result, colours);
  const opacity = view.marked && view.marked !== curve.result ? 0.3 : 1;
  const line = { color: colour, width: 2, dash, simplify: false };
  const hollow = scale ? "rgba(0,0,0,0)" : colours.page; // on the Pareto chart it must not hide the point that beats it
  const symbols = points.map((point) => (isValid(point) ? symbol : "x-thin"));
  const fills = points.map((point) => (curve.dominated.has(point) ? hollow : colour));
  const labelled = scale && (view.curves.length === 1 || view.marked === curve.result);
  return [
    { mode: "lines", x: corners.map(([x]) => x), y: corners.map(([, y]) => y), line, opacity },
    {
      mode: labelled ? "markers+text" : "markers",
      x: xs,
      y: ys,
      text: labelled ? labelsOf(series, scale) : [],
      textposition: "top right",
      marker: { symbol: symbols, size: view.curves.length > 12 ? 6 : 9, color: fills, line: { color: colour, width: 1.5 } },
      opacity,
      cliponaxis: false,
    },
  ];
}

// Each system has regions of its own, so those of only one are marked.
const regionCurve = () => view.curves.find((curve) => curve.result === view.marked) ?? view.curves[0];

function regionBands(colours, low, high, width) {
  const [left, right] = [low / 1.3, high * 1.3];
  return (regionCurve()?.result.regions ?? []).flatMap(([region, first, last], place) => {
    const [from, to] = [Math.max(first - 0.5, left), Math.min(last + 0.5, right)];
    if (from >= to) return [];
    const room = (Math.log(to / from) / Math.log(right / left)) * (width - 70);
    const name = regionName(region);
    const made = band(colours, name, from, to, { shaded: place % 2 === 0, log: true });
    const longest = Math.max(...name.split(" ").map((word) => word.length));
    if (room < 5 * name.length) made.label.text = room > 3 * longest && longest < name.length ? plain(name).replace(" ", "<br>") : "";
    return [made];
  });
}

// A label that would touch the one above goes below its line.
function ceilings(colours, width) {
  const { of } = THROUGHPUTS[view.per]();
  const chosen = view.marked || view.curves.length > (width < 450 ? 1 : MOST_CEILINGS) ? [regionCurve()] : view.curves;
  const reached = chosen.filter((curve) => curve.ceiling && of(curve.ceiling) != null);
  return reached.sort((a, b) => of(b.ceiling) - of(a.ceiling)).map(({ result, ceiling }, place) => {
    const [y, { colour }] = [of(ceiling), lookOf(result, colours)];
    const whose = view.curves.length > 1 && width >= 450 ? `, ${result.label.length > 32 ? `${result.label.slice(0, 31)}…` : result.label}` : "";
    const text = plain(`Offline${ceiling.kind === "offline" ? "" : " (elected)"}${whose}: ${figure(y)}`);
    const close = place > 0 && of(reached[place - 1].ceiling) - y < 0.08 * of(reached[0].ceiling);
    return {
      y,
      shape: { type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, layer: "below", line: { color: colour, width: 1, dash: "dot" } },
      label: { text, y, xref: "paper", yanchor: close ? "top" : "bottom", showarrow: false, font: { size: 11, color: colour } },
    };
  });
}

function figureOf(chart, colours, width) {
  const series = view.curves.map((curve) => seriesOf(chart, curve));
  const [xs, ys] = [series.flatMap((one) => one.xs), series.flatMap((one) => one.ys)];
  const extras = chart.y === "throughput" ? ceilings(colours, width) : [];
  for (const { label } of extras) Object.assign(label, chart.x !== "interactivity" ? { x: 0 } : { x: 1 });
  const [lowest, highest] = [Math.min(...ys), Math.max(0, ...ys, ...extras.map((ceiling) => ceiling.y))];
  const fromZero = (most) => ({ type: "linear", range: [0, most * 1.12 || 1] });
  const isWide = (measure, low, high) => MEASURES[measure]().worse && low > 0 && high > 30 * low;
  const [left, right] = [Math.min(...xs), Math.max(0, ...xs)];
  const across = isWide(chart.x, left, right) ? logScale(left, right, 10, width < 450 ? 4 : 8) : fromZero(right);
  const byLoad = chart.x === "concurrency" && xs.length > 0;
  if (byLoad) extras.unshift(...regionBands(colours, Math.min(...xs), Math.max(...xs), width));
  const empty = { text: view.curves.length ? "Not measured, or not known" : "No result", xref: "paper", yref: "paper", showarrow: false };
  const layout = layoutOf(colours, {
    margin: { l: highest > 8000 ? 78 : 64, r: 16, t: 32, b: 44, autoexpand: false },
    xaxis: axis(colours, MEASURES[chart.x]().title, byLoad ? logScale(Math.min(...xs), Math.max(...xs), 2, width < 450 ? 5 : 8) : across),
    yaxis: axis(colours, MEASURES[chart.y]().title, isWide(chart.y, lowest, highest) ? logScale(lowest, highest) : fromZero(highest)),
    shapes: extras.map((extra) => extra.shape),
    annotations: xs.length ? extras.map((extra) => extra.label).filter((label) => label.text) : [empty],
  });
  const scale = chart.x !== "concurrency" && { log: across.type === "log", x: (width - 70) / (across.range[1] - across.range[0]), y: 230 / layout.yaxis.range[1] };
  return { series, data: series.flatMap((one) => tracesOf(one, colours, scale)), layout };
}

function showTip({ point, pixel: [x, y] }, plot) {
  const beaten = view.curves.some((curve) => curve.dominated.has(point));
  const marks = [point.region && `${regionName(point.region)} region`, beaten && "dominated", !isValid(point) && "INVALID"];
  const kind = kindOf(point.result);
  const facts = [
    [throughputTitle(kind), figure(point.throughput)],
    ["Share of its peak", percent(point.share)],
    kind.speed && [kind.speed, figure(point.speed)],
    [delayTitle(kind), figure(point.delay)],
    !kind.speed && ["Latency P99 (ms)", figure(point.tail)],
    point.perAccelerator && [THROUGHPUTS.accelerator().title, figure(point.perAccelerator)],
    point.perKw && [THROUGHPUTS.kw().title, figure(point.perKw)],
    point.requests.failed > 0 && ["Failed requests", whole(point.requests.failed)],
  ];
  const tip = byId("tip");
  const about = [loadName(point), ...marks.filter(Boolean)].join(", ");
  tip.replaceChildren(element("strong", {}, point.result.label), element("div", {}, about), factList(facts.filter(Boolean)));
  Object.assign(tip, { hidden: false });
  tip.style.left = "0";
  const box = plot.getBoundingClientRect();
  const [across, down] = [box.left + x, box.top + y];
  const left = across + 16 + tip.offsetWidth < innerWidth ? across + 16 : Math.max(across - 16 - tip.offsetWidth, 4);
  const top = down + 8 + tip.offsetHeight < innerHeight ? down + 8 : down - 8 - tip.offsetHeight;
  Object.assign(tip.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px` });
}

const hideTip = () => (byId("tip").hidden = true);

// Each system's marks, with their places in the chart.
function marksOf({ series, layout }) {
  const pixelOf = placing(layout);
  const marks = series.map(({ points, xs, ys }) => points.map((point, place) => ({ point, pixel: pixelOf(xs[place], ys[place]) })));
  return marks.filter((some) => some.length);
}

const REACH_PX = 20;

function listenToPointer(chart) {
  const { plot } = chart;
  const nearest = ({ clientX, clientY }) => {
    const { left, top } = plot.getBoundingClientRect();
    const distance = ({ pixel: [x, y] }) => Math.hypot(left + x - clientX, top + y - clientY);
    return chart.marks.flat().filter((mark) => distance(mark) < REACH_PX).sort((a, b) => distance(a) - distance(b))[0];
  };
  plot.addEventListener("mouseleave", hideTip);
  plot.addEventListener("mousemove", (event) => {
    const mark = nearest(event);
    plot.style.cursor = mark ? "pointer" : "";
    if (mark) showTip(mark, plot);
    else hideTip();
  });
  plot.addEventListener("click", (event) => {
    const mark = nearest(event);
    if (mark) openRun(mark.point);
  });
}

// Left and right go along a system's points, up and down from system to system.
function listenToKeys(chart) {
  const { plot } = chart;
  let [row, column] = [0, -1];
  plot.addEventListener("blur", hideTip);
  plot.addEventListener("keydown", (event) => {
    const along = chart.x === "interactivity" ? -1 : 1;
    const moves = { ArrowRight: [0, along], ArrowLeft: [0, -along], ArrowDown: [1, 0], ArrowUp: [-1, 0], Enter: [0, 0] };
    const [move, all] = [moves[event.key], chart.marks];
    if (event.key === "Escape") hideTip();
    if (!move || !all.length) return;
    event.preventDefault();
    row = (row + move[0] + all.length) % all.length;
    column = Math.min(Math.max(column + move[1], 0), all[row].length - 1);
    if (event.key === "Enter") openRun(all[row][column].point);
    else showTip(all[row][column], plot);
  });
}

function buildCharts() {
  for (const chart of CHARTS) {
    chart.plot = element("div", { class: "plot", tabindex: 0, role: "application" });
    chart.caption = element("span");
    chart.marks = [];
    listenToPointer(chart);
    listenToKeys(chart);
    chart.saving = ["SVG", "PNG"].map((format) => element("button", { onclick: () => exportChart(chart, format) }, format));
    byId("charts").append(element("figure", {}, element("figcaption", { class: "heading" }, chart.caption, chart.saving), chart.plot));
  }
  new ResizeObserver(([{ target }]) => CHARTS[0].width && CHARTS[0].width !== target.clientWidth && showCharts()).observe(CHARTS[0].plot);
}

function nameCharts() {
  for (const [place, [x, y, title]] of shownKind().charts.entries()) {
    const chart = Object.assign(CHARTS[place], { x, y, title });
    chart.plot.setAttribute("aria-label", `${title}. The arrows go from point to point, and Enter opens one.`);
    for (const button of chart.saving) button.setAttribute("aria-label", `Export ${title} as ${button.textContent}`);
  }
}

let drawing = 0;

// One chart at a time, so that typing stays quick. A newer call takes over.
async function showCharts() {
  const [turn, colours] = [++drawing, theme()];
  const simulated = view.curves.filter((curve) => curve.result.simulated).length;
  const mark = !simulated ? "" : simulated === view.curves.length ? " (simulated)" : " (some simulated)";
  byId("charts").setAttribute("aria-busy", "true");
  hideTip();
  nameCharts();
  await plotly;
  for (const chart of CHARTS) {
    await new Promise((resolve) => setTimeout(resolve));
    if (turn !== drawing) return;
    const { clientWidth: width, clientHeight: height } = chart.plot;
    const made = figureOf(chart, colours, width);
    Object.assign(made.layout, { width, height });
    Object.assign(chart, { width, marks: marksOf(made) });
    chart.caption.textContent = chart.title + mark;
    await drawOrSketch(chart.plot, made);
  }
  if (turn === drawing) byId("charts").setAttribute("aria-busy", "false");
}
