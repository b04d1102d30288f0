// One point's run report.

function tiles(point) {
  const tile = (name, value, interval) =>
    element("div", {}, name, element("strong", {}, value), interval && `95%: ${interval.map(figure).join(" to ")}`);
  const [intervals, kind] = [point.ci95 ?? {}, kindOf(point.result)];
  return element("div", { class: "tiles" }, [
    tile(throughputTitle(kind), figure(point.throughput), intervals.system_tps),
    kind.speed && tile(kind.speed, figure(point.speed), !point.result.agentic && intervals.tps_per_user),
    tile(delayTitle(kind), figure(point.delay), intervals.ttft_p90_ms),
    !kind.speed && tile("Latency P99 (ms)", figure(point.tail)),
    tile("Share of its peak", percent(point.share)),
    tile("Failed requests", `${whole(point.requests.failed)} of ${whole(point.requests.issued)}`),
  ]);
}

function basisInWords(point) {
  if (point.result.sample) return `The figures are of the whole run. A sample is one ${point.result.sample}.`;
  if (!point.ci95) return "The figures are of the whole run. They have no confidence interval, which needs a steady window.";
  const total = figure(point.total?.system_tps);
  return `The figures are of the steady window, with 95% confidence intervals by batch means. The whole run gave ${total} tokens/s.`;
}

function timelineFigure(point, colours, width) {
  const { duration_s: end, last_issue_s: lastIssue, window_s: steady, ...series } = point.timeline;
  const step = end / series.in_flight.length;
  // A long warm-up would squeeze the run, so it is cut short.
  const start = -Math.min(point.warmup_s, end / 4);
  const stages = [
    ["Warm-up", start, 0],
    ...(steady ? [["Ramp", 0, steady[0]], ["Steady window", ...steady], ["After it", steady[1], lastIssue]] : [["Issuing", 0, lastIssue]]),
    ["Drain", lastIssue, end],
  ].filter(([, from, to]) => to > from);
  const bands = stages.map(([name, from, to], place) => {
    const fits = ((to - from) / (end - start)) * (width - 110) > 4 * name.length;
    return band(colours, fits ? name : "", from, to, { shaded: place % 2 === 0 });
  });
  const x = [...series.in_flight.keys(), series.in_flight.length].map((place) => place * step);
  const trace = (name, y, line, more) => ({ name, x, y: [...y, y.at(-1)], mode: "lines", line: { shape: "hv", ...line }, ...more });
  const failures = [...series.failed.entries()].filter(([, count]) => count);
  const [{ rate }, pace] = [kindOf(point.result), series.samples_per_s ?? series.tokens_per_s];
  const data = [
    pace && trace(rate, pace, { color: colours.series[0] }),
    trace("In flight", series.in_flight, { color: colours.series[1], dash: "dot" }, { yaxis: "y2" }),
    failures.length && {
      name: "Failures",
      x: failures.map(([place]) => (place + 0.5) * step),
      y: failures.map(([, count]) => count),
      yaxis: "y2",
      mode: "markers",
      marker: { symbol: "x", color: colours.ink },
    },
  ];
  const layout = layoutOf(colours, {
    xaxis: axis(colours, "Seconds since the first measured request", { range: [start, end], showgrid: false }),
    yaxis: axis(colours, rate, { rangemode: "tozero" }),
    yaxis2: axis(colours, "Requests", { rangemode: "tozero", overlaying: "y", side: "right", showgrid: false, tickmode: "auto" }),
    shapes: bands.map((made) => made.shape),
    annotations: bands.map((made) => made.label).filter((label) => label.text),
    margin: { l: 76, r: 64, t: 22, b: 44 },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.1, yanchor: "bottom" },
    hovermode: "x unified",
  });
  const words = stages.map(([name, from, to]) => `${name}: ${figure(name === "Warm-up" ? point.warmup_s : to - from)} s`);
  return { data: data.filter(Boolean), layout, words: words.join(" · ") };
}

const TRACKS = [
  ["Requests in the server", 1, { running: "Running", waiting: "Waiting" }],
  ["KV cache (%)", 100, { kv_usage: "Used" }],
  ["Preemptions/s", 1, { preemptions_total: "Preemptions" }],
  ["Cached prompt tokens/s", 1, { prefix_hit_tokens_total: "Hits" }],
  ["Prefix hit rate (%)", 100, { prefix_hit_rate: "Hit rate" }],
  ["Device in use (%)", 100, { utilization: "In use" }],
  ["Clock (MHz)", 1, { clock_mhz: "Clock" }],
  ["Temperature (°C)", 1, { temperature_c: "Temperature" }],
  ["Power (W)", 1, { power_w: "Power" }],
];

