// Saving a chart or the table. Each file says by itself what it shows, and how far that can be trusted.

function save(name, blob) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// All that the status row says of a result. A long name gets a line of its own.
function standingOf(result, chart) {
  const marks = [
    ...badgesOf(result).map(({ textContent: words }) => words[0].toLowerCase() + words.slice(1)),
    !result.signature && "signature not checked",
    result.points.some((point) => point.failedShare) && "with failed requests",
    view.curves.length > 1 && chart.x === "concurrency" && result === regionCurve().result && result.regions.length && "its regions are marked",
  ];
  const words = marks.filter(Boolean).join(", ");
  return `${plain(result.label)}:${result.label.length + words.length > 120 ? "<br>" : " "}${plain(words)}`;
}

function chartKeys(chart, colours) {
  const key = (name, mode, color, symbol, dash) => {
    const marker = { symbol, size: 9, color, line: { color, width: 1.5 } };
    return { x: [null], y: [null], name, mode, line: { color, dash }, marker };
  };
  const systems = view.curves.map(({ result }) => {
    const { colour, symbol, dash } = lookOf(result, colours);
    return key(standingOf(result, chart), "lines+markers", colour, symbol, dash);
  });
  const marks = [
    key(`A measured point${chart.x === "concurrency" ? "" : "; a number is its concurrency"}. A line keeps to the worse of two`, "markers", colours.soft, "circle"),
    view.curves.some((curve) => curve.dominated.size) && key(`Dominated: another point of that system beats it in throughput and ${shownKind().rival}`, "markers", colours.soft, "circle-open"),
    view.curves.some((curve) => !curve.points.every(isValid)) && key("An invalid run, which no line joins", "markers", colours.soft, "x-thin"),
  ];
  return [...systems, ...marks.filter(Boolean)];
}

async function exportChart(chart, format) {
  const [colours, width] = [theme(), 960];
  const { data, layout } = figureOf(chart, colours, width);
  const keys = chartKeys(chart, colours);
  const all = (kind) => [...new Set(view.curves.map(({ result }) => result[kind]))].join(" and ");
  const subtitle = { text: `${plain(`${all("model")} on ${all("dataset")}`)}<br>Not reviewed by MLCommons. ${unlike()}`, font: { size: 12 } };
  const title = { text: chart.caption.textContent, subtitle, x: 0.02, y: 0.97, yanchor: "top", font: { color: colours.ink } };
  const below = 70 + 20 * keys.flatMap((key) => key.name.split("<br>")).length;
  const legend = { x: 0, y: -0.15, yanchor: "top", maxheight: below };
  const whole = { ...layout, title, showlegend: true, legend, margin: { l: 84, r: 24, t: 110, b: below, autoexpand: false } };
  const picture = { data: [...data.map((trace) => ({ ...trace, showlegend: false })), ...keys], layout: whole };
  const png = format === "PNG";
  const options = { format: format.toLowerCase(), width, height: 500 + below, scale: png ? 2 : 1, imageDataOnly: true };
  const image = await (await plotly).toImage(picture, options);
  const content = png ? decoded(image) : image;
  save(`${chart.y}-${chart.x}.${options.format}`, new Blob([content], { type: png ? "image/png" : "image/svg+xml" }));
}

const percentiles = (name) => ["p50", "p90", "p99"].map((p) => [`${name}_${p}_ms`, (point) => point[`${name}_ms`][p]]);
const RESULT_COLUMNS = [
  ["system", ({ result }) => result.label],
  ...["organization", "model", "dataset", "status", "simulated"].map((name) => [name, ({ result }) => result[name]]),
  ["signature", ({ result }) => result.signature?.state],
  ["accelerator", ({ result }) => result.accelerators.join(" + ")],
  ...["software", "division"].map((name) => [name, ({ result }) => result[name]]),
];
const NOTES_COLUMN = results.some((result) => result.notes.length) ? [["notes", ({ result }) => result.notes.join("\n")]] : [];
const FIELDS = new Set(["system_tps", ...results.map((result) => kindOf(result).field)]);
const inField = (field, of) => (point) => (kindOf(point.result).field === field ? of(point) : null);
const PER_COLUMNS = [...FIELDS].flatMap((field) => [
  [`${field}_per_accelerator`, inField(field, (point) => point.perAccelerator)],
  [`${field}_per_kw`, inField(field, (point) => point.perKw)],
]);
const POINT_COLUMNS = [
  ...RESULT_COLUMNS,
  ...["kind", "trial", "concurrency", "rate", "region", "basis", "system_tps", "tps_per_user", "interactivity", "qps"].map(
    (name) => [name, (point) => point[name]],
  ),
  ...[
    ["speed", (point) => point.trace_speed],
    ...["gap_cv", "samples_per_s", "audio_s_per_s"].map((name) => [name, (point) => point[name]]),
  ].filter(([, of]) => results.some((result) => result.points.some(of))),
  ...["ttft", "tpot", "latency"].flatMap(percentiles),
  ["share_of_peak", (point) => point.share],
  ...PER_COLUMNS,
  ["goodput_qps", (point) => point.goodput?.qps],
  ["requests", (point) => point.requests.issued],
  ["failed", (point) => point.requests.failed],
  ["valid", isValid],
  ["accuracy", (point) => point.scores],
  ...NOTES_COLUMN,
];

