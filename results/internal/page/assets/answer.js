// What a click on a cell shows: the server's own answer, and what the observer
// logged when it came to that belief.

const nearbyLines = 25;

// opinion is what an observer believes of one member, without the judgement.
const opinion = (layer, belief, member) => cellsOf(layer, belief)[member]?.text ?? silences[belief.state]?.(belief) ?? "no members";

function drawAnswer() {
  const layer = currentLayer();
  const observer = layer.observers.find((o) => o.name === state.observer);
  const belief = observer && beliefAt(observer.beliefs, state.t);
  $("answer").hidden = !belief;
  if (!belief) return;

  const member = currentMember();
  const said = opinion(layer, belief, member);
  let first = observer.beliefs.indexOf(belief);
  while (first > 0 && opinion(layer, observer.beliefs[first - 1], member) === said) first--;
  const since = observer.beliefs[first].from;
  const listed = cellsOf(layer, belief).length > 0;

  const raw = data.answers[belief.answer];
  const answer = el("pre", { tabindex: 0 }, raw
    ? marked(raw, layer.members[member]?.words.find((word) => raw.includes(word)))
    : belief.error ?? "No answer is kept for this moment.");
  const own = data.logs.lines.filter((line) => data.logs.files[line.f].startsWith(`${observer.name}/`));
  const split = countUpTo(own, since, (line) => line.t);
  const log = el("div", { class: "log", tabindex: 0 },
    logRows(own.slice(Math.max(0, split - nearbyLines), split + nearbyLines), since, `${clock(since)}: first seen`, ""));

  const peers = groupsAt(layer, state.t).find((group) => group.names.includes(observer.name)).names;
  fill($("answer"),
    el("div", { class: "heading" },
      el("h3", {}, listed ? `${observer.name} lists ${layer.members[member].name} as ${said}` : `${observer.name}: ${said}`),
      el("a", { href: `#t=${since}` }, `since ${clock(since)}`),
      el("div", { class: "buttons" },
        peers.length > 1 && peers.flatMap((name) => [el("button", {
          "aria-pressed": String(name === observer.name),
          "data-key": `observer ${name}`,
          onclick: () => select({ observer: name }),
        }, name), " "]),
        el("button", { onclick: () => select({ observer: "" }) }, "Close"))),
    el("div", { class: "panes" },
      el("div", {}, el("span", { class: "hint" }, "Its raw answer, when its view last changed"), answer),
      el("div", {}, el("span", { class: "hint" }, `Its log around ${clock(since)}`), log)));
  centre(answer, answer.querySelector("mark"));
  centre(log, log.querySelector(".here"));
}
