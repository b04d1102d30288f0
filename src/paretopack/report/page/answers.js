// Each system's best measured point within the reader's limits, and what it costs. Nothing here touches the page.

// A limit is met by the figure or by what the page shows of it, so 233 admits the row that shows 233.0.
const asShown = (value) => Number(figure(value).replaceAll(",", ""));
const atMost = (value, limit) => limit == null || (value != null && Math.min(value, asShown(value)) <= limit);
const atLeast = (value, limit) => limit == null || (value != null && Math.max(value, asShown(value)) >= limit);

// Accuracy is often taken at only some points. The others go by the system's lowest score.
function accuracyOf(point) {
  const own = Object.entries(point.percents);
  if (own.length) return { scores: new Map(own), missed: point.misses_target, borrowed: false };
  const [scores, others] = [new Map(), point.result.points.filter((other) => isValid(other) && !other.trial)];
  for (const [name, score] of others.flatMap((other) => Object.entries(other.percents))) {
    if (score != null && score < (scores.get(name) ?? Infinity)) scores.set(name, score);
  }
  return { scores, missed: others.some((other) => other.misses_target), borrowed: scores.size > 0 };
}

function isAccurate(point, least, on) {
  const { scores } = accuracyOf(point);
  const judged = on === ALL ? [...scores.values()] : [scores.get(on)];
  return judged.length > 0 && judged.every((score) => atLeast(score, least));
}

function failsRarely({ requests: { failed, issued }, failedShare }, most) {
  return most == null || 100 * failed <= most * issued || Number.parseFloat(percent(failedShare)) <= most;
}

// Real requests arrive at random, and so they queue. A closed loop can meet the SLO at a rate at which they miss it.
function isBeyondArrivals({ result, rate, qps }) {
  return result.sample && !rate && result.points.some((other) => other.rate <= qps && other.rate && isValid(other) && other.goodput?.met === false);
}

// The first of these that leaves no point says why there is none. A figure that was not measured meets no limit.
function hurdles({ own, ttft, speed, accuracy, on, failed }) {
  return [
    ["no valid point", (point) => isValid(point) && point.throughput > 0],
    ["none meets them", (point) => atMost(point.delay, ttft) && (point.result.sample || atLeast(point.speed, speed))],
    ["too many requests failed", (point) => failsRarely(point, failed)],
    ["accuracy not measured", (point) => accuracy == null || isAccurate(point, 0, on)],
    ["accuracy too low", (point) => accuracy == null || isAccurate(point, accuracy, on)],
    ["misses its accuracy target", (point) => !own || !accuracyOf(point).missed],
    ["misses its SLO", (point) => !own || !point.result.slo || point.goodput?.met],
    ["misses its SLO at that arrival rate", (point) => !own || !isBeyondArrivals(point)],
  ];
}

// Where a curve flattens, noise decides the highest throughput. So users are counted at the highest concurrency.
// A point that a rate limit held back did not serve that many.
function answerOf({ result, points }, limits) {
  if (isAltered(result)) return { result, none: "signature failed" };
  if (!points.length) return { result, none: "no point in the range" };
  let within = points;
  for (const [none, clears] of hurdles(limits)) {
    within = within.filter(clears);
    if (!within.length) return { result, none };
  }
  const first = (order) => within.sort(order)[0];
  return {
    result,
    point: first((a, b) => b.throughput - a.throughput || b.concurrency - a.concurrency),
    fullest: within.filter((point) => !point.held_back).sort((a, b) => b.concurrency - a.concurrency)[0],
  };
}

const millionsPerHour = (point) => (point.throughput * 3600) / 1e6;
const product = (a, b) => (a == null || b == null ? null : a * b);

const perMillion = ({ result, point, price }) => (result.byToken ? point.per_million : product(price, 1 / millionsPerHour(point)));

// `needed` is in samples a second.
function costsOfSamples(answer, needed) {
  const systems = needed && !answer.result.byToken ? Math.ceil(needed / answer.point.throughput) : null;
  const perHour = answer.result.byToken ? product(perMillion(answer), product(needed, 3600 / 1e6)) : product(answer.price, systems);
  return { systems, perMillion: perMillion(answer), perHour };
}

// An API charges only for the users that there are, and a rented system for whole systems.
function costs(answer, users) {
  const { result, point, fullest, price } = answer;
  if (!point) return {};
  if (result.sample) return costsOfSamples(answer, users);
  if (!fullest) return { perMillion: perMillion(answer) };
  if (result.byToken) {
    const perUserHour = product(fullest.per_million, millionsPerHour(fullest) / fullest.concurrency);
    return { perMillion: point.per_million, perUserHour, perHour: product(perUserHour, users) };
  }
  const systems = users ? Math.ceil(users / fullest.concurrency) : null;
  return {
    systems,
    perMillion: perMillion(answer),
    perUserHour: product(price, 1 / fullest.concurrency),
    perHour: product(price, systems),
  };
}

// The cheapest API that meets the limits. Each rented system is set against it.
function cheapestApi(answers) {
  const price = ({ point }) => point.per_million ?? Infinity;
  return answers.filter(({ result, point }) => point && result.byToken).sort((a, b) => price(a) - price(b))[0];
}

const isSameCurrency = (rented, api) => (rented.result.cost ?? api.result.cost).currency === api.result.cost.currency;

// The share of the time that a rented system must be busy, to cost as much as the API does for the same tokens.
function breakEven(rented, api) {
  if (!api || rented.result.byToken || !isSameCurrency(rented, api)) return null;
  const share = ratio(costs(rented).perMillion, api.point.per_million);
  return share && { api: api.result.label, share, millionsPerDay: share * millionsPerHour(rented.point) * 24 };
}

// In points of a percent. Smaller gaps are common between runs of one system.
const WIDE_GAP = 5;

// The answers that score well below the best on one of their datasets.
function lessAccurate(answers) {
  const scores = answers
    .filter(({ point }) => point)
    .flatMap(({ result, point }) => [...accuracyOf(point).scores].map(([name, score]) => ({ result, name, score })))
    .filter(({ score }) => score != null)
    .sort((a, b) => a.score - b.score);
  const best = new Map(scores.map((one) => [one.name, one]));
  return scores.map((one) => ({ ...one, best: best.get(one.name) })).filter((one) => one.best.score - one.score > WIDE_GAP);
}
