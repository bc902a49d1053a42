package isolation

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/text"
)

// A witness shows this many operations of a transaction, and this many elements at the end of a list.
const shownOps, shownElements = 8, 4

// An explainer puts an analysis into words.
type explainer struct {
	*analysis
	level  Level
	source Source
}

// findings returns one for each kind of anomaly that the level forbids. Those
// that the weakest levels forbid come first.
func (x explainer) findings() []checkers.Finding {
	var all []checkers.Finding
	for s := uncommitted; s <= serializable; s++ {
		for i, found := range x.anomalies {
			kind := anomalyKind(i)
			if found.count > 0 && anomalyKinds[kind].forbiddenFrom == s && x.level.forbids(kind) {
				w := x.newWitness()
				all = append(all, w.finding(anomalyKinds[kind].name, w.explainExample(kind, found.first), found.count))
			}
		}
		for _, c := range x.cyclic {
			if c.witness != nil && c.class == (class{s, unordered}) {
				all = append(all, x.newWitness().explainCycle(c))
			}
		}
	}
	for _, c := range x.cyclic {
		if c.witness != nil && c.ordering != unordered {
			all = append(all, x.newWitness().explainCycle(c))
		}
	}
	// A cycle of ww edges is in a greater class if it has a transaction whose outcome is unknown.
	for i := len(all) - 1; i > 0; i-- {
		if slices.ContainsFunc(all[:i], func(f checkers.Finding) bool { return f.Kind == all[i].Kind }) {
			all = slices.Delete(all, i, i+1)
		}
	}
	return all
}

// A witness names transactions T1, T2 and so on, as its sentences come to them.
type witness struct {
	explainer
	named   []int32
	numbers map[int32]int
	// mentioned holds the keys that the sentences speak of.
	mentioned map[int32]bool
}

func (x explainer) newWitness() *witness {
	return &witness{explainer: x, numbers: map[int32]int{}, mentioned: map[int32]bool{}}
}

func (w *witness) name(txn int32) string {
	if w.numbers[txn] == 0 {
		w.named = append(w.named, txn)
		w.numbers[txn] = len(w.named)
	}
	return fmt.Sprint("T", w.numbers[txn])
}

// who, key and value put the parts of an operation into words.
func (w *witness) who(op int32) string   { return w.name(w.ops[op].txn) }
func (w *witness) value(op int32) string { return w.source.Value(w.ops[op].value) }

func (w *witness) key(op int32) string {
	w.mentioned[w.ops[op].key] = true
	return w.source.Key(w.ops[op].key)
}

// write is the model's noun for a write, and wrote its verb.
func (w *witness) write() string { return [...]string{Lists: "append", Registers: "write"}[w.model] }
func (w *witness) wrote() string { return [...]string{Lists: "appended", Registers: "wrote"}[w.model] }

// result writes what a read returned.
func (w *witness) result(read int32) string {
	if w.model == Registers {
		return w.value(read)
	}
	return w.listUpTo(read, w.ops[read].length)
}

// listUpTo writes the few elements of a read that end before a position.
func (w *witness) listUpTo(read, end int32) string {
	list, from := w.listOf(read), max(0, end-shownElements)
	var words []string
	if from > 0 {
		words = append(words, "…")
	}
	for _, v := range list[from:end] {
		words = append(words, w.source.Value(v))
	}
	if int(end) < len(list) {
		words = append(words, "…")
	}
	return "[" + strings.Join(words, " ") + "]"
}

// describe writes out a transaction. Where it did not end OK, only its writes are
// known. Of a long one it keeps the operations on the keys that were mentioned.
func (w *witness) describe(txn int32) string {
	byTxn := func(o op, txn int32) int { return cmp.Compare(o.txn, txn) }
	from, _ := slices.BinarySearchFunc(w.ops, txn, byTxn)
	to, _ := slices.BinarySearchFunc(w.ops, txn+1, byTxn)
	var words []string
	for i := int32(from); i < int32(to) && len(words) < shownOps; i++ {
		switch o := w.ops[i]; {
		case to-from > shownOps && !w.mentioned[o.key]:
		case o.write:
			words = append(words, fmt.Sprintf("%s %s to %s", w.write(), w.value(i), w.source.Key(o.key)))
		default:
			words = append(words, fmt.Sprintf("read %s as %s", w.source.Key(o.key), w.result(i)))
		}
	}
	switch more := to - from - len(words); {
	case len(words) == 0:
		return text.Plural(more, "operation")
	case more > 0:
		words = append(words, "and "+text.Plural(more, "other operation"))
	}
	return strings.Join(words, ", ")
}

