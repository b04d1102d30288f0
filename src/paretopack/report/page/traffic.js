// Uneven traffic: a trace's goodput beside the steady points', and the bursts in which the SLO broke.

function textTable([titles, rows], label) {
  const columns = titles.map((title, place) => ({ title, style: place ? "" : "left", cell: (row) => row[place] }));
  return rows.length > 0 && element("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label }, grid(columns, rows));
}

function arrivalsFigure(point, colours) {
  const { from_s: start, step_s: step, requests, missed, bursts } = point.arrivals;
  const perSecond = (point.trace_speed ?? 1) / step;
  const x = requests.map((_, place) => start + (place + 0.5) * step);
  const bars = (name, counts, marker) => ({ name, type: "bar", x, y: counts.map((count) => count * perSecond), width: step, marker });
  const kept = requests.map((count, place) => count - (missed[place] ?? 0));
  // A pattern tells the misses apart without their colour.
  const missing = { color: colours.series[1], pattern: { shape: "/", size: 5, fgcolor: colours.page, fillmode: "overlay" } };
  const data = [
    bars(missed.length ? "Kept to the SLO" : "Sent", kept, { color: colours.series[0] }),
    missed.length > 0 && bars("Missed it", missed, missing),
  ];
  const clock = point.trace_speed ? "Seconds of the trace, at its own pace" : "Seconds since the first request";
  const layout = layoutOf(colours, {
    barmode: "stack",
    xaxis: axis(colours, clock, { range: [start, start + requests.length * step], showgrid: false }),
    yaxis: axis(colours, "Requests/s, as sent", { rangemode: "tozero" }),
    shapes: bursts.map((burst) => band(colours, "", start + burst.from_s, start + burst.to_s, { shaded: true }).shape),
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
    hovermode: "x unified",
  });
  return { data: data.filter(Boolean), layout };
}

// What shows one result's traffic, and the function that draws it once it is on the page.
function trafficPart(result) {
  const { traffic } = result;
  const points = traffic.ids.map((id) => result.points.find((point) => point.id === id));
  const chart = element("div", { class: "plot middle", role: "img", "aria-label": "Arrivals over time" });
  const bursts = element("div");
  const name = `arrivals.${result.key}`;
  const first = traffic.ids.includes(kept.get(name)) ? kept.get(name) : traffic.first;
  const options = points.map((point) => new Option(loadName(point), point.id, false, point.id === first));
  const onchange = () => {
    keep({ [name]: select.value });
    redraw();
  };
  const select = element("select", { onchange }, options);
  async function redraw() {
    const point = points[select.selectedIndex];
    bursts.replaceChildren(element("div", {}, element("p", {}, point.arrivals.words), textTable(point.arrivals.table, "Bursts")));
    await draw(chart, arrivalsFigure(point, theme()));
  }
  const content = element(
    "div",
    {},
    element("h2", {}, results.length > 1 ? `Traffic of ${result.label}` : "Traffic"),
    traffic.words && element("p", {}, traffic.words),
    textTable(traffic.table, "The trace beside steady load"),
    element("div", { class: "controls" }, element("label", {}, "Arrivals at ", select)),
    chart,
    bursts,
  );
  return { content, redraw };
}

async function showTraffic() {
  const section = byId("traffic");
  for (const old of section.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(old);
  const parts = view.curves.filter(({ result }) => result.traffic).map(({ result }) => trafficPart(result));
  section.hidden = !parts.length;
  section.replaceChildren(...parts.map((part) => part.content));
  for (const part of parts) await part.redraw();
}
