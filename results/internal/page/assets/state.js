// The selection, which is kept in the URL fragment. Each part of the page
// watches the keys that it depends on. Times are seconds on the run's clock.

const data = JSON.parse($("data").textContent);

const defaults = {
  ...data.opening, // t, layer and member
  observer: "",
  from: 0,
  to: data.end,
  search: "",
  file: "",
  range: "",
  alarms: "",
};
const state = { ...defaults };
const watchers = [];
const narrowest = 0.001;
let saving;

function watch(keys, draw) {
  watchers.push({ keys, draw });
}

function select(change) {
  const next = { ...state, ...change };
  next.t = +clamp(next.t, 0, data.end).toFixed(6);
  next.from = +clamp(next.from, 0, data.end - narrowest).toFixed(6);
  next.to = +clamp(next.to, next.from + narrowest, data.end).toFixed(6);
  const changed = Object.keys(state).filter((key) => next[key] !== state[key]);
  Object.assign(state, next);
  for (const { keys, draw } of watchers) {
    if (keys.some((key) => changed.includes(key))) draw();
  }
  // Browsers limit how often the address may change.
  clearTimeout(saving);
  saving = setTimeout(save, 120);
}

// moveTo moves the cursor, and the zoomed window if the cursor would leave it.
function moveTo(t, change = {}) {
  const inside = t >= state.from && t <= state.to;
  select({ t, ...(inside ? {} : windowAround(t, state.to - state.from)), ...change });
}

function windowAround(t, width, share = 0.5) {
  const from = clamp(t - width * share, 0, Math.max(0, data.end - width));
  return { from, to: from + width };
}

function save() {
  const chosen = Object.entries(state).filter(([key, value]) => value !== defaults[key]);
  history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
}

// parse reads a fragment, and passes over whatever makes no sense in it.
function parse(fragment) {
  const chosen = {};
  for (const [key, value] of new URLSearchParams(fragment.slice(1))) {
    if (typeof defaults[key] === "string") chosen[key] = value;
    else if (typeof defaults[key] === "number" && Number.isFinite(+value)) chosen[key] = +value;
  }
  return chosen;
}

const currentLayer = () => data.layers.find((l) => l.name === state.layer) ?? data.layers[0];
const currentMember = () => Math.max(0, currentLayer().members.findIndex((m) => m.name === state.member));

// beliefAt returns the entry of a list of beliefs that is in force at a time.
const beliefAt = (beliefs, t) => beliefs[countUpTo(beliefs, t, (b) => b.from) - 1];
