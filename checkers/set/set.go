// Package set checks that sets which only grow lose nothing.
//
// An element is known to be there once its add is acknowledged or a read has
// returned it. Every closing read must then hold it. Other
// reads may lag, but no read may hold what nobody added.
package set

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of the property, and of the workload that it judges.
const Property = "set"

// Checker judges the set workload.
func Checker() checkers.Checker { return checkers.Func(check) }

type set struct {
	key      string
	elements []*element
	byValue  map[int64]*element
	reads    []*ops.Op
}

type element struct {
	value int64
	add   *ops.Op
	// known is the first operation to return with word that the element is there.
	known *ops.Op
	// lastIn is the last read examined that holds it.
	lastIn *ops.Op
	// holder and misser are final reads with it and without it.
	holder, misser *ops.Op
	lagged         bool
}

type judge struct {
	ops.Findings
	closing                 ops.Closing
	checked, unread, lagged int
	lost                    []*element
}

func check(ctx context.Context, h *history.History) checkers.Report {
	j := judge{Findings: ops.Findings{Property: Property}, closing: ops.ClosingOf(h)}
	sets, err := setsOf(h)
	if err != nil {
		return j.Report("", err.Error())
	}
	for _, s := range sets {
		if ctx.Err() != nil {
			return j.Report("", "the check was cut short")
		}
		for _, read := range s.reads {
			j.read(s, read)
		}
		for _, e := range s.elements {
			j.element(s, e)
		}
	}
	var doubt string
	if j.unread > 0 {
		doubt = "no final read succeeded for " + text.Plural(j.unread, "element")
	}
	report := j.Report(text.Plural(j.checked, "element")+" looked for in the final reads", cmp.Or(doubt, ops.TooFew(j.checked, "element", "added")))
	for i := range report.Findings {
		if f := &report.Findings[i]; f.Kind == "lost-element" {
			f.Summary += ". " + describeLost(h, j.lost)
		}
	}
	if j.lagged > 0 {
		report.Notes = []string{"reads during the run missed " + text.Plural(j.lagged, "element") + " for a while, which a set allows"}
	}
	return report
}

func setsOf(h *history.History) ([]*set, error) {
	all, err := ops.Of(h, Property)
	var sets []*set
	byKey := map[string]*set{}
	for _, op := range all {
		s := byKey[op.Key]
		if s == nil {
			s = &set{key: op.Key, byValue: map[int64]*element{}}
			byKey[op.Key], sets = s, append(sets, s)
		}
		if op.F == history.Read {
			if op.OK() {
				s.reads = append(s.reads, op)
			}
			continue
		}
		value, err := strconv.ParseInt(op.Value, 10, 64)
		if op.F != history.Insert || err != nil || s.byValue[value] != nil {
			return nil, fmt.Errorf("event %d is neither a read nor the one add of a whole number", op.Call)
		}
		e := &element{value: value, add: op}
		if op.OK() {
			e.known = op
		}
		s.byValue[value], s.elements = e, append(s.elements, e)
	}
	return sets, err
}

// read finds what the read holds and should not, and notes what it lacks.
func (j *judge) read(s *set, read *ops.Op) {
	for _, value := range read.Elements {
		e := s.byValue[value]
		found := func(but string) string {
			return fmt.Sprintf("%s found %d in %s at %s%s", read.Who(), value, s.key, ops.Seconds(read.To), but)
		}
		switch {
		case e == nil || read.Before(e.add):
			j.Add("unexpected-element", found(", but nobody had added it"), read.Cite("read with %d", value))
		case e.add.Void():
			j.Add("failed-add", found(", but its add had failed: "+e.add.Error), read.Cite("read with %d", value), e.add.Cite("add %d", value))
		case e.lastIn == read:
			j.Add("duplicate-element", found(" more than once"), read.Cite("read with %d twice", value), e.add.Cite("add %d", value))
		default:
			e.lastIn = read
			if e.known == nil || read.Return < e.known.Return {
				e.known = read
			}
		}
	}
	for _, e := range s.elements {
		switch final := j.closing.Has(read.Call); {
		case e.lastIn == read:
			if final {
				e.holder = read
			}
		case e.known == nil || !e.known.Before(read):
		case final:
			e.misser = read
		default:
			e.lagged = true
		}
	}
}

func (j *judge) element(s *set, e *element) {
	switch {
	case e.known == nil:
		return
	case e.holder == nil && e.misser == nil:
		j.unread++
		return
	}
	j.checked++
	if e.misser == nil {
		if e.lagged {
			j.lagged++
		}
		return
	}
	did, proof := "added", e.known.Cite("add %d", e.value)
	if e.known != e.add {
		did, proof = "seen", e.known.Cite("read with %d", e.value)
	}
	known := fmt.Sprintf("%s had %s it by %s", e.known.Who(), did, ops.Seconds(e.known.To))
	missed := e.misser.Cite("final read without %d", e.value)
	if e.holder == nil {
		j.lost = append(j.lost, e)
		witness := []ops.Cited{missed, proof}
		if e.known != e.add {
			// Only the add tells which server took the write.
			witness = append(witness, e.add.Cite("add %d", e.value))
		}
		j.Add("lost-element", fmt.Sprintf("%d is gone from %s in every final read, but %s", e.value, s.key, known), witness...)
		return
	}
	j.Add("missing-element", fmt.Sprintf("the final read of %s through %s lacks %d, which the one through %s has: %s", s.key, e.misser.Node, e.value, e.holder.Node, known),
		missed, proof, e.holder.Cite("final read with %d", e.value))
}
