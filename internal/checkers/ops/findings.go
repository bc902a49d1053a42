package ops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// fewest is the number of successes below which a workload shows nothing.
const fewest = 10

// Cited is an operation of a witness, with what it did in words.
type Cited struct {
	op   *Op
	text string
}

// Cite puts the operation into a witness.
func (o *Op) Cite(format string, args ...any) Cited { return Cited{o, fmt.Sprintf(format, args...)} }

// Findings gathers the anomalies of one property. It explains the first of each
// kind and counts the rest, since one bug often shows a thousand times.
type Findings struct {
	Property string

	first []checkers.Finding
	count map[string]int
}

// Add notes an anomaly. The first operation cited is the one that shows it.
func (f *Findings) Add(kind, summary string, witness ...Cited) {
	if f.count == nil {
		f.count = map[string]int{}
	}
	f.count[kind]++
	if f.count[kind] > 1 {
		return
	}
	found := checkers.Finding{Property: f.Property, Kind: kind, Summary: summary, From: witness[0].op.From}
	for _, c := range witness {
		op, outcome := c.op, c.op.Outcome
		found.From, found.To = min(found.From, op.From), max(found.To, op.To)
		found.Nodes, found.Evidence = append(found.Nodes, op.Node), append(found.Evidence, op.Call)
		if op.Return == Never {
			outcome = history.Unknown
		} else {
			found.Evidence = append(found.Evidence, op.Return)
		}
		found.Witness = append(found.Witness, checkers.WitnessOp{
			Index: op.Call, Process: op.Process, Node: op.Node, Key: op.Key,
			Text: c.text + op.Annotation(), Outcome: outcome, Call: op.From, Return: op.To,
		})
	}
	slices.Sort(found.Nodes)
	slices.Sort(found.Evidence)
	slices.SortStableFunc(found.Witness, func(a, b checkers.WitnessOp) int { return cmp.Compare(a.Index, b.Index) })
	found.Nodes, found.Evidence = slices.Compact(found.Nodes), slices.Compact(found.Evidence)
	f.first = append(f.first, found)
}

// Any reports whether there is an anomaly.
func (f *Findings) Any() bool { return len(f.first) > 0 }

// Report says that the property is broken if there is an anomaly, undecided if
// there is a doubt, and otherwise that it held for what was examined.
func (f *Findings) Report(examined, doubt string) checkers.Report {
	property := checkers.Property{Name: f.Property, Status: checkers.Held, Detail: examined}
	switch {
	case f.Any():
		property.Status = checkers.Broken
	case doubt != "":
		property.Status, property.Detail = checkers.Undecided, doubt
	}
	findings := slices.Clone(f.first)
	for i := range findings {
		if more := f.count[findings[i].Kind] - 1; more > 0 {
			findings[i].Summary += fmt.Sprintf(" (and %d more like it)", more)
		}
	}
	return checkers.Report{Properties: []checkers.Property{property}, Findings: findings}
}

// TooFew returns a doubt if n things are not enough for a pass, and otherwise "".
func TooFew(n int, thing, done string) string {
	if n >= fewest {
		return ""
	}
	return fmt.Sprintf("%s %s, and a pass needs %d", text.Plural(n, thing), done, fewest)
}
