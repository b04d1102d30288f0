// What each kind of result measures, and how that is named. No chart shows two kinds.

const OF_TOKENS = {
  rate: "Tokens/s",
  unit: "output token",
  million: "million tokens",
  field: "system_tps",
  speed: "Tokens/s per user",
  delay: "TTFT",
  demand: "Users at the same time",
  charts: [
    ["interactivity", "throughput", "Throughput against interactivity"],
    ["concurrency", "throughput", "Throughput against concurrency"],
    ["concurrency", "ttft", "TTFT P90 against concurrency"],
    ["concurrency", "interactivity", "Interactivity against concurrency"],
  ],
  rival: "interactivity",
};

const KINDS = {
  "single-turn": OF_TOKENS,
  agentic: { ...OF_TOKENS, speed: "End-to-end tokens/s per user" },
  samples: {
    rate: "Samples/s",
    unit: "sample",
    million: "million samples",
    field: "samples_per_s",
    speed: null,
    delay: "Latency",
    demand: "Samples a second that you need",
    charts: [
      ["latency", "throughput", "Throughput against latency P90"],
      ["tail", "throughput", "Throughput against latency P99"],
      ["concurrency", "throughput", "Throughput against concurrency"],
      ["concurrency", "latency", "Latency P90 against concurrency"],
    ],
    rival: "latency",
  },
};

const kindOf = (result) => KINDS[result?.kind ?? "single-turn"];
const shownKind = () => KINDS[byId("kind").value] ?? OF_TOKENS;
const throughputTitle = (kind) => `Throughput (${kind.rate.toLowerCase()})`;
const delayTitle = (kind) => `${kind.delay} P90 (ms)`;

// The page's fixed words that hold for only some kinds.
function showKind() {
  const kind = shownKind();
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = (part.dataset.for === "tokens") !== Boolean(kind.speed);
  byId("need-ttft").labels[0].firstChild.textContent = `${kind.delay} P90 at most (ms) `;
  byId("need-users").labels[0].firstChild.textContent = `${kind.demand} `;
}
