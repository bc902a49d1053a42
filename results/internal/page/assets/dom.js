// The scripts are joined into one module, in the order that report.html lists
// them. Data only ever enters the page as text nodes and attributes.

const $ = (id) => document.getElementById(id);

// el builds an element. Attributes that are false or undefined are left out,
// and those named on... become listeners.
function el(tag, attributes = {}, ...children) {
  const node = ["svg", "use"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

// fill replaces an element's children. The keyboard's focus passes to the new
// child with the same data-key.
function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children.flat().filter(Boolean));
  if (key) [...parent.querySelectorAll("[data-key]")].find((node) => node.dataset.key === key)?.focus({ preventScroll: true });
}

// marked returns text with every occurrence of a word highlighted.
function marked(text, word) {
  if (!word) return [text];
  return text.split(new RegExp(`(${literal(word)})`, "i")).map((part, i) => (i % 2 ? el("mark", {}, part) : part));
}

const literal = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// centre scrolls a box, and not the page, to one of its descendants.
function centre(box, target) {
  if (target) box.scrollTop = target.offsetTop - box.clientHeight / 2;
}

// countUpTo returns how many items of a list, sorted by time, are not after t.
function countUpTo(list, t, timeOf) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timeOf(list[middle]) <= t) low = middle + 1;
    else high = middle;
  }
  return low;
}

const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const count = (n) => n.toLocaleString("en-US");
const clock = (t) => `${t.toFixed(2)} s`;

function span(t) {
  if (t < 0.01) return `${+(t * 1000).toFixed(1)} ms`;
  if (t < 1) return `${Math.round(t * 1000)} ms`;
  return `${+t.toFixed(t < 100 ? 1 : 0)} s`;
}