function panelsOf(timeline) {
  const panels = TRACKS.map(([title, scale, names]) => {
    const tracks = (timeline?.tracks ?? []).filter((track) => Object.hasOwn(names, track.signal) && track.mean.length);
    return { title, scale, names, tracks };
  });
  return panels.filter((panel) => panel.tracks.length);
}

// It takes the timeline's range and margins, so that a moment lies at the same place in both.
function trackFigure({ title, scale, names, tracks }, { duration_s: end }, { xaxis, margin }, colours) {
  const data = tracks.flatMap((track, place) => {
    const color = colours.series[place];
    const x = [...track.mean.keys(), track.mean.length].map((step) => (step * end) / track.mean.length);
    const trace = (values, line, more) => {
      const y = [...values, values.at(-1)].map((value) => (value == null ? null : value * scale));
      return { x, y, mode: "lines", line: { shape: "hv", color, ...line }, ...more };
    };
    const name = names[track.signal];
    const edge = (values, word) => trace(values, { width: 1 }, { name: `${name}, ${word}`, opacity: 0.45, showlegend: false });
    const main = trace(track.mean, { dash: place ? "dot" : "solid" }, { name });
    return track.low && track.high ? [main, edge(track.low, "lowest"), edge(track.high, "highest")] : [main];
  });
  const parts = Math.max(...tracks.map((track) => track.parts));
  const heading = parts > 1 ? `${title}: mean, lowest and highest of ${whole(parts)}` : title;
  const layout = layoutOf(colours, {
    margin: { l: margin.l, r: margin.r, t: 30, b: 24 },
    xaxis: axis(colours, "", { range: xaxis.range, showgrid: false }),
    yaxis: axis(colours, "", scale === 100 ? { range: [0, 105], dtick: 50 } : { rangemode: "tozero", nticks: 4 }),
    annotations: [{ text: heading, xref: "paper", x: 0, yref: "paper", y: 1, yanchor: "bottom", showarrow: false }],
    showlegend: tracks.length > 1,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", bgcolor: "rgba(0,0,0,0)" },
    hovermode: "x unified",
  });
  return { data, layout };
}

function histogramFigure({ title, bars: { edges, counts } }, colours) {
  const wide = edges[0] > 0 && edges.at(-1) > 20 * edges[0];
  const outline = { x: [edges[0], ...edges], y: [0, ...counts, 0], fill: "tozeroy", mode: "lines", hoverinfo: "skip" };
  const layout = layoutOf(colours, {
    margin: { l: 50, r: 12, t: 6, b: 40 },
    xaxis: axis(colours, title, wide ? logScale(edges[0], edges.at(-1)) : {}),
    yaxis: axis(colours, "Requests", { rangemode: "tozero" }),
  });
  return { data: [{ ...outline, line: { shape: "hv", width: 1.5, color: colours.series[0] } }], layout };
}

function percentileTable(point) {
  const fallback = [["TTFT", point.ttft_ms], ["TPOT", point.tpot_ms], ["Latency", point.latency_ms]].map(([name, known]) => ({
    title: `${name} (ms)`,
    values: [null, known.p50, known.p90, null, known.p99],
  }));
  const titles = ["Min", "P50", "P90", "P95", "P99", "P99.9", "Max", "Mean"];
  const columns = titles.map((title, place) => ({ title, cell: (row) => figure(row.values[place]) }));
  const lead = { title: point.spreads.length ? "Whole run" : "", style: "left", cell: (row) => row.title };
  return element("div", { class: "scroll", tabindex: 0 }, grid([lead, ...columns], point.spreads.length ? point.spreads : fallback));
}

function factSections(point) {
  const { result, facts } = point;
  const run = [
    ["Duration (s)", figure(point.duration_s)],
    ["Requests/s", figure(point.qps)],
    result.sample ? ["Samples", whole(point.samples)] : ["Output tokens", whole(point.output_tokens)],
    ["Mean in flight", figure(point.mean_in_flight)],
    ["Accelerators in use", whole(point.accelerators)],
    [`Provisioned power (kW)${point.power_estimated ? ", estimated" : ""}`, figure(point.power_kw)],
  ];
  const intervals = Object.entries(point.ci95 ?? {}).map(([name, ends]) => [`${name}, 95%`, ends.map(figure).join(" to ")]);
  const sections = [
    ["Run", run],
    ["Accuracy", facts.accuracy, "It was not taken at this point."],
    ["Failures by cause", facts.failures, point.requests.failed ? "The causes were not published." : "No request failed."],
    ["Steady state", [...facts.steady, ...intervals], "It was not looked for."],
    ["Server settings", facts.server, "None were disclosed."],
    ["Client health", facts.client, "The client tells nothing of its own."],
    ["Model and dataset", result.workload],
    ["System", result.system],
    ...result.nodes.map((node, place) => [`Node type ${place + 1}`, node, "Nothing is known of it."]),
  ];
  const section = ([title, listed, none]) =>
    element("section", {}, element("h3", {}, title), listed.length ? factList(listed) : element("p", { class: "soft" }, none));
  return element("div", { class: "columns" }, sections.map(section));
}

