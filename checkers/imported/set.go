package imported

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/history/jepsen"
	"github.com/sunder-harness/sunder/internal/text"
)

// A set is the history of one key that elements are added to.
type set struct {
	key      int32
	numbers  numbering
	elements []element
	// reads are the successful ones, in the order of their calls.
	reads []setRead
}

type setRead struct {
	*jepsen.Op
	items []jepsen.Value
}

type element struct {
	// add is the first one that did not fail, or else one that did.
	add *jepsen.Op
	// known is the first add or read to return with word that the element is there.
	known *jepsen.Op
	// lastIn is the number, from 1, of the last read that has it.
	lastIn int32
	// seen counts the reads that have it, and were called once it was known.
	seen    int32
	flagged bool
}

func (e *element) learn(op *jepsen.Op) {
	if e.known == nil || op.Return.Position < e.known.Return.Position {
		e.known = op
	}
}

func judgeFinalSets(_ context.Context, f *file, b linearizability.Budget) (checkers.Report, error) {
	return judgeSets(f, false, b.Memory)
}

func judgeFullSets(_ context.Context, f *file, b linearizability.Budget) (checkers.Report, error) {
	return judgeSets(f, true, b.Memory)
}

// strayCost is the memory, with room to grow, for an element that was read and never added.
// The size of the history pays for the others, since each has an operation.
const strayCost = 256

// judgeSets looks at every read if full is set, and otherwise at the last.
func judgeSets(f *file, full bool, memory int64) (checkers.Report, error) {
	var sets []set
	err := f.each(func(op operation) error {
		s := at(&sets, op.key)
		s.key = op.key
		if op.reads() {
			items, ok := f.Elements(op.value)
			if !ok && op.value != jepsen.Nil {
				return badAt(op.from, "a read of a set must return a set or a vector, not %s", f.Brief(op.value))
			}
			if !full {
				s.reads = s.reads[:0]
			}
			s.reads = append(s.reads, setRead{op.Op, items})
			return nil
		}
		e := s.element(f, op.value)
		if e.add == nil || e.add.Outcome() == history.Fail {
			e.add = op.Op
		}
		if op.ok() {
			e.learn(op.Op)
		}
		return nil
	})
	if err != nil {
		return checkers.Report{}, err
	}

	var (
		found                  anomalies
		checked, stale, unread int
		strays                 = memory / strayCost
	)
	for i := range sets {
		s := &sets[i]
		if len(s.reads) == 0 && len(s.elements) > 0 {
			unread++
		}
		if s.checkReads(f, full, &found, &strays); strays < 0 {
			break
		}
		c, late := s.checkElements(f, &found)
		checked, stale = checked+c, stale+late
	}
	report := found.report("set", text.Plural(checked, "element")+" found again", "element")
	switch {
	case unread > 0 && len(sets) == 1:
		doubt(report, "no read succeeded")
	case unread > 0:
		doubt(report, fmt.Sprintf("no read succeeded on %d of %d keys", unread, len(sets)))
	case checked == 0:
		doubt(report, "no read followed a successful add")
	case !full && slices.ContainsFunc(sets, set.addedAfterReads):
		doubt(report, "elements were added after the last successful read, so that was not the final one")
	}
	if strays < 0 {
		report.Notes = append(report.Notes, "the check stopped early, with no memory left for more elements that nobody added; --memory gives more")
	}
	if stale > 0 {
		report.Notes = append(report.Notes, "reads missed "+text.Plural(stale, "element")+" for a while, which set-full allows")
	}
	return report, nil
}

func (s set) addedAfterReads() bool {
	return slices.ContainsFunc(s.elements, func(e element) bool {
		return e.known != nil && e.known.Call.Position > s.reads[len(s.reads)-1].Return.Position
	})
}

func (s *set) element(f *file, v jepsen.Value) *element {
	return at(&s.elements, s.numbers.number(f.History, v))
}

// checkReads finds what the reads hold and should not. It counts strays down for
// each element that was never added, and stops if that falls below zero.
func (s *set) checkReads(f *file, full bool, found *anomalies, strays *int64) {
	for n, read := range s.reads {
		for _, v := range read.items {
			e := s.element(f, v)
			var kind string
			switch {
			case e.flagged:
			case e.add == nil || e.add.Call.Position > read.Return.Position:
				kind = "unexpected-element"
			case e.add.Outcome() == history.Fail:
				kind = "failed-add"
			case full && e.lastIn == int32(n+1):
				kind = "duplicate-element"
			}
			if add := e.add; kind != "" {
				e.flagged = true
				found.add(kind, read.Op, func() checkers.Finding { return s.explainExtra(f, kind, read, add, f.Brief(v)) })
			}
			if kind != "" && e.add == nil {
				if *strays--; *strays < 0 {
					return
				}
			}
			// A read that was called later cannot have returned before this call.
			if e.learn(read.Op); e.known.Return.Position < read.Call.Position && e.lastIn != int32(n+1) {
				e.seen++
			}
			e.lastIn = int32(n + 1)
		}
	}
}

// checkElements finds the elements that went missing for good. It counts those
// that a read was bound to hold, and those that went missing only for a while.
func (s *set) checkElements(f *file, found *anomalies) (checked, stale int) {
	for i, e := range s.elements {
		if e.known == nil || e.flagged {
			continue
		}
		due := sort.Search(len(s.reads), func(n int) bool { return s.reads[n].Call.Position > e.known.Return.Position })
		if due == len(s.reads) {
			continue
		}
		checked++
		if n := max(due, int(e.lastIn)); n < len(s.reads) {
			found.add("lost-element", s.reads[n].Op, func() checkers.Finding {
				return s.explainLost(f, s.reads[n], e, f.Brief(s.numbers.values[i]))
			})
		} else if int(e.seen) < len(s.reads)-due {
			stale++
		}
	}
	return checked, stale
}

func (s *set) reading(f *file, read setRead) string {
	return fmt.Sprintf("%s read %s at %s", f.who(read.Op), cmp.Or(f.keyName(s.key), "the set"), f.where(read.Call))
}

func (s *set) explainLost(f *file, read setRead, e element, name string) checkers.Finding {
	proof, text := "added", "add "+name
	if fn, _ := f.Name(e.known.F); fn == "read" {
		proof, text = "seen", "read with "+name
	}
	return f.finding(s.key,
		fmt.Sprintf("%s and %s was gone for good, but %s had %s it by %s", s.reading(f, read), name, f.who(e.known), proof, f.where(e.known.Return)),
		cite(read.Op, "read without "+name), cite(e.known, text))
}

func (s *set) explainExtra(f *file, kind string, read setRead, add *jepsen.Op, name string) checkers.Finding {
	summary := fmt.Sprintf("%s and found %s", s.reading(f, read), name)
	cited := []linearizability.Cited{cite(read.Op, "read with "+name)}
	switch kind {
	case "duplicate-element":
		summary += " more than once"
	case "failed-add":
		summary += fmt.Sprintf(", but its add at %s had failed", f.where(add.Call))
		cited = append(cited, cite(add, "add "+name))
	default:
		summary += ", but nobody had added it"
	}
	return f.finding(s.key, summary, cited...)
}
