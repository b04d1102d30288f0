// "What do I need?": the reader's limits and prices, and the table of answers.

const LIMITS = { ttft: "amount", speed: "amount", accuracy: "percent", failed: "percent", users: "count" };

// What the table shows, for its export.
const needs = { limits: {}, answers: [] };

function money(value, result) {
  if (value == null) return "–";
  return `${value < 1 ? value.toPrecision(3) : FORMATS[value < 1000 ? 2 : 0].format(value)} ${result.cost?.currency ?? ""}`.trim();
}

function tokenPrices({ per_million_input: input, per_million_cached_input: cached, per_million_output: output }) {
  return `by the million tokens: ${input} in, ${cached == null ? "" : `${cached} cached, `}${output} out,`;
}

function rentOrPay(rented, api) {
  const [system, other] = [rented.result, api.result];
  if (rented.price == null) return `Type the price of ${system.label} to see when it beats ${other.label}.`;
  if (!isSameCurrency(rented, api)) return `${system.label} and ${other.label} are priced in different currencies.`;
  const even = breakEven(rented, api);
  if (!even) return `${other.label} has no known cost above nothing, so renting ${system.label} cannot be set against it.`;
  if (even.share > 1) return `Renting ${system.label} never beats ${other.label}: busy all the time, it costs ${figure(even.share)} times as much.`;
  const daily = even.millionsPerDay.toLocaleString("en-US", { maximumSignificantDigits: 3 });
  return `Renting ${system.label} beats ${other.label} once it is busy for more than ${percent(even.share)} of the time: ${daily} million ${kindOf(system).unit}s a day.`;
}

function showBreakEven() {
  const api = cheapestApi(needs.answers);
  const rented = api ? needs.answers.filter(({ result, point }) => point && !result.byToken) : [];
  byId("break-even").replaceChildren(...rented.map((answer) => element("p", {}, rentOrPay(answer, api))));
}

// Only the limits that can matter for these results are offered. One that came with the address stays in view.
function readLimits() {
  const shown = view.curves.map((curve) => curve.result);
  const points = shown.flatMap((result) => result.points);
  const names = new Set(points.flatMap((point) => Object.keys(point.percents)));
  const limits = { own: byId("need-own").value === "met", on: offer("need-on", names, { all: "each dataset", usual: ALL }) };
  byId("need-own").parentElement.hidden = !shown.some((result) => result.slo) && !points.some((point) => point.misses_target);
  byId("need-accuracy").parentElement.hidden = !names.size && !kept.has("need-accuracy");
  byId("need-on").parentElement.hidden = names.size < 2;
  const faults = [];
  for (const [name, kind] of Object.entries(LIMITS)) {
    const input = byId(`need-${name}`);
    const { value, fault } = typed(input, name === "users" && !shownKind().speed ? "amount" : kind);
    limits[name] = value;
    if (fault) faults.push(`${labelOf(input)}: ${fault}`);
  }
  return { limits, faults };
}

function caveats({ answers, limits }) {
  const [shown, worse] = [answers.map((answer) => answer.result), lessAccurate(answers)];
  const slos = new Set(shown.map((result) => result.slo));
  const gap = ({ result, name, score, best }) => `${result.label} scores ${figure(score)}% on ${name}, and ${best.result.label} ${figure(best.score)}%`;
  return [
    worse.length && `Accuracy differs: ${worse.slice(0, 3).map(gap).join("; ")}${worse.length > 3 ? "; and more" : ""}. The order below ignores that.`,
    limits.own && slos.size > 1 && "These systems do not share one SLO, so they are not held to the same. For that, ignore the SLOs and type your own limits.",
  ];
}

// Typing a price changes only the costs, so that its field keeps the focus.
function costCells(answer) {
  const { result } = answer;
  const cells = { perMillion: element("span"), perUserHour: element("span"), perHour: element("span") };
  const name = `price.${result.key}`;
  const value = kept.get(name) ?? result.cost?.per_hour ?? "";
  const input = element("input", { "aria-label": `Price per hour of ${result.label}`, inputmode: "decimal", autocomplete: "off", value });
  const fault = element("div", { class: "fault", role: "status" });
  const update = () => {
    ({ value: answer.price, fault: fault.textContent } = result.byToken ? { fault: "" } : typed(input, "price"));
    const found = costs(answer, needs.limits.users);
    for (const [cost, cell] of Object.entries(cells)) cell.textContent = money(found[cost], result);
  };
  input.addEventListener("input", () => {
    keep({ [name]: input.value });
    update();
    showBreakEven();
    showScenarios();
  });
  update();
  return { ...cells, price: [result.byToken ? tokenPrices(result.cost) : input, result.cost && ` ${result.cost.currency}`, fault] };
}

