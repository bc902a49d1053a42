package page

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results/internal/focus"
)

const (
	// The throughput is counted in at most this many buckets, none shorter than minBucket.
	maxBuckets = 4000
	minBucket  = 100 * time.Millisecond
	// rarity is how much more likely a slow or failed operation, or an alarming
	// log line, is to be kept.
	rarity = 20
	slow   = 250 * time.Millisecond
)

// op is an operation as its last event tells it.
type op struct {
	*history.Op
	// index is the position of the invocation, and last that of the last event.
	index, last int
	from, to    time.Duration
}

// pairOps returns the operations in the order of their calls.
func pairOps(h *history.History, end time.Duration) []op {
	var ops []op
	open := map[int64]int{}
	for i, e := range h.Events {
		if e.Op == nil {
			continue
		}
		if at, begun := open[e.Op.ID]; e.Op.Outcome == history.Begin {
			open[e.Op.ID], ops = len(ops), append(ops, op{e.Op, i, i, e.Time, end})
		} else if begun {
			ops[at].Op, ops[at].last, ops[at].to = e.Op, i, max(e.Time, ops[at].from)
			delete(open, e.Op.ID)
		}
	}
	return ops
}

func (o op) outcome() history.Outcome {
	if o.Outcome == history.OK || o.Outcome == history.Fail {
		return o.Outcome
	}
	return history.Unknown
}

type opsData struct {
	Total  int     `json:"total"`
	Points []point `json:"points"`
	// OK, Fail and Unknown count every operation, by the Bucket in which it ended.
	Bucket  seconds `json:"bucket"`
	OK      []int   `json:"ok"`
	Fail    []int   `json:"fail"`
	Unknown []int   `json:"unknown"`
}

// HasEvidence is for the template.
func (o opsData) HasEvidence() bool {
	return slices.ContainsFunc(o.Points, func(p point) bool { return p.Evidence })
}

// point has short keys because there are thousands.
type point struct {
	At       seconds         `json:"t"`
	Latency  seconds         `json:"l"`
	Outcome  history.Outcome `json:"o"`
	Text     label           `json:"x"`
	Evidence bool            `json:"e,omitempty"`
}

func (d *drawing) opsData() opsData {
	bucket := max(minBucket, d.end/maxBuckets).Round(minBucket)
	n := int(d.end/bucket) + 1
	data := opsData{Total: len(d.ops), Points: []point{}, Bucket: seconds(bucket), OK: make([]int, n), Fail: make([]int, n), Unknown: make([]int, n)}
	counts := map[history.Outcome][]int{history.OK: data.OK, history.Fail: data.Fail, history.Unknown: data.Unknown}

	// A plot must not suggest that the load varied, so it is an even sample, and
	// the operations around the evidence come on top of that.
	near, sample := focus.NewSieve[int](opBudget/4), focus.NewSieve[int](opBudget*3/4)
	offer := func(sieve *focus.Sieve[int], i int, rank float64) {
		if sieve.Wants(rank) {
			sieve.Add(i, rank, 50+d.point(d.ops[i]).Text.size())
		}
	}
	for i, o := range d.ops {
		counts[o.outcome()][max(0, o.to/bucket)]++
		if d.evidence[o.index] {
			offer(near, i, focus.First)
		} else if rank := d.focus.Rank(o.from, i); rank < 0 {
			offer(near, i, rank)
		}
		if o.Outcome != history.OK || o.to-o.from > slow {
			offer(sample, i, focus.Scatter(i)/rarity)
		} else {
			offer(sample, i, focus.Scatter(i))
		}
	}
	kept := append(near.Kept(), sample.Kept()...)
	slices.Sort(kept)
	for _, i := range slices.Compact(kept) {
		data.Points = append(data.Points, d.point(d.ops[i]))
	}
	d.omit(len(data.Points), len(d.ops), "operations in the latency plot, favouring the evidence and those that were slow or failed (counts and throughput cover all)", "the history")
	return data
}

func (d *drawing) point(o op) point {
	return point{seconds(o.from), seconds(o.to - o.from), o.outcome(), label(client(o.Process, o.Node) + ": " + opText(o.Op)), d.evidence[o.index]}
}
