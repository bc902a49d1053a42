package page

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results/internal/steps"
)

const (
	maxErrors = 12
	maxKinds  = 50
)

var numbers = regexp.MustCompile(`[0-9a-f]*[0-9][0-9a-f]*`)

// errorKind is equal for errors that differ only in a port, an ID or a count.
func errorKind(err string) string { return numbers.ReplaceAllString(text.Clip(err, maxError), "0") }

// load says what the clients exercised.
type load struct {
	Total  int
	Kinds  []opKind
	Errors []opError
	// Outage is the longest time in which writes were tried and none succeeded.
	Outage interval
}

type opKind struct {
	Name              string
	OK, Fail, Unknown int
	// The latencies are of the operations that succeeded.
	Median, P99, Max time.Duration

	latencies []time.Duration
}

type opError struct {
	Example string
	Outcome history.Outcome
	Count   int
	First   time.Duration
}

type interval struct {
	From, To time.Duration
}

// Length is for the template.
func (i interval) Length() time.Duration { return i.To - i.From }

func (d *drawing) load() load {
	l := load{Total: len(d.ops), Kinds: d.opKinds(), Errors: d.opErrors()}
	for _, o := range writeOutages(d.History) {
		if o.Length() > l.Outage.Length() {
			l.Outage = o
		}
	}
	return l
}

func (d *drawing) opKinds() []opKind {
	var kinds []opKind
	at := map[[2]string]int{}
	for _, o := range d.ops {
		key := [2]string{o.Workload, string(o.F)}
		if _, seen := at[key]; !seen {
			at[key], kinds = len(kinds), append(kinds, opKind{Name: key[0] + " " + key[1]})
		}
		switch k := &kinds[at[key]]; o.outcome() {
		case history.OK:
			k.OK++
			k.latencies = append(k.latencies, o.to-o.from)
		case history.Fail:
			k.Fail++
		default:
			k.Unknown++
		}
	}
	for i := range kinds {
		if k := &kinds[i]; k.OK > 0 {
			slices.Sort(k.latencies)
			k.Median, k.P99, k.Max = k.latencies[k.OK/2], k.latencies[k.OK*99/100], k.latencies[k.OK-1]
		}
	}
	slices.SortFunc(kinds, func(a, b opKind) int { return cmp.Compare(a.Name, b.Name) })
	d.omit(maxKinds, len(kinds), "kinds of operation", "the history")
	return kinds[:min(len(kinds), maxKinds)]
}

func (d *drawing) opErrors() []opError {
	type key struct {
		text    string
		outcome history.Outcome
	}
	var errs []opError
	exact, similar := map[key]int{}, map[key]int{}
	for _, o := range d.ops {
		if o.Error == "" {
			continue
		}
		k := key{o.Error, o.outcome()}
		i, seen := exact[k]
		if !seen {
			like := key{errorKind(o.Error), k.outcome}
			i, seen = similar[like]
			if !seen {
				i, similar[like] = len(errs), len(errs)
				errs = append(errs, opError{Example: o.Error, Outcome: k.outcome, First: o.from})
			}
			exact[k] = i
		}
		errs[i].Count++
	}
	slices.SortStableFunc(errs, func(a, b opError) int { return b.Count - a.Count })
	d.omit(maxErrors, len(errs), "kinds of client error, the commonest", "the history")
	return errs[:min(len(errs), maxErrors)]
}

// writeOutages returns the stretches in which writes were tried and none
// succeeded. A pause in which no client wanted to write is not one.
func writeOutages(h *history.History) []interval {
	// Shorter ones are only the latency of a write.
	const shortest = 250 * time.Millisecond
	var (
		outages []interval
		current interval
		open    bool
		// pending holds the IDs of the writes that are under way.
		pending = map[int64]bool{}
	)
	finish := func() {
		if open && current.Length() >= shortest {
			outages = append(outages, current)
		}
		open = false
	}
	for _, e := range h.Events {
		if open && len(pending) > 0 {
			current.To = e.Time
		}
		switch {
		case e.Phase == history.PhaseFinal && len(pending) == 0:
			finish()
		case e.Op == nil:
		case e.Op.Outcome == history.Begin && e.Op.Writes():
			pending[e.Op.ID] = true
			if !open {
				current, open = interval{e.Time, e.Time}, true
			}
		case e.Op.Outcome == history.OK && e.Op.Writes():
			finish()
			delete(pending, e.Op.ID)
			current, open = interval{e.Time, e.Time}, len(pending) > 0
		default:
			delete(pending, e.Op.ID)
		}
	}
	finish()
	return outages
}

// recovery says how the cluster took one fault.
type recovery struct {
	*steps.Step
	// Outage is the longest write outage that overlapped the fault.
	Outage time.Duration
	// Took is how long after the fault the Slowest running node first served a
	// request. Slowest is empty if no node was asked; Never means that it did not.
	Took    time.Duration
	Slowest string
	Never   bool
}

// attempt is a request through a node, by a client or by the observer.
type attempt struct {
	interval
	ok bool
}

func (d *drawing) recoveries() []recovery {
	attempts := map[string][]attempt{}
	for _, o := range d.ops {
		if o.Local() {
			continue
		}
		attempts[o.Node] = append(attempts[o.Node], attempt{interval{o.from, o.to}, o.Outcome == history.OK})
	}
	for _, e := range d.History.Events {
		if s := e.Serve; s != nil {
			attempts[s.Node] = append(attempts[s.Node], attempt{interval{s.Began, e.Time}, s.Error == ""})
		}
	}
	for _, list := range attempts {
		slices.SortFunc(list, func(a, b attempt) int { return cmp.Compare(a.From, b.From) })
	}
	faults := thin(d, d.faults(), rowBudget, "recovery times", func(s *steps.Step) (time.Duration, int) { return s.From, stepSize(s) })
	outages := writeOutages(d.History)
	rows := make([]recovery, len(faults))
	for i, s := range faults {
		r := &rows[i]
		r.Step = s
		for _, o := range outages {
			if o.From < s.Until && o.To > s.From {
				r.Outage = max(r.Outage, o.Length())
			}
		}
		for _, l := range d.lives {
			if l.From <= s.Until && s.Until < l.To {
				r.await(l, attempts[l.Node])
			}
		}
	}
	return rows
}

// await extends the recovery to a running node's first success after the fault.
func (r *recovery) await(l life, attempts []attempt) {
	first, _ := slices.BinarySearchFunc(attempts, r.Until, func(a attempt, t time.Duration) int { return cmp.Compare(a.From, t) })
	for _, a := range attempts[first:] {
		if a.From > l.To {
			return
		}
		if a.ok {
			if took := a.To - r.Until; took >= r.Took && !r.Never {
				r.Took, r.Slowest = took, l.Node
			}
			return
		}
	}
	// A node that was stopped before it could recover says nothing about this fault.
	if first < len(attempts) && l.exit == nil {
		r.Slowest, r.Never = l.Node, true
	}
}
