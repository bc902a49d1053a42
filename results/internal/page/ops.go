package page

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results/internal/focus"
	"github.com/sunder-harness/sunder/results/internal/text"
)

const (
	// The throughput is counted in at most this many buckets, none shorter than minBucket.
	maxBuckets = 4000
	minBucket  = 100 * time.Millisecond
	// rarity is how much more likely a slow or failed operation is to be drawn.
	rarity = 50
	slow   = 250 * time.Millisecond
)

// op is an operation as its last event tells it.
type op struct {
	*history.Op
	// index is the position of the invocation.
	index    int
	from, to time.Duration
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
			open[e.Op.ID], ops = len(ops), append(ops, op{e.Op, i, e.Time, end})
		} else if begun {
			ops[at].Op, ops[at].to = e.Op, max(e.Time, ops[at].from)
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

// opText puts an operation of any workload in words.
func opText(o *history.Op) string {
	s := string(o.F)
	if o.Key != "" {
		s += " " + text.Clip(o.Key, 80)
	}
	switch value := text.Clip(o.Value, 80); {
	case o.Old != "" || o.F == history.CAS:
		s += ": " + text.Clip(o.Old, 80) + " → " + value
	case value != "":
		s += ": " + value
	}
	if o.Refused {
		s += ", refused"
	}
	if o.Error != "" {
		s += " (" + text.Clip(o.Error, 160) + ")"
	}
	return s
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
	data := opsData{Total: len(d.ops), Bucket: seconds(bucket), OK: make([]int, n), Fail: make([]int, n), Unknown: make([]int, n)}
	counts := map[history.Outcome][]int{history.OK: data.OK, history.Fail: data.Fail, history.Unknown: data.Unknown}

	// Under heavy load the second around the evidence could take the whole
	// budget, so it has a share of its own.
	near, far := focus.NewSieve[point](opBudget/4), focus.NewSieve[point](opBudget*3/4)
	for i, o := range d.ops {
		counts[o.outcome()][max(0, o.to/bucket)]++
		rank, sieve := d.focus.Rank(o.from, i), near
		switch {
		case d.evidence[o.index]:
			rank = focus.First
		case rank >= 0 || !near.Wants(rank):
			// A plot must not suggest that the load varied, so here it is sampled evenly.
			rank, sieve = focus.Scatter(i), far
			if o.Outcome != history.OK || o.to-o.from > slow {
				rank /= rarity
			}
		}
		if sieve.Wants(rank) {
			p := point{seconds(o.from), seconds(o.to - o.from), o.outcome(), label(client(o.Process, o.Node) + ": " + opText(o.Op)), d.evidence[o.index]}
			sieve.Add(p, rank, 50+p.Text.size())
		}
	}
	data.Points = slices.Concat([]point{}, far.Kept(), near.Kept())
	d.omit(len(data.Points), len(d.ops), "operations in the latency plot, favouring the evidence and those that were slow or failed (counts and throughput cover all)", "the history")
	return data
}
