// Elements and figures. A string only ever becomes a text node, so no name can become markup.

const byId = (id) => document.getElementById(id);

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  made.append(...children.flat(2).filter((child) => child != null && child !== false));
  return made;
}

const FORMATS = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);
const whole = (value) => (value == null ? "–" : FORMATS[0].format(value));
const percent = (share) => (share == null ? "–" : share > 0 && share < 0.001 ? "<0.1%" : `${FORMATS[1].format(share * 100)}%`);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

function figure(value) {
  if (value == null) return "–";
  if (value > 0 && value < 0.1) return value.toPrecision(2);
  return FORMATS[value >= 1000 ? 0 : value >= 10 ? 1 : 2].format(value);
}

const REGIONS = new Map([
  ["low_latency", "Low latency"],
  ["low_concurrency", "Low"],
  ["med_concurrency", "Medium"],
  ["high_concurrency", "High"],
  ["margin", "Margin"],
]);
const regionName = (region) => REGIONS.get(region) ?? region;

function factList(facts) {
  return element("dl", {}, facts.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

// Shows the lines that are not empty, or else hides the box.
function say(box, lines) {
  box.replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
  box.hidden = !box.children.length;
}

// A phone shows no scroll bar, so a box says when its table is wider. Saying so changes its size, which must wait.
const widths = new ResizeObserver((changes) => {
  const boxes = changes.map(({ target }) => target.closest(".scroll")).filter(Boolean);
  requestAnimationFrame(() => boxes.forEach((box) => box.classList.toggle("wide", box.scrollWidth > box.clientWidth)));
});
for (const one of document.querySelectorAll(".scroll")) widths.observe(one);

// A column has a `title`, a `cell` for a row, and perhaps a `style`.
function grid(columns, rows) {
  const head = columns.map(({ title, style = "" }) => element("th", { scope: "col", class: style }, title));
  const line = (row) => columns.map(({ title, cell, style = "" }) => element("td", { class: style, "data-title": title }, cell(row)));
  const table = element(
    "table",
    {},
    element("thead", {}, element("tr", {}, head)),
    element("tbody", {}, rows.map((row) => element("tr", {}, line(row)))),
  );
  widths.observe(table);
  return table;
}

// Its content is made when it is first opened.
function folded(title, content) {
  const box = element("details", {}, element("summary", {}, title));
  box.addEventListener("toggle", () => box.append(content()), { once: true });
  return box;
}

function findingList(findings) {
  const item = (finding) => {
    const where = finding.points.length ? `; concurrency ${finding.points.join(", ")}` : "";
    const lead = element("strong", {}, finding.severity === "error" ? "Error: " : "Warning: ");
    const about = element("small", {}, `${finding.source}, ${finding.rule}${where}. ${finding.remedy ?? ""}`);
    return element("li", {}, lead, finding.message, element("br"), about);
  };
  const list = (some) => (some.length ? element("ul", {}, some.map(item)) : element("p", { class: "soft" }, "None about the figures."));
  const paperwork = findings.filter((finding) => finding.paperwork);
  const title = element("summary", {}, `${counted(paperwork.length, "finding")} about MLPerf's rules for a submission`);
  const rest = paperwork.length > 0 && element("details", { class: "paperwork" }, title, list(paperwork));
  return element("div", {}, list(findings.filter((finding) => !finding.paperwork)), rest);
}
