// Who believed what: one row for each group of observers with equal beliefs,
// one column for each member. cells.go has judged every cell already.

const glyphs = { alive: "●", joining: "◔", leaving: "◑", down: "✕", left: "†", twice: "‼" };

// How a row reads when the observer has no view to show.
const silences = {
  silent: (belief) => `? no answer${belief.error ? `: ${belief.error}` : ""}`,
  stopped: () => "■ not running",
  omitted: () => "left out of this page",
};

function cellsOf(layer, belief) {
  if (silences[belief?.state]) return [];
  const row = layer.rows[belief?.row ?? 0];
  return layer.members.map((_, i) => layer.cells[row[i] ?? 0]);
}

const expectation = (cell) => (cell.kind === "absent" ? "not added" : cell.text);

function groupsAt(layer, t) {
  const groups = new Map();
  for (const observer of layer.observers) {
    const belief = beliefAt(observer.beliefs, t);
    if (!belief) continue;
    const key = JSON.stringify([belief.state, belief.row, belief.error, belief.refusal, belief.tone]);
    if (!groups.has(key)) groups.set(key, { belief, names: [], cells: cellsOf(layer, belief) });
    groups.get(key).names.push(observer.name);
  }
  // Those who agree come first, so that the odd ones out stand below them.
  const oddness = (group) => (group.cells.length ? [group.belief, ...group.cells].filter((x) => x.tone).length : Infinity);
  return [...groups.values()].sort((a, b) => oddness(a) - oddness(b) || b.names.length - a.names.length);
}

function worstTone(layer, t) {
  const cells = [...cellsOf(layer, beliefAt(layer.expected, t)), ...groupsAt(layer, t).flatMap((group) => group.cells)];
  const tones = cells.map((cell) => cell.tone);
  return ["red", "amber"].find((tone) => tones.includes(tone));
}

function drawTabs() {
  const step = (i, event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by) return;
    const next = (i + by + data.layers.length) % data.layers.length;
    select({ layer: data.layers[next].name, observer: "" });
    $("layers").children[next].focus();
  };
  fill($("layers"), data.layers.map((layer, i) => el("button", {
    role: "tab",
    class: worstTone(layer, state.t),
    "aria-selected": String(layer === currentLayer()),
    "aria-controls": "matrix-panel",
    "data-key": layer.name,
    onclick: () => select({ layer: layer.name, observer: "" }),
    onkeydown: (event) => step(i, event),
  }, layer.name)));
}

const cellText = (cell) => [glyphs[cell.kind], cell.text, cell.leader && "★"].filter(Boolean).join(" ");

function groupRows(layer, { belief, names, cells }, columns) {
  const open = names.includes(state.observer);
  const button = (member, classes, text) => el("button", {
    class: `cell ${classes.filter(Boolean).join(" ")}`,
    "aria-pressed": String(open && member === currentMember()),
    "data-key": `${names[0]} ${member}`,
    onclick: () => select({
      member: layer.members[member]?.name ?? "",
      observer: open && member === currentMember() ? "" : names[0],
    }),
  }, text);
  const stale = belief.state === "stale";
  const leads = (cell) => cell.leader;
  const leaderless = cells.length > 0 && layer.cells.some(leads) && !cells.some(leads);
  const heading = el("th", { scope: "row", rowspan: belief.refusal && 2 }, names.join(", "),
    el("span", { class: "hint" }, [stale && "stale: no recent answer", leaderless && "no leader"].filter(Boolean).join("; ")));
  if (silences[belief.state]) {
    return el("tr", {}, heading, el("td", { colspan: columns.length }, button(currentMember(), [belief.state], silences[belief.state](belief))));
  }
  return [
    el("tr", {}, heading, columns.map((i) => el("td", {}, button(i, [cells[i].kind, cells[i].tone, stale && "stale"], cellText(cells[i]))))),
    belief.refusal && el("tr", {}, el("td", { colspan: columns.length },
      el("span", { class: `cell remark ${belief.tone}` }, `cannot serve: ${belief.refusal}`))),
  ];
}

function drawMatrix() {
  const layer = currentLayer();
  const groups = groupsAt(layer, state.t);
  const expected = cellsOf(layer, beliefAt(layer.expected, state.t));
  // A member that is neither expected nor listed needs no column.
  const columns = [...layer.members.keys()].filter((i) =>
    !["absent", "removed"].includes(expected[i].kind) || groups.some((group) => group.cells[i] && group.cells[i].kind !== "absent"));
  columns.sort((a, b) => layer.members[a].slot - layer.members[b].slot);
  const heading = (member, i) => el("th", { scope: "col", style: `width: ${85 / columns.length}%` }, el("button", {
    title: member.about,
    "aria-pressed": String(i === currentMember()),
    "data-key": `member ${i}`,
    onclick: () => select({ member: member.name }),
  }, el("span", {}, member.name), el("span", { class: "hint" }, member.short)));
  fill($("matrix"),
    el("thead", {}, el("tr", {}, el("th", {}, "Observer"), columns.map((i) => heading(layer.members[i], i)))),
    el("tbody", {},
      el("tr", { class: "expected" }, el("th", { scope: "row" }, "expected"),
        columns.map((i) => el("td", {}, expectation(expected[i]),
          expected[i].note && el("span", { class: `cell remark ${expected[i].tone}` }, expected[i].note)))),
      groups.flatMap((group) => groupRows(layer, group, columns))));
}

// showMember scrolls a narrow matrix to the selected column.
function showMember() {
  const column = $("matrix").querySelector('thead [aria-pressed="true"]');
  const box = $("matrix").parentElement;
  if (column) box.scrollLeft += Math.max(0, column.getBoundingClientRect().right - box.getBoundingClientRect().right + 4);
}

function startMatrix() {
  watch(["t", "layer"], drawTabs);
  watch(["t", "layer", "member", "observer"], drawMatrix);
  watch(["layer", "member"], showMember);
  watch(["t", "layer", "member", "observer"], drawAnswer);
}
