package linearizability

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// Span places an operation in a history by the positions of its two events.
// Positions count from 0, and no two events share one.
type Span struct{ Call, Return int32 }

// Never is the Return of an operation whose outcome is unknown. It may take
// effect at any time after its call, or not at all.
const Never = math.MaxInt32

// Log tells about the event at a position. It is asked only about the few
// operations of a witness, so it may be slow.
type Log func(position int32) Event

// Event is who did something, and when.
type Event struct {
	Process int
	Node    string
	Time    time.Duration
	// Place, if set, stands for the time in sentences: "line 17".
	Place string
}

// Who names the client: "p3 on n2".
func (e Event) Who() string {
	if e.Node == "" {
		return fmt.Sprintf("p%d", e.Process)
	}
	return fmt.Sprintf("p%d on %s", e.Process, e.Node)
}

// clock returns a way to tell the time of a position, with enough digits that
// the given ones read differently.
func (log Log) clock(positions ...int32) func(position int32) string {
	tell := func(e Event, digits int) string {
		if e.Place != "" {
			return e.Place
		}
		return fmt.Sprintf("%.*f s", digits, e.Time.Seconds())
	}
	digits := 2
	for i, p := range positions {
		for _, q := range positions[:i] {
			a, b := log(p), log(q)
			for digits < 6 && a.Time != b.Time && tell(a, digits) == tell(b, digits) {
				digits++
			}
		}
	}
	return func(position int32) string { return tell(log(position), digits) }
}

// Cited is an operation that a finding rests on.
type Cited struct {
	Span
	Text   string
	Failed bool
}

// Finding returns a finding about one key with its witness, nodes, interval
// and evidence filled in. The first operation is the one to blame.
func (log Log) Finding(key, summary string, ops []Cited) checkers.Finding {
	f := checkers.Finding{Summary: summary, From: math.MaxInt64}
	for _, op := range ops {
		call := log(op.Call)
		w := checkers.WitnessOp{
			Index: int(op.Call), Process: call.Process, Node: call.Node, Key: key,
			Text: op.Text, Outcome: history.Unknown, Call: call.Time,
		}
		if slices.Contains(f.Evidence, w.Index) {
			continue
		}
		f.Evidence = append(f.Evidence, w.Index)
		if op.Return != Never {
			w.Outcome, w.Return = history.OK, log(op.Return).Time
			f.Evidence = append(f.Evidence, int(op.Return))
		}
		if op.Failed {
			w.Outcome = history.Fail
		}
		if w.Node != "" && !slices.Contains(f.Nodes, w.Node) {
			f.Nodes = append(f.Nodes, w.Node)
		}
		f.From, f.To = min(f.From, w.Call), max(f.To, w.Call, w.Return)
		f.Witness = append(f.Witness, w)
	}
	slices.Sort(f.Evidence)
	slices.SortFunc(f.Witness, func(a, b checkers.WitnessOp) int { return cmp.Compare(a.Index, b.Index) })
	return f
}
