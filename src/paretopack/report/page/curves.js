// The results, and what follows from their figures. Nothing here touches the page.

const results = JSON.parse(byId("data").textContent);

const ratio = (value, by) => (value != null && by ? value / by : null);
const isValid = (point) => !point.problems.length;
const isAltered = (result) => result.signature?.state === "failed";
const isOnCurve = (point) => point.kind === "concurrency" && !point.trial && point.concurrency > 0;

for (const [place, result] of results.entries()) {
  const official = result.points.filter((point) => isValid(point) && (isOnCurve(point) || point.ceiling));
  const peak = Math.max(0, ...official.map((point) => point.system_tps ?? 0));
  result.place = place;
  result.name = result.label;
  result.kind = result.agentic ? "agentic" : "single-turn";
  // In the address. A place would name another system once the comparison is made anew.
  result.key = results.some((other) => other !== result && other.label === result.label) ? `${result.label}, ${result.model}` : result.label;
  result.highest = Math.max(0, ...result.points.filter(isOnCurve).map((point) => point.concurrency));
  result.partial = result.highest > 0 && result.highest < result.max_concurrency;
  result.byToken = result.cost?.per_million_output != null;
  // The peak of a curve that stops short is known only to its submitter, who may have counted just these points too.
  const peakKnown = official.length > 1 && (!result.partial || official.some((point) => point.kind === "offline"));
  const peakStated = result.points.every((point) => point.tps_utilization !== 1);
  for (const point of result.points) {
    // Every Offline request waits its turn, so its latencies say nothing.
    const waits = point.kind === "offline";
    Object.assign(point, {
      result,
      share: peakKnown ? ratio(point.system_tps, peak) : peakStated ? point.tps_utilization : null,
      failedShare: ratio(point.requests.failed, point.requests.issued) ?? 0,
      // A rate limit lightens the load, so the pace of its answers is not that of its concurrency.
      speed: waits || point.held_back ? null : point.interactivity,
      ttft: waits ? null : (point.ttft_ms.p90 ?? null),
      perAccelerator: ratio(point.system_tps, point.accelerators),
      perKw: ratio(point.system_tps, point.power_kw),
    });
  }
}

function loadName(point) {
  if (point.kind === "offline") return "Offline";
  const steady = point.rate ? `${point.rate} requests/s` : `Concurrency ${whole(point.concurrency)}`;
  const load = point.trace_speed ? `Speed ${point.trace_speed}` : steady + (point.gap_cv ? `, gap CV ${point.gap_cv}` : "");
  return point.trial ? `${load} (trial)` : load;
}

// Those of one system that another of its points beats in both throughput and interactivity.
function dominated(points) {
  const rivals = points.filter((point) => isValid(point) && point.system_tps != null && point.speed != null);
  const beats = (a, b) =>
    a.system_tps >= b.system_tps && a.speed >= b.speed && (a.system_tps > b.system_tps || a.speed > b.speed);
  return new Set(rivals.filter((point) => rivals.some((other) => beats(other, point))));
}

// The corners of a staircase through pairs that are sorted by x. Between two, it keeps to the worse y.
function steps(pairs, worse) {
  const corners = pairs.slice(0, 1);
  for (const [x, y] of pairs.slice(1)) {
    const [lastX, lastY] = corners.at(-1);
    corners.push(worse(lastY, y) === lastY ? [x, lastY] : [lastX, y], [x, y]);
  }
  return corners;
}

// What is shown: one curve for each result that passes the filters, with its points within the range.
const view = { curves: [], marked: null, per: "system", from: 0, to: Infinity };

function curveOf(result) {
  const inRange = (point) => point.concurrency >= view.from && point.concurrency <= view.to;
  const whole = result.points.filter(isOnCurve).sort((a, b) => a.concurrency - b.concurrency);
  const listed = result.points.filter((point) => point.kind !== "concurrency" || inRange(point));
  const ceiling = result.points.find((point) => point.ceiling && isValid(point));
  const points = whole.filter(inRange);
  return { result, points, listed, ceiling, dominated: dominated(points) };
}

function unlike() {
  const kinds = ["model", "dataset"].filter((kind) => new Set(view.curves.map(({ result }) => result[kind])).size > 1);
  return kinds.length ? `These results are for different ${kinds.join("s and ")}s, so their figures may not compare.` : "";
}

const labelsInWords = (some) => some.slice(0, 5).map((result) => result.label).join(", ") + (some.length > 5 ? " and more" : "");
