// The time axis: lanes of bars under one cursor, with zoom.

const share = (t) => (t - state.from) / (state.to - state.from);
const percent = (x) => `${(100 * x).toFixed(3)}%`;

function lane(name, bars) {
  const width = $("overlay").clientWidth;
  const visible = bars.filter((bar) => bar.to >= state.from && bar.from <= state.to);
  const drawn = visible.map((bar, i) => {
    const [left, right] = [Math.max(0, share(bar.from)), Math.min(1, share(bar.to))];
    // A letter and an ellipsis say less than nothing.
    const roomy = bar.kind === "tick" || (right - left) * width > 26;
    // A brief event is named beside its bar, if nothing else is there.
    const next = visible.slice(i + 1, i + 5).find((other) => other.kind !== "life");
    const beside = !roomy && ["fault", "step", "finding"].includes(bar.kind) &&
      ((next ? share(next.from) : 1) - right) * width > 8 * bar.text?.length + 10;
    return el("div", {
      class: `bar ${bar.kind}${beside ? " brief" : ""}`,
      style: `left: ${percent(left)}; width: ${percent(right - left)}; --level: ${bar.row ?? 0}`,
      title: bar.kind !== "tick" && `${bar.hint ?? bar.text}\n${[...new Set([clock(bar.from), clock(bar.to)])].join(" to ")}`,
    }, beside ? el("span", {}, bar.text) : roomy && bar.text);
  });
  const rows = 1 + bars.reduce((most, bar) => Math.max(most, bar.row ?? 0), 0);
  return el("div", { class: "lane" }, el("span", { class: "name", title: name }, name), el("div", { class: "track", style: `--rows: ${rows}` }, drawn));
}

// roundStep returns the first of 1, 2, 5, 10, 20... that is at least x.
function roundStep(x) {
  const power = 10 ** Math.floor(Math.log10(x));
  return power * [1, 2, 5, 10].find((m) => m * power >= x * 0.999);
}

function ticks() {
  const step = roundStep((state.to - state.from) / Math.max(2, $("overlay").clientWidth / 75));
  const marks = [];
  for (let i = Math.ceil(state.from / step); share(i * step) < 0.97; i++) {
    marks.push({ from: i * step, to: i * step, kind: "tick", text: `${+(i * step).toFixed(6)} s` });
  }
  return marks;
}

function drawLanes() {
  fill($("lanes"),
    lane("", ticks()),
    data.phases.length > 0 && lane("phase", data.phases),
    data.lanes.flatMap((group) => [el("h3", {}, group.title), ...group.lanes.map((l) => lane(l.name, l.bars))]));
  $("deadline").hidden = !data.deadline || !data.layers.length;
  $("deadline").style.left = percent(share(data.deadline));
}

// opinionBars joins the beliefs that do not differ about one member.
function opinionBars(layer, beliefs, member, words = (cell) => cell.text + (cell.leader ? " ★" : "")) {
  const bars = [];
  for (const belief of beliefs) {
    const cell = cellsOf(layer, belief)[member];
    const kind = belief.state === "answer" ? cell.tone ?? "agrees" : belief.state;
    const text = cell ? words(cell) : silences[belief.state]({});
    const last = bars.at(-1);
    if (last?.kind === kind && last.text === text) continue;
    if (last) last.to = belief.from;
    bars.push({ from: belief.from, to: data.end, kind, text });
  }
  return bars;
}

function drawOpinions() {
  const layer = currentLayer();
  const member = currentMember();
  if (!layer.members.length) return fill($("opinions"));
  fill($("opinions"),
    el("h3", {}, `Opinions of ${layer.members[member].name} in ${layer.name}`),
    lane("expected", opinionBars(layer, layer.expected, member, (cell) => cell.note ?? expectation(cell))),
    layer.observers.map((observer) => lane(observer.name, opinionBars(layer, observer.beliefs, member))));
}

function zoom(factor, around = state.t) {
  const width = clamp((state.to - state.from) * factor, narrowest, data.end);
  const inside = around >= state.from && around <= state.to;
  select(windowAround(around, width, inside ? share(around) : 0.5));
}

function timeAt(event) {
  const box = $("overlay").getBoundingClientRect();
  return state.from + clamp((event.clientX - box.left) / box.width, 0, 1) * (state.to - state.from);
}

// A press that stays put moves the cursor, and one that travels zooms.
function followPointer(down) {
  if (down.button !== 0) return;
  const travelled = (event) => Math.abs(event.clientX - down.clientX) > 5;
  const between = (event) => [timeAt(down), timeAt(event)].sort((a, b) => a - b);
  const gesture = new AbortController();
  const on = (type, handle) => addEventListener(type, handle, { signal: gesture.signal });
  const finish = () => {
    gesture.abort();
    $("brush").hidden = true;
  };
  on("pointermove", (event) => {
    const [left, right] = between(event).map(share);
    $("brush").hidden = !travelled(event);
    Object.assign($("brush").style, { left: percent(left), width: percent(right - left) });
  });
  on("pointercancel", finish);
  on("pointerup", (event) => {
    finish();
    const [from, to] = between(event);
    select(travelled(event) ? { from, to, t: clamp(state.t, from, to) } : { t: from });
  });
}

function startTimeline() {
  const whole = () => select({ from: 0, to: data.end });
  const nudge = (by) => moveTo(clamp(state.t + by * (state.to - state.from), 0, data.end));
  const keys = {
    ArrowLeft: () => nudge(-0.01),
    ArrowRight: () => nudge(0.01),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    0: whole,
  };
  $("zoom-in").addEventListener("click", keys["+"]);
  $("zoom-out").addEventListener("click", keys["-"]);
  $("zoom-all").addEventListener("click", whole);
  $("timeline").addEventListener("pointerdown", followPointer);
  $("timeline").addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  // A plain wheel still scrolls the page. A pinch arrives with ctrlKey set.
  $("timeline").addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), timeAt(event));
  }, { passive: false });

  watch(["from", "to"], drawLanes);
  watch(["from", "to", "t"], () => ($("needle").style.left = percent(share(state.t))));
  if (data.layers.length) watch(["from", "to", "layer", "member"], drawOpinions);
}
