// The nodes' logs, merged. Only the lines around the cursor are in the document.

const pageLines = 100;

// logRows draws lines, with a marker at time t.
function logRows(lines, t, marker, word) {
  if (!lines.length) return [el("div", { class: "empty" }, "No lines.")];
  const rows = lines.map((line) => {
    const file = data.logs.files[line.f];
    return el("div", {},
      line.g && !word && el("div", { class: "gap" }, `${count(line.g)} left out of ${file}`),
      el("div", { class: line.a ? "line alarming" : "line" },
        el("span", {}, line.t.toFixed(3)),
        el("span", { title: `nodes/${file}.log, line ${line.n}` }, file),
        el("span", {}, marked(line.x, word))));
  });
  rows.splice(countUpTo(lines, t, (line) => line.t), 0, el("div", { class: "here" }, marker));
  return rows;
}

function matchingLines() {
  const reach = +state.range;
  const [from, to] = reach ? [state.t - reach, state.t + reach] : [state.from, state.to];
  // A server's last lines may come after the history's last event.
  const until = to >= data.end ? Infinity : to;
  const pattern = new RegExp(literal(state.search), "i");
  return data.logs.lines.filter((line) =>
    line.t >= from && line.t <= until &&
    (!state.file || data.logs.files[line.f] === state.file) &&
    (!state.alarms || line.a) &&
    (!state.search || pattern.test(line.x)));
}

function drawLogs(before = pageLines, after = pageLines) {
  const box = $("log-lines");
  const lines = matchingLines();
  const split = countUpTo(lines, state.t, (line) => line.t);
  const [first, last] = [Math.max(0, split - before), Math.min(lines.length, split + after)];
  const more = (text, earlier, later) => el("button", {
    "data-key": earlier ? "earlier" : "later",
    onclick() {
      const offset = box.scrollTop - box.querySelector(".here").offsetTop;
      drawLogs(before + earlier, after + later);
      box.scrollTop = offset + box.querySelector(".here").offsetTop;
    },
  }, text);
  fill(box,
    first > 0 && more(`${count(first)} earlier`, 3 * pageLines, 0),
    logRows(lines.slice(first, last), state.t, `${clock(state.t)}: the cursor`, state.search),
    last < lines.length && more(`${count(lines.length - last)} later`, 0, 3 * pageLines));
  centre(box, box.querySelector(".here"));

  const { total, lines: kept } = data.logs;
  $("log-count").textContent = `${count(lines.length)} of ${count(kept.length)} lines` +
    (kept.length < total ? `, kept from ${count(total)}` : "");
  $("log-alarms").checked = Boolean(state.alarms);
  for (const key of ["search", "file", "range"]) $(`log-${key}`).value = state[key];
}

function startLogs() {
  $("log-file").append(...data.logs.files.map((file) => el("option", { value: file }, file)));
  for (const key of ["search", "file", "range"]) {
    $(`log-${key}`).addEventListener("input", (event) => select({ [key]: event.target.value }));
  }
  $("log-alarms").addEventListener("input", (event) => select({ alarms: event.target.checked ? "1" : "" }));
  watch(["t", "from", "to", "search", "file", "range", "alarms"], drawLogs);
}
