package workloads

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/checkers/transactions"
	"github.com/sunder-harness/sunder/history"
)

// Lists is a connection that serves the append workload. Each key holds a list,
// which starts empty.
type Lists interface {
	// Transact carries out the operations in order, as one transaction, and
	// returns one list for each read among them. It tries at most once. A
	// transaction that is known to have aborted returns a Definite error.
	Transact(ctx context.Context, ops []ListOp) (reads [][]int64, err error)
}

// ListOp is one operation of a transaction: a read of a list, or an append to it.
type ListOp struct {
	_   struct{}
	Key string
	// Append says that Element is to be added at the end of the list.
	Append  bool
	Element int64
}

const (
	appendName = "append"
	// activeLists is small, so that transactions keep meeting.
	activeLists = 5
	// listSize is the number of appends after which a key is replaced by a fresh
	// one, so that reads stay small however long the run.
	listSize = 32
	// longestTxn bounds the operations of a client's transaction, and finalReads
	// those of a closing one. Consul takes at most 64.
	longestTxn, finalReads = 4, 16
)

func appendWorkload() Workload {
	return Workload{
		Name:       appendName,
		Doc:        "transactions that read lists and append unique elements to them",
		Properties: []string{transactions.Property},
		Operations: []history.Func{history.Read, history.Txn},
		Fits:       fits[Lists],
		New:        func() Generator { return newLists() },
		Checker:    func(linearizability.Budget) checkers.Checker { return transactions.Checker(appendName) },
	}
}

type lists struct {
	mu sync.Mutex
	// keys is the number of keys so far, which are numbered from 0.
	keys   int
	active [activeLists]activeList
}

type activeList struct {
	key int
	// last is the element that was handed out last.
	last int64
}

func newLists() *lists {
	g := &lists{keys: activeLists}
	for i := range g.active {
		g.active[i].key = i
	}
	return g
}

func (g *lists) Client(rng *rand.Rand) func(context.Context, *Session) {
	return func(ctx context.Context, s *Session) {
		// After an error, lean to reads: they are what a cut-off node gets wrong.
		transact(ctx, s, g.draw(rng, s.Failing() && rng.IntN(2) == 0))
	}
}

func (g *lists) draw(rng *rand.Rand, readOnly bool) []ListOp {
	g.mu.Lock()
	defer g.mu.Unlock()
	ops := make([]ListOp, 1+rng.IntN(longestTxn))
	for i := range ops {
		list := &g.active[rng.IntN(activeLists)]
		if !readOnly && rng.IntN(2) == 0 {
			if list.last == listSize {
				*list = activeList{key: g.keys}
				g.keys++
			}
			list.last++
			ops[i].Append, ops[i].Element = true, list.last
		}
		ops[i].Key = strconv.Itoa(list.key)
	}
	return ops
}

// Final reads every list, which gives the last appends to each their place in its order.
func (g *lists) Final(ctx context.Context, s *Session) {
	g.mu.Lock()
	reads := make([]ListOp, g.keys)
	g.mu.Unlock()
	for key := range reads {
		reads[key].Key = strconv.Itoa(key)
	}
	for ops := range slices.Chunk(reads, finalReads) {
		if !s.insist(ctx, func() history.Op { return transact(ctx, s, ops) }) {
			return
		}
	}
}

// transact logs a transaction that appends as a Txn, and any other as a Read, so
// that a node which only serves reads is not taken to have recovered.
func transact(ctx context.Context, s *Session, ops []ListOp) history.Op {
	op, wanted := history.Op{F: history.Read}, 0
	for _, o := range ops {
		part := history.Part{F: history.Read, Key: o.Key}
		if o.Append {
			op.F, part.F, part.Value = history.Txn, history.Append, strconv.FormatInt(o.Element, 10)
		} else {
			wanted++
		}
		op.Parts = append(op.Parts, part)
	}
	return s.Do(ctx, op, func(ctx context.Context, op *history.Op) error {
		reads, err := s.Conn.(Lists).Transact(ctx, ops)
		if err != nil {
			return err
		}
		if len(reads) != wanted {
			return fmt.Errorf("the connection returned %d lists for %d reads", len(reads), wanted)
		}
		// The invocation has been logged with the same parts, and must stay as it was.
		op.Parts = slices.Clone(op.Parts)
		for i := range op.Parts {
			if op.Parts[i].F == history.Read {
				op.Parts[i].Value, reads = strings.Trim(fmt.Sprint(reads[0]), "[]"), reads[1:]
			}
		}
		return nil
	})
}
