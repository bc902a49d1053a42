package imported

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history/jepsen"
	"github.com/sunder-harness/sunder/internal/text"
)

// A tick is an event of a counter: the call or return of an add or a read.
type tick struct {
	op       *jepsen.Op
	n        int64
	position int32
	read     bool
}

// totals sums adds, the increments apart from the decrements.
type totals struct {
	up, down int64
	last     tick
}

func (t *totals) add(add tick) {
	t.up, t.down, t.last = t.up+max(add.n, 0), t.down+min(add.n, 0), add
}

// judgeCounters holds each read between what had been acknowledged when it was
// called and what had been attempted when it returned, as Jepsen does.
// If some reads are marked as final, only those count.
func judgeCounters(ctx context.Context, f *file, _ linearizability.Budget) (checkers.Report, error) {
	var (
		counters [][]tick
		t        tally
		sum      int64
	)
	err := f.each(func(op operation) error {
		n, ok := f.Int(op.value)
		if !ok {
			return badAt(op.from, "a counter's %s needs an integer of 64 bits, not %s", op.f, f.Brief(op.value))
		}
		if op.failed() {
			return nil
		}
		if !op.reads() {
			if n == math.MinInt64 || max(n, -n) > math.MaxInt64-sum {
				return badAt(op.from, "the adds come to more than 64 bits")
			}
			sum += max(n, -n)
		}
		ticks := at(&counters, op.key)
		*ticks = append(*ticks, tick{op.Op, n, op.Call.Position, op.reads()})
		if op.ok() {
			*ticks = append(*ticks, tick{op.Op, n, op.Return.Position, op.reads()})
		}
		t.add(op, !op.reads(), op.reads())
		return nil
	})
	if err != nil {
		return checkers.Report{}, err
	}
	if f.marksFinalReads() {
		return t.weigh(judgeFinalReads(ctx, f, counters)), nil
	}
	var found anomalies
	for key, ticks := range counters {
		checkCounter(f, int32(key), ticks, &found)
	}
	return t.weigh(found.report("counter", text.Plural(t.observations, "read")+" within bounds", "read")), nil
}

func checkCounter(f *file, key int32, ticks []tick, found *anomalies) {
	slices.SortFunc(ticks, func(a, b tick) int { return cmp.Compare(a.position, b.position) })
	var attempted, acknowledged totals
	atCall := map[*jepsen.Op]totals{}
	for _, t := range ticks {
		switch call := t.position == t.op.Call.Position; {
		case !t.read && call:
			attempted.add(t)
		case !t.read:
			acknowledged.add(t)
		case call:
			atCall[t.op] = acknowledged
		default:
			sure, tried := atCall[t.op], attempted
			delete(atCall, t.op)
			if least := sure.up + tried.down; t.n < least {
				found.add("read-too-low", t.op, func() checkers.Finding { return explainCounter(f, key, t, "at least", least, sure.last) })
			} else if most := tried.up + sure.down; t.n > most {
				found.add("read-too-high", t.op, func() checkers.Finding { return explainCounter(f, key, t, "at most", most, tried.last) })
			}
		}
	}
}

func explainCounter(f *file, key int32, read tick, relation string, bound int64, lastAdd tick) checkers.Finding {
	cited := []linearizability.Cited{cite(read.op, fmt.Sprint("read ", read.n))}
	if lastAdd.op != nil {
		cited = append(cited, cite(lastAdd.op, fmt.Sprint("add ", lastAdd.n)))
	}
	return f.finding(key, fmt.Sprintf("%s read %d from %s at %s, but the adds up to then come to %s %d",
		f.who(read.op), read.n, cmp.Or(f.keyName(key), "the counter"), f.where(read.op.Call), relation, bound), cited...)
}
