package workloads

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/checkers/set"
	"github.com/sunder-harness/sunder/history"
)

// Set is a connection that serves the set workload. Each call sends its request
// at most once. A set is named by a short word, and starts empty.
type Set interface {
	Add(ctx context.Context, set string, element int64) error
	// Elements returns the set in any order. In a healthy cluster it must hold
	// every element whose add was acknowledged.
	Elements(ctx context.Context, set string) ([]int64, error)
}

// setSize is the number of adds after which a new set is begun, so that reads
// stay small however long the run.
const setSize = 250

func setWorkload() Workload {
	return Workload{
		Name:       set.Property,
		Doc:        "adds unique elements to sets, none of which may be lost",
		Properties: []string{set.Property},
		Operations: []history.Func{history.Insert, history.Read},
		Fits:       fits[Set],
		New:        func() Generator { return &sets{} },
		Checker:    func(linearizability.Budget) checkers.Checker { return set.Checker() },
	}
}

type sets struct{ last atomic.Int64 }

func (g *sets) Client(rng *rand.Rand) func(context.Context, *Session) {
	return func(ctx context.Context, s *Session) {
		// A read may catch an element whose add timed out, which must then stay.
		if rng.IntN(10) == 0 {
			readSet(ctx, s, g.last.Load())
			return
		}
		element := g.last.Add(1)
		op := history.Op{F: history.Insert, Key: setOf(element), Value: strconv.FormatInt(element, 10)}
		s.Do(ctx, op, func(ctx context.Context, op *history.Op) error { return s.Conn.(Set).Add(ctx, op.Key, element) })
	}
}

func (g *sets) Final(ctx context.Context, s *Session) {
	for element := int64(0); element <= g.last.Load(); element += setSize {
		if !s.insist(ctx, func() history.Op { return readSet(ctx, s, element) }) {
			return
		}
	}
}

func setOf(element int64) string { return "s" + strconv.FormatInt(element/setSize, 10) }

// readSet reads the set that the element belongs in.
func readSet(ctx context.Context, s *Session, element int64) history.Op {
	return s.Do(ctx, history.Op{F: history.Read, Key: setOf(element)}, func(ctx context.Context, op *history.Op) (err error) {
		op.Elements, err = s.Conn.(Set).Elements(ctx, op.Key)
		return err
	})
}