const LONGEST_SCORES = 32;

// A long list would push the other columns out of view, so it is folded under its range.
function scoresCell(text, scores) {
  const known = scores.filter((score) => score != null);
  if (text.length <= LONGEST_SCORES || known.length < 2) return text;
  const range = new Set([Math.min(...known), Math.max(...known)].map((score) => `${figure(score)}%`));
  return folded(`${[...range].join(" to ")} in ${known.length} scores`, () => text);
}

// `brief` may shorten the list of scores.
function accuracyInWords(point, brief = (text) => text) {
  const { scores, missed, borrowed } = accuracyOf(point);
  const named = byId("need-on").length > 2;
  const each = [...scores].map(([name, score]) => (named ? `${name}: ` : "") + (score == null ? "not graded" : `${figure(score)}%`));
  return [brief(each.join("; ") || "not measured", [...scores.values()]), borrowed ? " (lowest of other points)" : "", missed ? ", MISSES its target" : ""];
}

const sloInWords = ({ result, point }) => (!result.slo ? "none set" : !point?.goodput ? "–" : point.goodput.met ? "met" : "MISSED");

function needColumns({ answers, limits: { users } }) {
  const [colours, some] = [theme(), (of) => answers.some(of)];
  const measured = (title, of) => ({ title, cell: ({ point }) => figure(point && of(point)) });
  const known = ({ title, of }) => some(({ point }) => point && of(point) != null) && measured(title, of);
  const kind = shownKind();
  const forUsers = kind.speed ? `for ${users ? counted(users, "user") : "your users"}` : `for ${users ? `${users.toLocaleString("en-US")} samples/s` : "your need"}`;
  const load = (point) => (point.rate ? `${point.rate}/s` : whole(point.concurrency));
  const columns = [
    { title: "System", style: "left wraps", cell: ({ result }) => [legendKey(result, colours), result.label] },
    { title: kind.speed ? "Concurrency" : "Load", cell: ({ point, none }) => (point ? [runLink(point, load(point)), point.held_back ? " (held back)" : ""] : none) },
    measured(kind.rate, (point) => point.throughput),
    kind.speed && measured(kind.speed, (point) => point.speed),
    measured(delayTitle(kind), (point) => point.delay),
    some(({ result }) => result.slo) && { title: "SLO", cell: sloInWords },
    byId("need-on").length > 1 && { title: "Accuracy", style: "narrow", cell: ({ point }) => (point ? accuracyInWords(point, scoresCell) : "–") },
    some(({ point }) => point?.failedShare) && { title: "Failed", cell: ({ point }) => percent(point?.failedShare) },
    known(THROUGHPUTS.accelerator()),
    known(THROUGHPUTS.kw()),
    kind.speed && some(({ point, fullest }) => point !== fullest) && { title: "Most users on one", cell: ({ fullest }) => (fullest ? runLink(fullest, whole(fullest.concurrency)) : "–") },
    { title: `Systems ${forUsers}`, cell: (answer) => whole(costs(answer, users).systems) },
    { title: some(({ result }) => result.byToken) ? "Price of one per hour, or of tokens" : "Price of one per hour", style: "narrow", cell: ({ cells }) => cells.price },
    { title: `Cost per ${kind.million}`, cell: ({ cells }) => cells.perMillion },
    kind.speed && { title: "Cost per user-hour", cell: ({ cells }) => cells.perUserHour },
    { title: `Cost per hour ${forUsers}`, cell: ({ cells }) => cells.perHour },
  ];
  return columns.filter(Boolean);
}

function showNeeds() {
  const { limits, faults } = readLimits();
  const answers = faults.length ? [] : view.curves.map((curve) => answerOf(curve, limits));
  answers.sort((a, b) => (b.point?.throughput ?? -1) - (a.point?.throughput ?? -1));
  Object.assign(needs, { limits, answers });
  for (const answer of answers) answer.cells = costCells(answer);
  say(byId("caveats"), [...faults, ...caveats(needs)]);
  byId("needs").replaceChildren(...(answers.length ? [grid(needColumns(needs), answers)] : []));
  byId("costs-csv").disabled = !answers.length;
  showBreakEven();
  showScenarios();
}
