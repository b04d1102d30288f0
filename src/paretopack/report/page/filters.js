// Which results are shown.

const FILTERS = {
  accelerator: (result) => result.accelerators,
  software: (result) => [result.software],
  division: (result) => [result.division],
};
const UNLIKE = "All, though they differ";

// One result of the largest group that shares a model and a dataset.
function leadOf(some) {
  const size = (one) => some.filter((other) => other.model === one.model && other.dataset === one.dataset).length;
  return some.map((one) => [one, size(one)]).sort((a, b) => b[1] - a[1])[0][0];
}

function narrowed(some, id, all) {
  const wanted = offer(id, some.map((result) => result[id]), { all, usual: leadOf(some)[id] });
  return some.filter((result) => wanted === ALL || result[id] === wanted);
}

function chosenResults() {
  // Providers give one model different names.
  const ofModel = narrowed(results, "model", UNLIKE);
  for (const [look, result] of ofModel.entries()) {
    Object.assign(result, { look, label: byId("model").value === ALL ? `${result.name}, ${result.model}` : result.name });
  }
  // Agentic and single-turn interactivity are different measures, which no chart can share.
  const comparable = narrowed(narrowed(ofModel, "kind"), "dataset", UNLIKE);
  let chosen = comparable;
  for (const [id, of] of Object.entries(FILTERS)) {
    const wanted = offer(id, comparable.flatMap(of), { all: "All", usual: ALL });
    chosen = chosen.filter((result) => wanted === ALL || of(result).includes(wanted));
  }
  for (const id of ["model", "dataset", ...Object.keys(FILTERS)]) byId(id).parentElement.hidden = results.length === 1;
  byId("kind").parentElement.hidden = byId("kind").length === 1;
  return { chosen, others: results.length - comparable.length };
}

// The overview's buttons: one for each group, and one for each kind that spans several groups.
function buildOverview(onChoice) {
  const choose = (wanted) => () => {
    keep({ ...wanted, accelerator: null, software: null, division: null });
    onChoice();
    byId("filters").scrollIntoView();
  };
  for (const button of document.querySelectorAll("[data-group]")) {
    const { model, kind, dataset } = results[button.dataset.group];
    button.addEventListener("click", choose({ model, kind, dataset }));
  }
  for (const kind of new Set(results.map((result) => result.kind))) {
    const some = results.filter((result) => result.kind === kind);
    if (some.every(({ model, dataset }) => model === some[0].model && dataset === some[0].dataset)) continue;
    const onclick = choose({ model: ALL, kind, dataset: ALL });
    byId("mix").append(element("button", { onclick }, `Show all ${some.length} ${kind} results, though they differ`));
    byId("mix").hidden = false;
  }
}

function markOverview(chosen) {
  for (const button of document.querySelectorAll("[data-group]")) {
    const { model, dataset } = results[button.dataset.group];
    button.setAttribute("aria-pressed", chosen.some((result) => result.model === model && result.dataset === dataset));
  }
}