// finding cites every transaction that has been named.
func (w *witness) finding(kind, sentence string, count int) checkers.Finding {
	f := checkers.Finding{Property: Property, Kind: kind, From: math.MaxInt64}
	f.Summary = fmt.Sprintf("%s (%s)", sentence, kind)
	if count > 1 {
		f.Summary = fmt.Sprintf("%s (%s, and %s more like it)", sentence, kind, text.Count(count-1))
	}
	for _, txn := range w.named {
		cited, t := w.source.Txn(txn), w.txns[txn]
		cited.Name, cited.Text = w.name(txn), w.describe(txn)
		f.Witness, f.Evidence = append(f.Witness, cited), append(f.Evidence, int(t.call))
		f.From, f.To = min(f.From, cited.Call), max(f.To, cited.Call)
		if t.end != none {
			f.Evidence, f.To = append(f.Evidence, int(t.end)), max(f.To, cited.Return)
		}
		if cited.Node != "" {
			f.Nodes = append(f.Nodes, cited.Node)
		}
	}
	slices.Sort(f.Evidence)
	slices.Sort(f.Nodes)
	f.Nodes = slices.Compact(f.Nodes)
	return f
}

// explainExample writes the sentence for an anomaly that needs no cycle.
func (w *witness) explainExample(kind anomalyKind, e example) string {
	read := w.who(e.read) + " read " + w.key(e.read)
	switch kind {
	case unwrittenElement:
		return fmt.Sprintf("%s with the element %s, which nobody appended to it", read, w.source.Value(w.listOf(e.read)[e.position]))
	case duplicateElements:
		return fmt.Sprintf("%s with the element %s twice, which %s appended once", read, w.value(e.other), w.who(e.other))
	case abortedRead:
		return fmt.Sprintf("%s with %s's %s of %s, although %[2]s failed", read, w.who(e.other), w.write(), w.value(e.other))
	case dirtyUpdate:
		return fmt.Sprintf("%s with %s's append of %s on top of %s's append of %s, although %[4]s failed",
			read, w.who(e.other), w.value(e.other), w.who(e.third), w.value(e.third))
	case intermediateRead:
		return fmt.Sprintf("%s as %s, in the middle of %s, which %s %s and then %s",
			read, w.result(e.read), w.who(e.other), w.wrote(), w.value(e.other), w.value(e.third))
	case futureRead:
		return fmt.Sprintf("%s with %s in it, and only then %s that itself", read, w.value(e.other), w.wrote())
	case incompatibleOrder:
		if w.ops[e.other].write {
			return fmt.Sprintf("%s as %s, although %s appended %s before %s",
				read, w.listUpTo(e.read, e.position+1), w.who(e.other), w.value(e.third), w.value(e.other))
		}
		return fmt.Sprintf("%s as %s and %s read it as %s, so an append was lost or moved",
			read, w.listUpTo(e.read, e.position+1), w.who(e.other), w.listUpTo(e.other, e.position+1))
	case lostUpdate:
		return fmt.Sprintf("%s and %s both read %s as %s and then %s to it, so one of them acted on an outdated read",
			w.who(e.read), w.who(e.other), w.key(e.read), w.result(e.read), w.wrote())
	default:
		return fmt.Sprintf("%s as %s, after it had %s", read, w.result(e.read), w.earlier(e.other, e.third))
	}
}

// earlier tells what a transaction had done to a key, from one operation to another.
func (w *witness) earlier(first, last int32) string {
	var deeds, values []string
	if !w.ops[first].write {
		deeds = append(deeds, "read it as "+w.result(first))
	}
	for i := first; i <= last; i++ {
		if w.ops[i].write && w.ops[i].key == w.ops[first].key {
			values = append(values, w.value(i))
		}
	}
	if len(values) > shownElements {
		values = append([]string{"…"}, values[len(values)-shownElements:]...)
	}
	if len(values) > 0 {
		deeds = append(deeds, [...]string{Lists: "appended ", Registers: "written "}[w.model]+strings.Join(values, ", "))
	}
	return strings.Join(deeds, " and ")
}
