// SingleStream, Server and Offline, for results without tokens.

function showScenarios() {
  const shown = view.curves.map((curve) => curve.result).filter((result) => result.sample);
  const rows = shown.flatMap((result) => result.scenarios.map(({ name, id }) => ({ name, result, point: result.points.find((point) => point.id === id) })));
  const price = (result) => needs.answers.find((answer) => answer.result === result)?.price;
  const measured = (title, of) => ({ title, cell: ({ point }) => figure(of(point)) });
  const columns = [
    results.length > 1 && { title: "System", style: "left wraps", cell: ({ result }) => result.label },
    { title: "Scenario", style: "left", cell: ({ name, point }) => [runLink(point, name), isValid(point) ? "" : " (INVALID)"] },
    { title: "Load", cell: ({ point }) => loadName(point) },
    measured("Samples/s", (point) => point.throughput),
    rows.some(({ point }) => point.audio_s_per_s) && measured("Seconds of audio a second", (point) => point.audio_s_per_s),
    measured("Latency P90 (ms)", (point) => point.delay),
    measured("Latency P99 (ms)", (point) => point.tail),
    { title: "Cost per million samples", cell: ({ result, point }) => money(perMillion({ result, point, price: price(result) }), result) },
  ];
  const about = "SingleStream is one request at a time. Server is the highest throughput at an arrival rate that met the SLO. Offline sends the whole dataset at once. These follow MLPerf Inference's scenarios, and are not its results.";
  const remark = (result) => element("p", {}, results.length > 1 ? `${result.label}: ` : "", result.remarks);
  byId("scenarios").hidden = !shown.length;
  byId("scenarios").replaceChildren(
    element("h2", {}, "Scenarios"),
    rows.length ? element("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Scenarios" }, grid(columns.filter(Boolean), rows)) : "No point stands for one.",
    ...shown.map(remark),
    element("p", { class: "soft small" }, about),
  );
}