const COSTS = { systems: "systems", cost_per_million: "perMillion", cost_per_user_hour: "perUserHour", cost_per_hour: "perHour" };
const LIMIT_COLUMNS = { limit_ttft_p90_ms: "ttft", limit_interactivity: "speed", limit_accuracy_percent: "accuracy", limit_accuracy_on: "on", limit_failed_percent: "failed", limit_own_targets: "own", users: "users" };

// Each row repeats the limits, since its figures mean nothing without them.
function costColumns({ limits, answers }) {
  const ofPoint = (name, of = (point) => point[name]) => [name, ({ point }) => point && of(point)];
  const even = (answer) => breakEven(answer, cheapestApi(answers));
  const kind = shownKind();
  const renamed = kind.speed ? {} : { limit_ttft_p90_ms: "limit_latency_p90_ms", users: "needed_samples_per_s" };
  return [
    ...RESULT_COLUMNS,
    ...Object.entries(LIMIT_COLUMNS).map(([name, limit]) => [renamed[name] ?? name, () => limits[limit]]),
    ["limit_concurrency_from", () => view.from || null],
    ["limit_concurrency_to", () => (view.to < Infinity ? view.to : null)],
    ["why_none", (answer) => answer.none],
    ...(kind.speed ? ["concurrency", "system_tps", "interactivity"] : ["concurrency", "rate", "samples_per_s"]).map((name) => ofPoint(name)),
    ofPoint(`${kind.delay.toLowerCase()}_p90_ms`, (point) => point.delay),
    ofPoint("failed_share", (point) => point.failedShare),
    ofPoint("accuracy", (point) => accuracyInWords(point).join("")),
    ["slo", ({ result }) => result.slo],
    ofPoint("slo_met", (point) => point.goodput?.met),
    ...PER_COLUMNS.map(([name, of]) => ofPoint(name, of)),
    ["most_users_on_one", ({ fullest }) => (kind.speed ? fullest?.concurrency : null)],
    ["currency", ({ result }) => result.cost?.currency],
    ["price_per_hour", (answer) => answer.price],
    ...["input", "cached_input", "output"].map((kind) => [`price_per_million_${kind}`, ({ result }) => result.cost?.[`per_million_${kind}`]]),
    ...Object.entries(COSTS).map(([name, cost]) => [name, (answer) => costs(answer, limits.users)[cost]]),
    ["break_even_against", (answer) => even(answer)?.api],
    ["break_even_busy_share", (answer) => even(answer)?.share],
    ["break_even_millions_per_day", (answer) => even(answer)?.millionsPerDay],
    ["rate_limits", ({ result }) => result.rate_limits],
    ofPoint("held_back"),
    ofPoint("promised_system_tps", (point) => point.promised_tps),
    ["trace", ({ result }) => result.traffic?.words],
    ...NOTES_COLUMN,
  ];
}

// A spreadsheet takes text that starts with one of these signs for a formula, unless an apostrophe leads.
function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  return `"${value.replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n])/, "'").replaceAll('"', '""')}"`;
}

function saveCsv(name, columns, rows) {
  const lines = [columns.map(([title]) => title), ...rows.map((row) => columns.map(([, of]) => csvCell(of(row))))];
  save(name, new Blob(["\ufeff", ...lines.map((cells) => `${cells.join(",")}\r\n`)], { type: "text/csv" }));
}

const exportPoints = () => saveCsv("points.csv", POINT_COLUMNS, view.curves.flatMap((curve) => curve.listed));
const exportCosts = () => saveCsv("costs.csv", costColumns(needs), needs.answers);
