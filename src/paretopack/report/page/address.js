// The view is kept after the # of the address, so that a reload, Back and a sent link all show the same.

let kept = new URLSearchParams(location.hash.slice(1));

function address() {
  const url = new URL(location);
  url.hash = kept.toString();
  return url;
}

// Null removes a name. Only a `step` can be undone with Back, or each typed letter would need one.
function keep(changes, { step = false } = {}) {
  for (const [name, value] of Object.entries(changes)) {
    if (value == null) kept.delete(name);
    else kept.set(name, value);
  }
  if (step) history.pushState({ step }, "", address());
  else history.replaceState(history.state, "", address());
}

// Goes back over the page's own step. Where the address came from outside, Back would leave the page.
function undo(changes) {
  if (history.state?.step) history.back();
  else keep(changes);
}

// `react` is given the names whose values changed.
function onNewAddress(react) {
  addEventListener("popstate", () => {
    const before = kept;
    kept = new URLSearchParams(location.hash.slice(1));
    react([...before.keys(), ...kept.keys()].filter((name) => before.get(name) !== kept.get(name)));
  });
}

// A control is kept under its id.
function restore(control) {
  control.value = kept.get(control.id) ?? control.defaultValue;
  if (control.selectedIndex === -1) control.selectedIndex = 0;
}

function onEdit(control, react) {
  control.addEventListener(control.tagName === "SELECT" ? "change" : "input", () => {
    keep({ [control.id]: control.value === control.defaultValue ? null : control.value });
    react();
  });
}

const ALL = "";

// Fills a menu, the commonest value first, and returns its choice. `all` is the text of a choice of every value.
function offer(id, values, { all, usual }) {
  const [select, counts] = [byId(id), new Map()];
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const options = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).map((name) => new Option(name, name));
  if (all && usual === ALL) options.unshift(new Option(all, ALL));
  else if (all && options.length > 1) options.push(new Option(all, ALL));
  select.replaceChildren(...options);
  const isOffered = (value) => options.some((option) => option.value === value);
  if (kept.has(id) && !isOffered(kept.get(id))) keep({ [id]: null });
  select.value = [kept.get(id), usual].find(isOffered) ?? select.value;
  return select.value;
}
