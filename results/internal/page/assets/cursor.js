// The bar that holds the time cursor, and the faults in force at it.

function drawCursor() {
  const { t } = state;
  const phase = data.phases.findLast((p) => p.from <= t);
  const words = [phase && `${phase.text} phase`];
  if (data.deadline && t >= data.healed) {
    words.push(`${span(t - data.healed)} after the heal`, t >= data.deadline && data.layers.length && "past the deadline");
  }
  fill($("now"), el("strong", {}, clock(t)), words.filter(Boolean).join(" · "));
  $("cursor").value = t;
  $("cursor").setAttribute("aria-valuetext", clock(t));
}

// drawInForce falls back on the last fault, which is the likely cause of
// whatever the matrix still shows.
function drawInForce() {
  const begun = data.faults.filter((f) => f.from <= state.t);
  const active = begun.filter((f) => f.open || f.to > state.t);
  const shown = active.length ? active.slice(-3) : begun.sort((a, b) => a.to - b.to).slice(-1);
  fill($("in-force"), shown.map((f) => {
    const when = active.length ? `In force for ${span(state.t - f.from)}` : `Ended ${span(state.t - f.to)} earlier`;
    return el("figure", { class: !active.length && "over" },
      f.figure && el("svg", { role: "img", "aria-label": "The links that were cut, dashed" }, el("use", { href: `#${f.figure}` })),
      el("figcaption", {}, el("span", { class: "hint" }, when), f.text));
  }), active.length > 3 && el("span", { class: "hint" }, `and ${active.length - 3} more`));
}

// jump moves to the nearest change in the faults, the phase or the layer's beliefs.
function jump(forward) {
  const layer = currentLayer();
  const visible = (beliefs) => beliefs.filter((b, i) => ["row", "state", "tone"].some((key) => b[key] !== beliefs[i - 1]?.[key]));
  const changes = [
    ...data.faults.flatMap((f) => [f.from, f.to]),
    ...data.phases.map((phase) => phase.from),
    ...(layer ? [layer.expected, ...layer.observers.map((o) => o.beliefs)].flatMap(visible).map((b) => b.from) : []),
  ];
  moveTo(forward
    ? changes.reduce((best, t) => (t > state.t ? Math.min(best, t) : best), data.end)
    : changes.reduce((best, t) => (t < state.t ? Math.max(best, t) : best), 0));
}

function startCursor() {
  $("cursor").max = data.end;
  $("cursor").addEventListener("input", (event) => moveTo(+event.target.value));
  $("previous").addEventListener("click", () => jump(false));
  $("next").addEventListener("click", () => jump(true));
  watch(["t"], drawCursor);
  if ($("in-force")) watch(["t"], drawInForce);
}
