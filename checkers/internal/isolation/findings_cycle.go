package isolation

import (
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
)

// edgeNames are Elle's.
var edgeNames = [...]string{ww: "ww", wwUnread: "ww", wr: "wr", rw: "rw", rwRealTime: "rw", process: "process", realTime: "realtime"}

// cycleName gives Elle's name for a witness.
func cycleName(c cyclicClass) string {
	var reads, missed int
	for _, l := range c.witness {
		switch {
		case l.kind == wr:
			reads++
		case l.kind.isRW():
			missed++
		}
	}
	name := "G2-item"
	switch {
	case missed == 0 && reads == 0:
		name = "G0"
	case missed == 0:
		name = "G1c"
	case missed == 1:
		name = "G-single-item"
	case c.strength == snapshot:
		name = "G-nonadjacent-item"
	}
	return name + [...]string{byProcess: "-process", byRealTime: "-realtime"}[c.ordering]
}

func (w *witness) explainCycle(c cyclicClass) checkers.Finding {
	// The story starts best with a missed write, or else with any dependency on data.
	first := slices.IndexFunc(c.witness, func(l link) bool { return l.kind.isRW() })
	if first < 0 {
		first = slices.IndexFunc(c.witness, func(l link) bool { return l.kind < process })
	}
	cycle := slices.Concat(c.witness[first:], c.witness[:first])
	for _, l := range cycle {
		w.name(l.from)
	}
	var (
		edges   []checkers.Dependency
		reasons []string
	)
	for i, cause := range w.causes(cycle) {
		l := cycle[i]
		reason := w.reason(l, cause)
		reasons = append(reasons, reason)
		edges = append(edges, checkers.Dependency{
			From: w.name(l.from), To: w.name(l.to), Kind: edgeNames[l.kind],
			Text: fmt.Sprintf("%s, so %s comes first", reason, w.name(l.from)),
		})
	}
	rest := reasons[1]
	if len(cycle) > 2 {
		rest = fmt.Sprintf("a chain of %d dependencies puts T2 before T1", len(cycle)-1)
	}
	f := w.finding(cycleName(c), reasons[0]+", yet "+rest, c.components)
	f.Cycle = edges
	return f
}

// causes finds the two operations behind each link that depends on data. The
// graph does not keep them, since only a witness needs them.
func (w *witness) causes(cycle []link) []dependency {
	causes := make([]dependency, len(cycle))
	leaving, entering := map[int32]int{}, map[int32]int{}
	for i, l := range cycle {
		leaving[l.from], entering[l.to] = i, i
	}
	for _, d := range w.dependencies {
		from, to := w.vertexOf(d.from), w.vertexOf(d.to)
		if d.kind == onward {
			if i, ok := entering[to]; ok && cycle[i].via == from {
				causes[i].to = d.to
			}
			continue
		}
		i, ok := leaving[from]
		switch {
		case !ok || cycle[i].kind != d.kind:
		case cycle[i].via == to:
			causes[i].from = d.from
		case cycle[i].via == none && cycle[i].to == to:
			causes[i] = d
		}
	}
	return causes
}

// reason says what was seen that puts one transaction before another.
func (w *witness) reason(l link, d dependency) string {
	a, b := w.name(l.from), w.name(l.to)
	switch {
	case l.kind == process:
		return fmt.Sprintf("%s ran before %s on the same client", a, b)
	case l.kind == realTime:
		return fmt.Sprintf("%s finished before %s began", a, b)
	case l.kind == ww:
		return fmt.Sprintf("%s appended %s to %s before %s appended %s", a, w.value(d.from), w.key(d.from), b, w.value(d.to))
	case l.kind == wwUnread:
		return fmt.Sprintf("%s's append of %s to %s was read without %s's append of %s", a, w.value(d.from), w.key(d.from), b, w.value(d.to))
	case l.kind == wr:
		return fmt.Sprintf("%s read %s with %s's %s of %s", b, w.key(d.to), a, w.write(), w.value(d.from))
	case l.kind == rwRealTime:
		return fmt.Sprintf("%s read %s as %s, which was in place before %s", a, w.key(d.from), w.value(d.from), w.successor(d))
	case w.model == Registers && w.ops[d.from].value != Nil:
		return fmt.Sprintf("%s read %s as %s, which %s read too and replaced with %s", a, w.key(d.from), w.value(d.from), b, w.value(d.to))
	}
	return fmt.Sprintf("%s read %s without %s's %s of %s", a, w.key(d.from), b, w.write(), w.value(d.to))
}

// successor says who showed the later value of an rwRealTime edge: its writer if
// that began late enough, and otherwise the last transaction to read it.
func (w *witness) successor(d dependency) string {
	var inPlace, lastRead int32 = never, none
	earlier, later := w.ops[d.from], w.ops[d.to]
	// Only a transaction's first operation on the key is sure to read another's write.
	var previous int32 = none
	for i, o := range w.ops {
		if o.key != earlier.key {
			continue
		}
		t, first := w.txns[o.txn], o.txn != previous
		previous = o.txn
		switch {
		case o.value == earlier.value && t.ok() && (o.write || first):
			inPlace = min(inPlace, t.end)
		case o.value == later.value && !o.write && first:
			lastRead = int32(i)
		}
	}
	if w.txns[later.txn].call > inPlace {
		return fmt.Sprintf("%s began and wrote %s", w.who(d.to), w.value(d.to))
	}
	return fmt.Sprintf("%s began and read %s's write of %s", w.who(lastRead), w.who(d.to), w.value(d.to))
}
