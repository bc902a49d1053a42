// Latency and throughput. They are canvases because there are thousands of marks.

const outcomes = ["ok", "unknown", "fail"];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// pen clears a canvas, sized for the screen, and shades the faults on it.
function pen(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const g = canvas.getContext("2d");
  g.scale(devicePixelRatio, devicePixelRatio);
  g.font = "10px system-ui, sans-serif";
  g.fillStyle = colour("violet-wash");
  g.globalAlpha = 0.5;
  for (const f of data.faults) g.fillRect(share(f.from) * width, 0, Math.max(1, (share(f.to) - share(f.from)) * width), height);
  g.globalAlpha = 1;
  return { g, width, height };
}

function rule(g, width, y) {
  g.fillStyle = colour("line");
  g.fillRect(0, Math.floor(y), width, 1);
}

// caption writes over the marks, on a halo that keeps it readable.
function caption(g, text, y) {
  Object.assign(g, { strokeStyle: colour("paper"), fillStyle: colour("muted"), lineWidth: 3, lineJoin: "round" });
  g.strokeText(text, 2, y);
  g.fillText(text, 2, y);
}

// The latency axis is logarithmic, over the powers of ten that the run needs.
const logLatency = (point) => Math.log10(Math.max(point.l, 1e-5));
const lowest = Math.floor(data.ops.points.reduce((x, p) => Math.min(x, logLatency(p)), -2));
const highest = Math.ceil(data.ops.points.reduce((x, p) => Math.max(x, logLatency(p)), -1));
const latencyY = (power, height) => height - 6 - ((power - lowest) / (highest - lowest)) * (height - 18);
const visiblePoints = () => data.ops.points.filter((p) => p.t >= state.from && p.t <= state.to);

const shapes = {
  ok: (g, x, y, r) => g.arc(x, y, r, 0, 2 * Math.PI),
  fail: (g, x, y, r) => g.rect(x - r - 0.5, y - r - 0.5, 2 * r + 1, 2 * r + 1),
  unknown(g, x, y, r) {
    g.moveTo(x, y - r - 2);
    g.lineTo(x + r + 2, y + r + 1);
    g.lineTo(x - r - 2, y + r + 1);
  },
};

function drawLatency() {
  const { g, width, height } = pen($("latency"));
  const powers = Array.from({ length: highest - lowest + 1 }, (_, i) => lowest + i);
  for (const power of powers) rule(g, width, latencyY(power, height));
  const points = visiblePoints();
  const trace = (shape, p, radius) => {
    g.beginPath();
    shape(g, share(p.t) * width, latencyY(logLatency(p), height), radius);
  };
  for (const outcome of outcomes) {
    Object.assign(g, { fillStyle: colour(outcome), globalAlpha: outcome === "ok" ? 0.55 : 0.85 });
    for (const p of points.filter((p) => p.o === outcome)) {
      trace(shapes[outcome], p, points.length > 1500 ? 1.1 : 1.8);
      g.fill();
    }
  }
  Object.assign(g, { strokeStyle: colour("ink"), lineWidth: 2, globalAlpha: 1 });
  for (const p of points.filter((p) => p.e)) {
    trace(shapes.ok, p, 6);
    g.stroke();
  }
  for (const power of powers) caption(g, power < -3 ? `${10 ** (power + 6)} µs` : span(10 ** power), latencyY(power, height) - 2);
}

function drawThroughput() {
  const { g, width, height } = pen($("throughput"));
  const { bucket } = data.ops;
  // Buckets are joined until a column is a few pixels wide.
  const joined = Math.max(1, Math.ceil((state.to - state.from) / bucket / (width / 3)));
  const columns = [];
  for (let i = Math.floor(state.from / bucket / joined) * joined; i * bucket < state.to; i += joined) {
    const rates = outcomes.map((o) => data.ops[o].slice(i, i + joined).reduce((a, b) => a + b, 0) / (joined * bucket));
    columns.push({ left: share(i * bucket) * width, right: share((i + joined) * bucket) * width, rates });
  }
  const peak = Math.max(10, ...columns.map((c) => c.rates[0] + c.rates[1] + c.rates[2]));
  const top = Math.ceil(peak / roundStep(peak / 10)) * roundStep(peak / 10);
  rule(g, width, 0);
  rule(g, width, height - 1);
  const colours = outcomes.map(colour);
  for (const { left, right, rates } of columns) {
    let y = height;
    rates.forEach((rate, i) => {
      const tall = rate && Math.max(1, (rate / top) * height);
      g.fillStyle = colours[i];
      g.fillRect(Math.round(left), (y -= tall), Math.round(right) - Math.round(left), tall);
    });
  }
  caption(g, count(top), 11);
}

// describePoint names the operation under the pointer.
function describePoint(event) {
  const canvas = event.target;
  let [nearest, least] = [undefined, 8];
  for (const p of visiblePoints()) {
    const away = Math.hypot(share(p.t) * canvas.clientWidth - event.offsetX, latencyY(logLatency(p), canvas.clientHeight) - event.offsetY);
    if (away < least) [nearest, least] = [p, away];
  }
  canvas.title = nearest ? `${nearest.x}\n${nearest.o}, sent at ${nearest.t.toFixed(3)} s, took ${span(nearest.l)}` : "";
}

function startPlots() {
  watch(["from", "to"], drawLatency);
  watch(["from", "to"], drawThroughput);
  $("latency").addEventListener("pointermove", describePoint);
}
