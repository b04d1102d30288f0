// The whole page, drawn from its address.

function notices(others) {
  const shown = view.curves.map((curve) => curve.result);
  const lengths = shown.map(({ points: [point] }) => point && ratio(point.output_tokens, point.requests.issued - point.requests.failed)).filter(Boolean);
  const lacking = shown.filter((result) => result.points.every((point) => THROUGHPUTS[view.per]().of(point) == null));
  const failing = view.curves.filter((curve) => curve.listed.some((point) => point.failedShare)).map((curve) => curve.result);
  const partial = shown.filter((result) => result.partial);
  const stop = ({ label, highest, max_concurrency: most }) => `${label} at ${whole(highest)} of ${whole(most)}`;
  const invalid = view.curves.some((curve) => !curve.points.every(isValid));
  return [
    shown.some(isAltered) && `The signature or a digest of ${labelsInWords(shown.filter(isAltered))} failed: these may not be the signer's figures.`,
    unlike(),
    failing.length && `Requests failed on ${labelsInWords(failing)}. The figures are of those that succeeded.`,
    partial.length && `The points stop short of the highest concurrency, so the peak may be higher than any shown: ${partial.slice(0, 5).map(stop).join("; ")}.`,
    Math.max(...lengths) > 1.5 * Math.min(...lengths) &&
      `The answers' mean length ranges from ${whole(Math.min(...lengths))} to ${whole(Math.max(...lengths))} tokens, so the work differs.`,
    others && `${counted(others, "result")} for another model or dataset ${others === 1 ? "is" : "are"} not shown. The overview above lists all.`,
    view.per !== "system" && lacking.length && `The ${view.per === "kw" ? "power" : "count of accelerators"} of ${labelsInWords(lacking)} is not known.`,
    invalid && "An × is an invalid run, which no line joins and no answer below uses.",
    !view.curves.some((curve) => curve.listed.length) && "No point passes these filters.",
  ];
}

function showLegend() {
  const colours = theme();
  const mark = (result) => {
    view.marked = view.marked === result ? null : result;
    keep({ marked: view.marked?.key });
    showLegend();
    byId("legend").querySelector(`[data-place="${result.place}"]`).focus();
    showCharts();
  };
  const button = ({ result }) => {
    const state = { "aria-pressed": view.marked === result, "data-place": result.place, onclick: () => mark(result) };
    const regions = result === regionCurve().result && result.regions.length > 0;
    return element("button", state, legendKey(result, colours), result.label, regions && element("small", {}, " · its regions are marked"));
  };
  byId("legend").replaceChildren(...(results.length > 1 ? view.curves.map(button) : []));
}

function show() {
  const { chosen, others } = chosenResults();
  const [from, to] = ["from", "to"].map((id) => typed(byId(id), "count"));
  Object.assign(view, { per: byId("per").value, from: from.value ?? 0, to: to.value ?? Infinity });
  view.curves = chosen.map(curveOf);
  view.marked = chosen.find((result) => result.key === kept.get("marked")) ?? null;
  const levels = chosen.flatMap((result) => result.points.filter(isOnCurve).map((point) => point.concurrency));
  byId("from").placeholder = levels.length ? Math.min(...levels) : "";
  byId("to").placeholder = levels.length ? Math.max(...levels) : "";
  const fault = from.fault || to.fault;
  say(byId("notice"), [fault && `An end of the range of concurrency is ignored. ${fault}`, ...notices(others)]);
  byId("notice").classList.toggle("bad", chosen.some(isAltered));
  markOverview(chosen);
  showKind();
  showLegend();
  showNeeds();
  showTable();
  showTraffic();
  showFindings();
  showCharts();
}

const controlsIn = (id) => [...byId(id).querySelectorAll("select, input")];

function showAddress() {
  [...controlsIn("filters"), ...controlsIn("limits")].forEach(restore);
  show();
}

buildCharts();
buildOverview(show);
byId("model").addEventListener("change", () => keep({ kind: null, dataset: null })); // or "All" would carry over unasked
for (const control of controlsIn("filters")) onEdit(control, show);
for (const control of controlsIn("limits")) onEdit(control, showNeeds);
byId("csv").addEventListener("click", exportPoints);
byId("costs-csv").addEventListener("click", exportCosts);
byId("more").addEventListener("click", () => {
  keep({ rows: "all" });
  showTable();
});
// Following such a link would replace the view in the address.
for (const link of document.querySelectorAll('a[href="#findings"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    byId("findings").scrollIntoView();
  });
}
byId("run").addEventListener("close", () => kept.has("run") && !byId("run").open && undo({ run: null }));
onNewAddress((changed) => {
  // A redraw would take the focus from the link that opened the run.
  if (changed.some((name) => name !== "run")) showAddress();
  followRun();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
showAddress();
followRun();
