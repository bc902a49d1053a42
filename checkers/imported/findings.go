package imported

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/history/jepsen"
	"github.com/sunder-harness/sunder/internal/text"
)

// anomalies gathers what a set or a counter got wrong: the earliest of each
// kind, and how many there were.
type anomalies []anomaly

type anomaly struct {
	kind    string
	at      int32
	count   int
	explain func() checkers.Finding
}

func (as *anomalies) add(kind string, read *jepsen.Op, explain func() checkers.Finding) {
	i := slices.IndexFunc(*as, func(a anomaly) bool { return a.kind == kind })
	if i < 0 {
		i, *as = len(*as), append(*as, anomaly{kind: kind, at: linearizability.Never})
	}
	a := &(*as)[i]
	a.count++
	if read.Return.Position < a.at {
		a.at, a.explain = read.Return.Position, explain
	}
}

// report uses held as the detail of a pass, and noun for the things counted.
func (as anomalies) report(property, held, noun string) checkers.Report {
	r := checkers.Report{Properties: []checkers.Property{{Name: property, Status: checkers.Held, Detail: held}}}
	slices.SortStableFunc(as, func(a, b anomaly) int { return cmp.Compare(a.at, b.at) })
	total := 0
	for _, a := range as {
		f := a.explain()
		f.Property, f.Kind = property, a.kind
		if a.count > 1 {
			f.Summary += fmt.Sprintf(" (likewise for %s)", text.Plural(a.count-1, "other "+noun))
		}
		total += a.count
		r.Findings = append(r.Findings, f)
		r.Properties[0].Status, r.Properties[0].Detail = checkers.Broken, "broken for "+text.Plural(total, noun)
	}
	return r
}

func cite(op *jepsen.Op, text string) linearizability.Cited {
	return linearizability.Cited{Span: spanOf(op), Text: text, Failed: op.Outcome() == history.Fail}
}

func (f *file) who(op *jepsen.Op) string    { return f.log(op.Call.Position).Who() }
func (f *file) where(e jepsen.Event) string { return f.log(e.Position).Place }

// placeWitnesses says where the file has each operation that it gives no time for.
func (f *file) placeWitnesses(findings []checkers.Finding) {
	for _, found := range findings {
		for i := range found.Witness {
			if op := &found.Witness[i]; op.Call == 0 && op.Return == 0 {
				op.Place = f.log(int32(op.Index)).Place
			}
		}
	}
}

func (f *file) finding(key int32, summary string, ops ...linearizability.Cited) checkers.Finding {
	return linearizability.Log(f.log).Finding(f.keyName(key), summary, ops)
}
