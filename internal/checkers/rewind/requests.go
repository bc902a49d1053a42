package rewind

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// request is an operation with both its events.
type request struct {
	// Op is as its last event tells it, and sent as its first does.
	*history.Op
	sent *history.Op
	// call and end are positions in the history, and from and to their times. With no end, both are the call's.
	call, end int
	from, to  time.Duration
	// series is nil unless the operation belongs to a watch or a lease.
	series *series
}

func requestsOf(h *history.History) (all []*request) {
	open := map[int64]*request{}
	for i, e := range h.Events {
		switch op := e.Op; {
		case op == nil:
		case op.Outcome == history.Begin:
			open[op.ID] = &request{Op: op, sent: op, call: i, end: i, from: e.Time, to: e.Time}
			all = append(all, open[op.ID])
		default:
			r := open[op.ID]
			r.Op, r.end, r.to = op, i, e.Time
			delete(open, op.ID)
		}
	}
	tieTogether(all)
	return all
}

// changed reports whether the store acknowledged a change.
func (r *request) changed() bool {
	return r.Outcome == history.OK && r.Writes() && !r.Refused && !r.Compacted
}

// series stands for one watch or one lease, which began at a time.
type series struct{ from time.Duration }

func tieTogether(all []*request) {
	type name struct {
		workload, lease string
		watch           int64
	}
	byName := map[name]*series{}
	for _, r := range all {
		n := name{r.Workload, r.Lease, r.Watch}
		if r.F == history.Watch {
			n.watch = r.ID
		}
		if n.lease == "" && n.watch == 0 {
			continue
		}
		r.series = cmp.Or(byName[n], &series{r.from})
		byName[n] = r.series
	}
}

// since is the earliest time that the answer may tell of. A watch can deliver, long after a
// recovery, what it was sent before.
func (r *request) since() time.Duration {
	if r.series != nil {
		return r.series.from
	}
	return r.from
}

// datum is a value under a key, or an element of the set or the list there.
type datum struct {
	workload, key, value string
	// inSet tells a set's add from that of a counter, whose reads return sums.
	inSet bool
}

// wrote lists what the request sets out to store.
func (r *request) wrote() (data []datum) {
	if r.sent.Value != "" && (r.F == history.Write || r.F == history.CAS || r.F == history.Insert) {
		data = append(data, datum{r.Workload, r.Key, r.sent.Value, r.F == history.Insert})
	}
	for _, p := range r.sent.Parts {
		if p.F == history.Write || p.F == history.Append {
			data = append(data, datum{r.Workload, p.Key, p.Value, false})
		}
	}
	return data
}

// saw calls note for each datum that the answer shows to have been stored.
func (r *request) saw(note func(datum)) {
	if r.Outcome != history.OK {
		return
	}
	see := func(key, value string) { note(datum{r.Workload, key, value, false}) }
	switch {
	case r.Refused:
		see(r.Key, r.Found)
	case r.F == history.Read:
		see(r.Key, r.Value)
	case r.F == history.CAS:
		see(r.Key, r.Old)
	}
	for _, element := range r.Elements {
		note(datum{r.Workload, r.Key, strconv.FormatInt(element, 10), true})
	}
	for _, p := range r.Parts {
		if p.F == history.Read {
			for element := range strings.FieldsSeq(p.Value) {
				see(p.Key, element)
			}
		}
	}
	for _, edit := range r.Edits {
		see(edit.Key, edit.Value)
	}
}

// survivors returns the writes whose data the witnesses saw. Data that several requests wrote vouches for none of them.
func survivors(all []*request, isWitness func(*request) bool) map[*request]bool {
	authors := map[datum][]*request{}
	for _, r := range all {
		for _, d := range r.wrote() {
			authors[d] = append(authors[d], r)
		}
	}
	seen := map[*request]bool{}
	for _, r := range all {
		if isWitness(r) {
			r.saw(func(d datum) {
				if by := authors[d]; len(by) == 1 {
					seen[by[0]] = true
				}
			})
		}
	}
	return seen
}
