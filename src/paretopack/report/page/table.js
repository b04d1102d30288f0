// The table of points, and the findings.

const FIRST_ROWS = 100;

function remarks(point) {
  const all = [
    !isValid(point) && "INVALID",
    point.failedShare && `${percent(point.failedShare)} FAILED`,
    view.curves.some((curve) => curve.dominated.has(point)) && "dominated",
    point.ceiling && point.kind !== "offline" && "elected as Offline",
    point.trial && "trial",
    point.held_back && "HELD BACK by a rate limit",
    point.basis === "steady_state" && "steady window",
  ];
  return all.filter(Boolean).join(", ");
}

function showTable() {
  const most = kept.get("rows") === "all" ? Infinity : FIRST_ROWS;
  const points = view.curves.flatMap((curve) => curve.listed);
  const steady = (point) => (point.kind === "offline" ? "Offline" : point.rate ? `${point.rate}/s` : whole(point.concurrency));
  const load = (point) => (point.trace_speed ? `x${point.trace_speed}` : steady(point) + (point.gap_cv ? ` CV ${point.gap_cv}` : ""));
  const measured = (title, of) => ({ title, cell: (point) => figure(of(point)) });
  const slo = points.some((point) => point.goodput);
  const metered = points.some((point) => point.energy);
  const kind = shownKind();
  const joules = (point) => point.energy?.joules_per_sample ?? point.energy?.joules_per_output_token;
  const columns = [
    results.length > 1 && { title: "System", style: "left wraps", cell: (point) => point.result.label },
    { title: points.some((point) => point.trace_speed) ? "Load" : points.some((point) => point.rate) ? "Concurrency or rate" : "Concurrency", cell: (point) => runLink(point, load(point)) },
    measured(kind.rate, (point) => point.throughput),
    points.some((point) => point.audio_s_per_s) && measured("Seconds of audio a second", (point) => point.audio_s_per_s),
    { title: "Share of peak", cell: (point) => percent(point.share) },
    kind.speed && measured(kind.speed, (point) => point.speed),
    measured(delayTitle(kind), (point) => point.delay),
    measured("Latency P99 (ms)", (point) => point.tail),
    slo && measured("Goodput (requests/s)", (point) => point.goodput?.qps),
    slo && { title: "SLO", cell: ({ goodput }) => (!goodput ? "–" : goodput.met ? "met" : "missed") },
    metered && measured("Measured power (W)", (point) => point.energy?.mean_watts),
    metered && { title: `J per ${kind.unit}`, cell: (point) => joules(point)?.toLocaleString("en-US", { maximumSignificantDigits: 3 }) ?? "–" },
    metered && { title: "Metered", style: "left wraps", cell: (point) => point.energy?.metered ?? "–" },
    { title: "Requests", cell: (point) => whole(point.requests.issued) },
    { title: "Failed", cell: (point) => whole(point.requests.failed) },
    { title: "Accuracy", style: "narrow", cell: (point) => scoresCell(point.accuracy || "–", Object.values(point.percents)) },
    kind.speed && { title: "Region", style: "left", cell: (point) => regionName(point.region) ?? "–" },
    { title: "Remarks", style: "left narrow", cell: remarks },
  ];
  byId("points").replaceChildren(grid(columns.filter(Boolean), points.slice(0, most)));
  Object.assign(byId("more"), { hidden: points.length <= most, textContent: `Show all ${whole(points.length)} points` });
  const limited = view.curves.map((curve) => curve.result).filter((result) => result.slo);
  byId("slos").replaceChildren(...limited.map((result) => element("p", {}, `SLO of ${result.label}: ${result.slo}. ${result.search ?? ""}`)));
  const rationed = view.curves.map((curve) => curve.result).filter((result) => result.rate_limits);
  byId("slos").append(...rationed.map((result) => element("p", {}, `Rate limits of ${result.label}: ${result.rate_limits}`)));
}

function showFindings() {
  const ofOne = ({ result }) => folded(`${result.label}: ${counted(result.findings.length, "finding")}`, () => findingList(result.findings));
  const listed = view.curves.length === 1 ? [findingList(view.curves[0].result.findings)] : view.curves.map(ofOne);
  const about = "An error is a reason why MLCommons would not accept a result.";
  byId("findings").replaceChildren(element("h2", {}, "Findings"), element("p", { class: "soft small" }, about), ...listed);
}
