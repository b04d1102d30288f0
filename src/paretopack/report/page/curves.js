// The results, and what follows from their figures. Nothing here touches the page.

const results = JSON.parse(byId("data").textContent);

const ratio = (value, by) => (value != null && by ? value / by : null);
const isValid = (point) => !point.problems.length;
const isAltered = (result) => result.signature?.state === "failed";
const isOnCurve = (point) => point.kind === "concurrency" && !point.trial && point.concurrency > 0;

for (const [place, result] of results.entries()) {
  result.kind = result.sample ? "samples" : result.agentic ? "agentic" : "single-turn";
  const official = result.points.filter((point) => isValid(point) && (isOnCurve(point) || point.ceiling));
  const peak = Math.max(0, ...official.map((point) => point[kindOf(result).field] ?? 0));
  result.place = place;
  result.name = result.label;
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
    const throughput = point[kindOf(result).field];
    Object.assign(point, {
      result,
      throughput,
      share: peakKnown ? ratio(throughput, peak) : peakStated ? point.tps_utilization : null,
      failedShare: ratio(point.requests.failed, point.requests.issued) ?? 0,
      // A rate limit lightens the load, so the pace of its answers is not that of its concurrency.
      speed: waits || point.held_back ? null : point.interactivity,
      delay: waits ? null : ((result.sample ? point.latency_ms : point.ttft_ms).p90 ?? null),
      tail: waits ? null : (point.latency_ms.p99 ?? null),
      perAccelerator: ratio(throughput, point.accelerators),
      perKw: ratio(throughput, point.power_kw),
    });
  }
}

function loadName(point) {
  if (point.kind === "offline") return "Offline";
  const steady = point.rate ? `${point.rate} requests/s` : `Concurrency ${whole(point.concurrency)}`;
  const load = point.trace_speed ? `Speed ${point.trace_speed}` : steady + (point.gap_cv ? `, gap CV ${point.gap_cv}` : "");
  return point.trial ? `${load} (trial)` : load;
}

// Those of one system that another of its points beats in both throughput and interactivity, or latency.
function dominated(points) {
  const pace = (point) => (point.result.sample ? ratio(1, point.delay) : point.speed);
  const rivals = points.filter((point) => isValid(point) && point.throughput != null && pace(point) != null);
  const beats = (a, b) =>
    a.throughput >= b.throughput && pace(a) >= pace(b) && (a.throughput > b.throughput || pace(a) > pace(b));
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
  // Without tokens, the points at arrival rates are of the curve too.
  const points = [...whole.filter(inRange), ...result.points.filter((point) => result.sample && point.rate)];
  return { result, points, listed, ceiling, dominated: dominated(points) };
}

function unlike() {
  const kinds = ["model", "dataset"].filter((kind) => new Set(view.curves.map(({ result }) => result[kind])).size > 1);
  return kinds.length ? `These results are for different ${kinds.join("s and ")}s, so their figures may not compare.` : "";
}

const labelsInWords = (some) => some.slice(0, 5).map((result) => result.label).join(", ") + (some.length > 5 ? " and more" : "");
