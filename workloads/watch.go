package workloads

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/checkers/revisions"
	"github.com/sunder-harness/sunder/history"
)

const (
	// storeKeys is small, so that most deletes find their key.
	storeKeys = 8
	// season is the number of turns for which compaction stays on or off. A store
	// that is always being compacted has no deep past to get wrong.
	season = 1000
	// recent is how far back most requests for an old revision reach.
	recent = 100
	// turnsPerCancel is how rarely a client cancels a request.
	turnsPerCancel = 40
)

func watchWorkload() Workload {
	return storeWorkload("watch", "puts and deletes under watches, which resume across compaction and lost connections", (*traffic).edit, 0.5, history.Write, history.Delete)
}

// storeWorkload makes a workload whose clients each keep a watch open, and send
// the requests that draw makes, which are of the kinds drawn. It compacts in the given share of runs.
func storeWorkload(name, doc string, draw func(*traffic, *rand.Rand) []history.Part, share float64, drawn ...history.Func) Workload {
	return Workload{
		Name:       name,
		Doc:        doc,
		Properties: revisions.Properties(),
		Operations: append(drawn, history.Watch),
		Fits:       fits[Store],
		New:        func() Generator { return &traffic{prefix: name + "/", draw: draw, share: share} },
		Checker:    func(linearizability.Budget) checkers.Checker { return revisions.Checker(name) },
	}
}

// traffic is what the clients of a Store share.
type traffic struct {
	prefix string
	draw   func(*traffic, *rand.Rand) []history.Part
	share  float64
	// compacting has a bit for each season.
	compacting uint64
	clients    int
	// asksProgress is set in half of the runs, so that a store whose notifications are wrong still shows its other bugs.
	asksProgress bool

	turns, values atomic.Int64
	// latest and compacted are the highest such revisions that a client has heard of.
	latest, compacted atomic.Int64
	// written is the revision of the last acknowledged put under the prefix.
	written atomic.Int64
	// rewinds counts the times that the store was found to have gone back, as after a restore.
	rewinds atomic.Int64
	// seen is the value that some client saw last under each key.
	seen [storeKeys]atomic.Pointer[string]
}

func (t *traffic) Client(rng *rand.Rand) func(context.Context, *Session) {
	t.clients++
	if t.clients == 1 && rng.Float64() < t.share {
		// One of every two seasons has compaction, so that even a short run meets both.
		const odd = 0x5555555555555555
		first := rng.Uint64() & odd
		t.compacting = first | (first^odd)<<1
	}
	if t.clients == 1 {
		t.asksProgress = rng.IntN(2) == 1
	}
	f := &follower{traffic: t, rng: rng, habit: habits[(t.clients-1)%len(habits)]}
	return func(ctx context.Context, s *Session) {
		s.atEnd = f
		f.tend(ctx, s)
		compacting := t.compacting>>(t.turns.Add(1)/season%64)&1 == 1
		switch draw := rng.IntN(season); {
		case compacting && draw < 25 && t.latest.Load() > t.compacted.Load():
			revision := max(t.compacted.Load()+1, t.latest.Load()-rng.Int64N(recent/4))
			if s.Compact(ctx, revision).Outcome == history.OK {
				raise(&t.compacted, revision)
			}
		case compacting && draw >= season-5:
			s.Defragment(ctx)
		default:
			parts := t.draw(t, rng)
			// A delete of unknown outcome would excuse the loss of its key for the rest of the run.
			if rng.IntN(turnsPerCancel) == 0 && !slices.ContainsFunc(parts, func(p history.Part) bool { return p.F == history.Delete }) {
				s.cancelNext(rng.Float64())
			}
			t.apply(ctx, s, parts...)
		}
	}
}

// Final has a new watch on each node deliver the recent past, up to a last write.
func (t *traffic) Final(ctx context.Context, s *Session) {
	var (
		last history.Op
		w    *Watcher
	)
	write := func() history.Op {
		last = t.apply(ctx, s, t.put(0))
		return last
	}
	open := func() (op history.Op) {
		w, op = s.Watch(ctx, t.prefix, max(1, t.compacted.Load(), last.Revision-recent))
		return op
	}
	if !s.insist(ctx, write) {
		return
	}
	// Another workload may have compacted further than this one knows, and a connection may break.
	for range 3 {
		if !s.insist(ctx, open) {
			return
		}
		caughtUp := w.await(ctx, last.Revision)
		oldest, ended := w.ended()
		w.Close(ctx)
		if caughtUp || !ended {
			return
		}
		raise(&t.compacted, oldest)
	}
}

func (t *traffic) edit(rng *rand.Rand) []history.Part {
	return []history.Part{t.change(rng, rng.IntN(storeKeys))}
}

func (t *traffic) change(rng *rand.Rand, k int) history.Part {
	if rng.IntN(3) == 0 {
		return history.Part{F: history.Delete, Key: t.key(k)}
	}
	return t.put(k)
}

func (t *traffic) put(k int) history.Part {
	return history.Part{F: history.Write, Key: t.key(k), Value: strconv.FormatInt(t.values.Add(1), 10)}
}

func (t *traffic) key(k int) string { return t.prefix + strconv.Itoa(k) }

// past draws a revision that has been reached. The edge of the compaction is
// where stores go wrong, so it and its neighbours come up often.
func (t *traffic) past(rng *rand.Rand) int64 {
	latest, edge := t.latest.Load(), t.compacted.Load()
	if edge > 0 && rng.IntN(2) == 0 {
		return max(1, min(latest, edge+[]int64{-1, 0, 0, 1}[rng.IntN(4)]))
	}
	return max(1, latest-rng.Int64N(recent))
}

// apply sends a request, and learns from its answer where the store is.
func (t *traffic) apply(ctx context.Context, s *Session, parts ...history.Part) history.Op {
	known := t.latest.Load()
	op := s.Apply(ctx, parts...)
	if op.Outcome != history.OK || op.Compacted {
		return op
	}
	if op.Revision < known && t.latest.CompareAndSwap(known, op.Revision) {
		t.compacted.Store(0)
		t.written.Store(0)
		t.rewinds.Add(1)
	}
	t.note(op)
	return op
}

func (t *traffic) note(op history.Op) {
	raise(&t.latest, op.Revision)
	if !op.Refused && slices.ContainsFunc(op.Parts, func(p history.Part) bool { return p.F == history.Write }) {
		raise(&t.written, op.Revision)
	}
	for k := range storeKeys {
		for _, p := range op.Parts {
			if p.Key == t.key(k) && p.At == 0 && !op.Refused {
				t.seen[k].Store(&p.Value)
			}
		}
	}
}

func raise(v *atomic.Int64, to int64) {
	for was := v.Load(); was < to && !v.CompareAndSwap(was, to); {
		was = v.Load()
	}
}