// An older summary names no ids. It names a point that is not in its tree at the start of the message.
const ownerOf = (finding) => (finding.audience ? null : /^At ((the|concurrency|Offline|\d)[^:]*): /.exec(finding.message)?.[1]);
const isGeneral = (finding) => !finding.point_ids.length && !finding.points.length && !ownerOf(finding);

function concerns(finding, point) {
  if (finding.point_ids.length) return finding.point_ids.includes(point.id);
  if (isOnCurve(point) || point.kind === "offline") return finding.points.includes(point.concurrency);
  const load = point.rate ? `${point.rate} requests/s` : `concurrency ${point.concurrency}`;
  return ownerOf(finding) === (point.trial ? `the trial at ${load}` : load);
}

// Of a finding at several points, an older summary kept the words and figures of only the first.
function worded(finding, point) {
  const quoted = Number(/^(?:Point |r)(\d+)\b/.exec(finding.message)?.[1] ?? point.concurrency);
  if (finding.points.length < 2 || quoted === point.concurrency) return finding;
  return { ...finding, message: `This check flagged this run too. Its details were kept only for concurrency ${whole(quoted)}.` };
}

function runFindings(point) {
  const { findings } = point.result;
  const own = findings.filter((finding) => concerns(finding, point)).map((finding) => worded(finding, point));
  const general = findings.filter(isGeneral);
  const rest = general.length > 0 && folded(`${counted(general.length, "finding")} about the whole result`, () => findingList(general));
  return element("section", {}, element("h3", {}, "Findings about this run"), findingList(own), rest);
}

const badgesOf = (result) => [...byId(`standing-${result.place}`).querySelectorAll(".badge")];

async function showRun(point) {
  const [dialog, colours, { result }] = [byId("run"), theme(), point];
  for (const old of dialog.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(old);
  const course = point.timeline?.in_flight.length && element("div", { class: "plot middle", role: "img", "aria-label": "Timeline" });
  const stages = element("p", { class: "soft small" }, course ? "" : "This result has no timeline.");
  const panels = course ? panelsOf(point.timeline) : [];
  const strips = panels.map(({ title }) => element("div", { class: "plot strip", role: "img", "aria-label": `${title} over time` }));
  const spreads = point.spreads.filter((spread) => spread.bars && spread.bars.counts.length > 1);
  const bars = spreads.map(({ title }) => element("div", { class: "plot low", role: "img", "aria-label": `Histogram of ${title}` }));
  dialog.replaceChildren(
    element(
      "div",
      { class: "heading" },
      element("h2", { id: "run-title" }, `${result.label}: ${loadName(point)}`),
      element("button", { onclick: () => dialog.close() }, "Close"),
    ),
    element("p", {}, badgesOf(result).map((badge) => [badge.cloneNode(true), " "]), basisInWords(point)),
    ...point.problems.map((problem) => element("p", { class: "status" }, `Invalid: ${problem}`)),
    tiles(point),
    element("section", {}, element("h3", {}, "Timeline"), course || null, strips, stages),
    element("section", {}, element("h3", {}, "Percentiles and distributions"), percentileTable(point), element("div", { class: "charts" }, bars)),
    factSections(point),
    runFindings(point),
  );
  hideTip();
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  if (course) {
    const made = timelineFigure(point, colours, course.clientWidth);
    stages.textContent = made.words;
    await draw(course, made);
    for (const [place, panel] of panels.entries()) await draw(strips[place], trackFigure(panel, point.timeline, made.layout, colours));
  }
  for (const [place, spread] of spreads.entries()) await draw(bars[place], histogramFigure(spread, colours));
}

// A tree may hold two runs of one load.
function runKey(point) {
  const earlier = point.result.points.filter((other) => other.id === point.id).indexOf(point);
  return `${point.id}${earlier ? `#${earlier + 1}` : ""} of ${point.result.key}`;
}

// Shows the run that the address names, or closes the one that is open.
function followRun() {
  const point = kept.has("run") && results.flatMap((result) => result.points).find((one) => runKey(one) === kept.get("run"));
  if (point) showRun(point);
  else byId("run").close();
}

function openRun(point) {
  keep({ run: runKey(point) }, { step: true });
  showRun(point);
}

const runLink = (point, text) =>
  element("button", { class: "link", "aria-label": `${point.result.label}, ${loadName(point)}: open the run`, onclick: () => openRun(point) }, text);
