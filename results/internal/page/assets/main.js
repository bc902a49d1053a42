// Starts the parts that this page has.

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // There is no clipboard over plain HTTP; the keyboard can still copy.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// follow applies a link to a time on top of the selection, and shows the result.
function follow(link) {
  const chosen = parse(link.hash);
  moveTo(chosen.t, chosen);
  if (!link.closest("#answer")) ($("beliefs") ?? $("time")).scrollIntoView({ block: "nearest" });
}

function drawAll() {
  for (const { draw } of watchers) draw();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    follow(link);
  }
  if (event.target.matches(".copy")) copy(event.target);
});

for (const frame of document.querySelectorAll(".porcupine iframe")) {
  const load = () => (frame.srcdoc = frame.dataset.page);
  if (frame.parentElement.open) load();
  else frame.parentElement.addEventListener("toggle", load, { once: true });
}

// A history without times has no time axis.
if ($("time")) {
  select(parse(location.hash));
  startCursor();
  if (data.layers.length) startMatrix();
  startTimeline();
  if (data.ops.total) startPlots();
  if (data.logs.files.length) startLogs();
  drawAll();

  addEventListener("hashchange", () => select({ ...defaults, ...parse(location.hash) }));
  addEventListener("resize", drawAll);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
}
